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

std::string against_limit(const Judgement& judgement) {
  const bool is_count = judgement.limit == Judgement::Limit::allocations;
  const auto figure = [&](std::uint64_t number) {
    return is_count ? format_count(number) : format_bytes(number);
  };
  const std::string measured =
      judgement.limit == Judgement::Limit::growth
          ? describe_totals(judgement.baseline_bytes, judgement.measured, Metric::live)
          : figure(judgement.measured);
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
  constexpr std::array kNames = {"Peak heap", "Leaked", "Allocations", "Growth"};
  constexpr std::array kHeadings = {"Held at the peak by", "Leaked by", "Allocated by",
                                    "Changed since the baseline"};
  for (const Judgement& judgement : judgements) {
    std::string text = against_limit(judgement);
    if (profile.processes.size() > 1) {
      text += fmt::format(", in {} (#{})",
                          printable(program_name_of(profile.processes[judgement.process])),
                          judgement.process + 1);
    }
    if (estimated) text += " (estimated from samples)";
    screen.paragraph({fmt::format("{:<6}{:<13}", judgement.is_over() ? "OVER" : "ok",
                                  kNames[index_of(judgement.limit)]),
                      judgement.is_over() ? Style::warning : Style::plain},
                     text);
  }
  for (const Judgement& judgement : judgements) {
    if (judgement.causes.changes.empty()) continue;
    screen.line();
    screen.line({{kHeadings[index_of(judgement.limit)]}});
    const bool as_holdings = judgement.limit != Judgement::Limit::growth;
    show_changes(word_changes(judgement.causes, profile.subject, kCausesShown, as_holdings),
                 screen);
  }
}

}  // namespace cairn
