#include "view/text/diff/change_words.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "analysis/code_place.h"
#include "analysis/diff/call_chains.h"
#include "analysis/function_name.h"
#include "analysis/languages/language_rules.h"
#include "base/plain_text.h"
#include "view/text/units.h"

namespace cairn {
namespace {

std::string format_measure(std::uint64_t measure, Metric metric) {
  return metric == Metric::count ? format_count(measure) : format_bytes(measure);
}

std::string format_change(std::uint64_t before, std::uint64_t after, Metric metric) {
  if (before == after) return format_measure(0, metric);
  return after > before ? "+" + format_measure(after - before, metric)
                        : "-" + format_measure(before - after, metric);
}

std::string shown_function(std::string_view function, Language language) {
  return printable(rules_of(language).short_name(function));
}

std::string shown_source(const BlamedPlace& blamed) {
  const std::string_view module = file_name_of(blamed.module);
  if (blamed.file.empty()) return blamed.function.starts_with(module) ? "" : printable(module);
  const std::string file = printable(file_name_of(blamed.file));
  return blamed.line == 0 ? file : fmt::format("{}:{}", file, blamed.line);
}

void add_notes(const Change& change, ChangeWords& words) {
  if (change.old_place && change.new_place) {
    const BlamedPlace& before = *change.old_place;
    const BlamedPlace& after = *change.new_place;
    const auto own_name = [&](const BlamedPlace& blamed) {
      const LanguageRules& rules = rules_of(blamed.language);
      return std::string(rules.unqualified(rules.stable_name(blamed.function)));
    };
    if (own_name(before) != own_name(after)) {
      words.notes.emplace_back("was in", shown_function(before.function, before.language));
    }
    if (!before.type.empty() && !after.type.empty() &&
        stable_type_name(before.type) != stable_type_name(after.type)) {
      words.notes.emplace_back("was", printable(before.type));
    }
  }
}

template <class Wording>
void add_callers(const Change& change, Metric metric, Language language, const Wording& amount,
                 ChangeWords& words) {
  constexpr std::size_t kCallersShown = 4;
  if (const std::string sole = change.sole_caller(metric); !sole.empty()) {
    words.notes.emplace_back("from", shown_function(sole, language));
    return;
  }
  CallerShare rest;
  std::size_t shown = 0;
  for (const CallerShare& caller : change.callers) {
    if (caller.function.empty() || ++shown > kCallersShown) {
      rest.before += caller.before;
      rest.after += caller.after;
    } else {
      words.notes.emplace_back(amount(caller.before, caller.after) + " from",
                               shown_function(caller.function, language));
    }
  }
  if (distance_between(rest.before, rest.after, metric) != 0) {
    words.notes.emplace_back(amount(rest.before, rest.after) + " from", "other callers");
  }
}

}  // namespace

std::vector<ChangeWords> word_changes(const Diff& diff, Subject subject, std::size_t limit,
                                      bool as_holdings) {
  const auto amount = [&](const Amount& before, const Amount& after) {
    const std::uint64_t measure = measure_of(after, diff.metric);
    return as_holdings ? format_measure(measure, diff.metric)
                       : format_change(measure_of(before, diff.metric), measure, diff.metric);
  };
  // A row for the rest would take the same line as the only one left.
  const std::size_t shown =
      diff.changes.size() - 1 <= limit || diff.changes.empty() ? diff.changes.size() : limit;
  std::vector<ChangeWords> rows;
  for (const Change& change : std::span(diff.changes).first(shown)) {
    const BlamedPlace blamed = change.blamed();
    ChangeWords& words = rows.emplace_back(ChangeWords{
        amount(change.before, change.after), shown_function(blamed.function, blamed.language),
        shown_source(blamed), printable(blamed.type)});
    if (blamed.function.empty()) {
      words.function = blamed.type.empty() ? "in places that are not listed" : "without a trace";
      words.is_rest = true;
    } else if (!as_holdings) {
      words.how = describe_growth(diff, change, subject);
    } else if (diff.has_blocks) {
      words.how = diff.metric == Metric::count
                      ? format_bytes(change.after.bytes)
                      : format_count(change.after.blocks, kSubjects[index_of(subject)].block_noun);
    }
    if (change.error != 0) {
      const bool may_be_chance =
          distance_between(change.before, change.after, diff.metric) <= change.error;
      words.notes.emplace_back(may_be_chance ? "within the sampling error of" : "sampling error",
                               "±" + format_measure(change.error, diff.metric));
    }
    add_notes(change, words);
    add_callers(change, diff.metric, blamed.language, amount, words);
  }
  if (shown < diff.changes.size()) {
    Change rest;
    for (const Change& change : std::span(diff.changes).subspan(shown)) {
      rest.before += change.before;
      rest.after += change.after;
    }
    rows.push_back({.amount = amount(rest.before, rest.after),
                    .function = "in " + format_count(diff.changes.size() - shown, "other place"),
                    .is_rest = true});
  }
  return rows;
}

std::string describe_growth(const Diff& diff, const Change& change, Subject subject) {
  const Amount& before = change.before;
  const Amount& after = change.after;
  if (!change.old_place) return "new";
  if (!change.new_place) return "gone";
  if (distance_between(before, after, diff.metric) == 0) return "moved between callers";
  const std::string_view noun = kSubjects[index_of(subject)].block_noun;
  if (!diff.has_blocks) return after.bytes > before.bytes ? "grew" : "shrank";
  if (before.blocks == after.blocks) {
    return fmt::format("same count, {} {}s", after.bytes > before.bytes ? "larger" : "smaller",
                       noun);
  }
  const bool more = after.blocks > before.blocks;
  std::string how = format_count(distance_between(before, after, Metric::count),
                                 fmt::format("{} {}", more ? "more" : "fewer", noun));
  if (before.blocks == 0 || after.blocks == 0) return how;
  const auto average = [](const Amount& amount) {
    return static_cast<double>(amount.bytes) / static_cast<double>(amount.blocks);
  };
  constexpr double kNotable = 1.05;
  const bool larger = average(after) > average(before);
  // Sizes are worth a word also if they outweigh the count, however little they changed.
  if (std::max(average(after), average(before)) >
          kNotable * std::min(average(after), average(before)) ||
      (before.bytes != after.bytes && more != (after.bytes > before.bytes))) {
    how +=
        fmt::format(", {} {} ones", larger == more ? "and" : "but", larger ? "larger" : "smaller");
  }
  return how;
}

std::string describe_totals(std::uint64_t before, std::uint64_t after, Metric metric) {
  if (before == after) return format_measure(after, metric) + ", as before";
  std::string text =
      fmt::format("{} → {}, {}", format_measure(before, metric), format_measure(after, metric),
                  format_change(before, after, metric));
  if (before == 0) return text;
  const double percent = 100 * (static_cast<double>(after) / static_cast<double>(before) - 1);
  return text + fmt::format(" ({:+.{}f}%)", percent, std::abs(percent) < 1 ? 2 : 1);
}

}  // namespace cairn
