#include "view/text/check_results.h"

#include <fmt/core.h>

#include <array>

#include "analysis/processes.h"
#include "base/plain_text.h"
#include "view/text/diff/diff_report.h"
#include "view/text/units.h"

namespace cairn {
namespace {

constexpr std::size_t kCausesShown = 10;

bool is_exact(const Measurement& measurement) {
  return measurement.bounds.least == measurement.bounds.most;
}

std::string format_figure(Budgeted figure, std::uint64_t number) {
  return figure == Budgeted::allocations ? format_count(number) : format_bytes(number);
}

std::string range_of(Budgeted figure, const Measurement& measurement) {
  const auto [least, most] = measurement.bounds;
  if (least == most) return format_figure(figure, least);
  if (most == UINT64_MAX)
    return figure == Budgeted::lost ? "at least " + format_bytes(least) : "not known";
  return fmt::format("between {} and {}", format_figure(figure, least),
                     format_figure(figure, most));
}

std::string process_suffix(const Profile& profile, const LimitResult& checked) {
  if (profile.processes.size() == 1) return "";
  return fmt::format(
      ", in {} (#{}){}", printable(program_name_of(profile.processes[checked.process])),
      checked.process + 1, checked.is_new_process ? ", which the baseline does not have" : "");
}

std::string against_limit(const LimitResult& checked) {
  const bool is_count = checked.figure == Budgeted::allocations;
  const auto figure = [&](std::uint64_t number) { return format_figure(checked.figure, number); };
  std::string measured = checked.baseline
                             ? describe_totals(checked.baseline_measured, checked.measured,
                                               is_count ? Metric::count : Metric::live)
                             : figure(checked.measured);
  if (!is_exact(checked.measurement) || !is_exact(checked.baseline.value_or(Measurement()))) {
    measured.insert(0, checked.is_over() ? "at least " : "at most ");
  }
  std::string text =
      checked.is_over()
          ? fmt::format("{}: {} over the limit of {}", measured,
                        figure(checked.measured - checked.allowed), figure(checked.allowed))
          : fmt::format("{}: within the limit of {}", measured, figure(checked.allowed));
  if (checked.suppressed_bytes > 0) {
    text += fmt::format(", besides {} suppressed", format_bytes(checked.suppressed_bytes));
  }
  return text;
}

}  // namespace

void show_results(const Profile& profile, const std::vector<LimitResult>& results, bool estimated,
                  Screen& screen) {
  constexpr std::array kNames = {"Peak heap", "Live at exit", "Allocations", "Lost"};
  constexpr std::array kGrowthNames = {"Growth", "Exit growth", "Alloc growth"};
  constexpr std::array kResults = {"ok", "?", "OVER"};
  constexpr std::array kHeadings = {"Held at the peak by", "Held at the exit by", "Allocated by",
                                    "Lost by"};
  constexpr std::array kGrowthHeadings = {"Changed since the baseline",
                                          "Live at the exit, changed since the baseline",
                                          "Allocations that changed since the baseline"};
  for (const LimitResult& checked : results) {
    const std::string text = checked.result == LimitResult::Result::unproven
                                 ? describe_doubt(profile, checked)
                                 : against_limit(checked) + process_suffix(profile, checked) +
                                       (estimated ? " (estimated from samples)" : "");
    screen.paragraph({fmt::format("{:<6}{:<13}", kResults[index_of(checked.result)],
                                  checked.baseline ? kGrowthNames[index_of(checked.figure)]
                                                   : kNames[index_of(checked.figure)]),
                      checked.is_over() ? Style::warning : Style::plain},
                     text);
  }
  for (const LimitResult& checked : results) {
    if (checked.causes.changes.empty()) continue;
    screen.line();
    screen.line({{checked.baseline ? kGrowthHeadings[index_of(checked.figure)]
                                   : kHeadings[index_of(checked.figure)]}});
    const bool as_holdings = !checked.baseline;
    show_changes(word_changes(checked.causes, profile.subject, kCausesShown, as_holdings), screen);
  }
}

std::string describe_doubt(const Profile& profile, const LimitResult& checked) {
  const Measurement& own = checked.measurement;
  const std::string against =
      checked.baseline ? "the baseline's is " + range_of(checked.figure, *checked.baseline)
                       : "the limit is " + format_figure(checked.figure, checked.allowed);
  const std::string cause =
      is_exact(own) && checked.baseline ? "in the baseline, " + checked.baseline->doubt : own.doubt;
  constexpr std::array kFigures = {"peak", "heap at the exit", "count of allocations", "loss"};
  return fmt::format("the true {} is {}{}, and {}: {}", kFigures[index_of(checked.figure)],
                     range_of(checked.figure, own), process_suffix(profile, checked), against,
                     cause);
}

}  // namespace cairn
