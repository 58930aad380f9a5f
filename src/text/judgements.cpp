#include "text/judgements.h"

#include <fmt/core.h>

#include <array>

#include "analysis/processes.h"
#include "base/plain_text.h"
#include "text/diff/diff_report.h"
#include "text/units.h"

namespace cairn {
namespace {

constexpr std::size_t kCausesShown = 10;

bool is_exact(const Measurement& measurement) {
  return measurement.bounds.least == measurement.bounds.most;
}

std::string range_of(const Measurement& measurement) {
  const auto [least, most] = measurement.bounds;
  if (least == most) return format_bytes(least);
  if (most == UINT64_MAX) return "not known";
  return fmt::format("between {} and {}", format_bytes(least), format_bytes(most));
}

std::string process_suffix(const Profile& profile, const Judgement& judgement) {
  if (profile.processes.size() == 1) return "";
  return fmt::format(
      ", in {} (#{}){}", printable(program_name_of(profile.processes[judgement.process])),
      judgement.process + 1, judgement.is_new_process ? ", which the baseline does not have" : "");
}

std::string against_limit(const Judgement& judgement) {
  const bool is_count = judgement.figure == Budgeted::allocations;
  const auto figure = [&](std::uint64_t number) {
    return is_count ? format_count(number) : format_bytes(number);
  };
  std::string measured = judgement.baseline
                             ? describe_totals(judgement.baseline_measured, judgement.measured,
                                               is_count ? Metric::count : Metric::live)
                             : figure(judgement.measured);
  if (!is_exact(judgement.measurement) || !is_exact(judgement.baseline.value_or(Measurement()))) {
    measured.insert(0, judgement.is_over() ? "at least " : "at most ");
  }
  std::string text =
      judgement.is_over()
          ? fmt::format("{}: {} over the limit of {}", measured,
                        figure(judgement.measured - judgement.allowed), figure(judgement.allowed))
          : fmt::format("{}: within the limit of {}", measured, figure(judgement.allowed));
  if (judgement.suppressed_bytes > 0) {
    text += fmt::format(", besides {} suppressed", format_bytes(judgement.suppressed_bytes));
  }
  return text;
}

}  // namespace

void show_judgements(const Profile& profile, const std::vector<Judgement>& judgements,
                     bool estimated, Screen& screen) {
  constexpr std::array kNames = {"Peak heap", "Leaked", "Allocations"};
  constexpr std::array kGrowthNames = {"Growth", "Leak growth", "Alloc growth"};
  constexpr std::array kResults = {"ok", "?", "OVER"};
  constexpr std::array kHeadings = {"Held at the peak by", "Leaked by", "Allocated by"};
  constexpr std::array kGrowthHeadings = {"Changed since the baseline",
                                          "Leaks that changed since the baseline",
                                          "Allocations that changed since the baseline"};
  for (const Judgement& judgement : judgements) {
    const std::string text = judgement.result == Judgement::Result::unproven
                                 ? describe_doubt(profile, judgement)
                                 : against_limit(judgement) + process_suffix(profile, judgement) +
                                       (estimated ? " (estimated from samples)" : "");
    screen.paragraph(
        {fmt::format("{:<6}{:<13}", kResults[index_of(judgement.result)],
                     (judgement.baseline ? kGrowthNames : kNames)[index_of(judgement.figure)]),
         judgement.is_over() ? Style::warning : Style::plain},
        text);
  }
  for (const Judgement& judgement : judgements) {
    if (judgement.causes.changes.empty()) continue;
    screen.line();
    screen.line({{(judgement.baseline ? kGrowthHeadings : kHeadings)[index_of(judgement.figure)]}});
    const bool as_holdings = !judgement.baseline;
    show_changes(word_changes(judgement.causes, profile.subject, kCausesShown, as_holdings),
                 screen);
  }
}

std::string describe_doubt(const Profile& profile, const Judgement& judgement) {
  const Measurement& own = judgement.measurement;
  const std::string against = judgement.baseline
                                  ? "the baseline's is " + range_of(*judgement.baseline)
                                  : "the limit is " + format_bytes(judgement.allowed);
  const std::string cause = is_exact(own) && judgement.baseline
                                ? "in the baseline, " + judgement.baseline->doubt
                                : own.doubt;
  return fmt::format("the true peak is {}{}, and {}: {}", range_of(own),
                     process_suffix(profile, judgement), against, cause);
}

}  // namespace cairn
