#include "view/text/diff/diff_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/plain_text.h"
#include "view/text/scan/scan_reports.h"
#include "view/text/units.h"

namespace cairn {
namespace {

std::string diff_title(const DiffReport& report) {
  std::string title;
  if (report.diff.metric != Metric::live) {
    title = report.diff.metric == Metric::count ? "Allocations" : "Allocated";
  } else if (report.old_at != report.new_at) {
    title = fmt::format("Live at {} and at {}", printable(report.old_at), printable(report.new_at));
  } else {
    title = report.new_at == "peak" ? "Peak heap" : "Live at " + printable(report.new_at);
  }
  return report.estimated ? title + " (estimated from samples)" : title;
}

std::string diff_totals(const Diff& diff) {
  return describe_totals(measure_of(diff.before, diff.metric), measure_of(diff.after, diff.metric),
                         diff.metric);
}

std::string padded(const std::string& text, std::size_t columns) {
  return text + std::string(columns - std::min(columns, columns_of(text)), ' ');
}

// Nothing in a code span is markup, a link or a mention; only a table's bar still counts.
std::string code_span(std::string_view text) {
  if (text.empty()) return "";
  std::string body;
  std::size_t run = 0;
  std::size_t longest_run = 0;
  for (const char character : text) {
    run = character == '`' ? run + 1 : 0;
    longest_run = std::max(longest_run, run);
    if (character == '|') body += body.ends_with('\\') ? " \\" : "\\";
    body += character;
  }
  const std::string fence(longest_run + 1, '`');
  return fmt::format("{0}{1}{2}{1}{0}", fence, longest_run > 0 ? " " : "", body);
}

}  // namespace

void show_changes(const std::vector<ChangeWords>& rows, Screen& screen) {
  constexpr std::size_t kAmountColumns = 11;
  constexpr std::size_t kGap = 2;
  constexpr std::size_t kNarrowestName = 12;
  constexpr std::size_t kWidestAligned = 48;
  std::array<std::size_t, 3> widths{};
  std::size_t how_width = 0;
  for (const ChangeWords& row : rows) {
    widths = {std::max(widths[0], row.is_rest && row.type.empty() ? 0 : columns_of(row.function)),
              std::max(widths[1], columns_of(row.source)),
              std::max(widths[2], columns_of(row.type))};
    how_width = std::max(how_width, row.how.size());
  }
  // The widest column gives way first.
  for (std::size_t& width : widths) width = std::min(width, screen.width());
  const std::size_t fixed = kAmountColumns + 4 * kGap + how_width;
  while (fixed + widths[0] + widths[1] + widths[2] > screen.width()) {
    std::size_t& widest = *std::ranges::max_element(widths);
    if (widest <= kNarrowestName) break;
    --widest;
  }
  const auto cell = [&](const std::string& text, std::size_t column) {
    if (widths[column] == 0) return std::string();
    const std::string kept =
        column == 2 ? keep_start(text, widths[column]) : keep_end(text, widths[column]);
    return padded(kept, std::min(widths[column], kWidestAligned)) + "  ";
  };

  for (const ChangeWords& row : rows) {
    const std::string amount = fmt::format("{:>{}}  ", row.amount, kAmountColumns);
    if (row.is_rest && row.type.empty()) {
      screen.line({{amount + row.function, Style::faint}});
      continue;
    }
    screen.line({{amount, Style::strong},
                 {cell(row.function, 0)},
                 {cell(row.source, 1), Style::accent},
                 {cell(row.type, 2)},
                 {row.how}});
    std::string notes;
    for (const auto& [phrase, name] : row.notes) {
      notes += fmt::format("{}{} {}", notes.empty() ? "" : "; ", phrase, name);
    }
    if (!notes.empty()) screen.line({{std::string(amount.size(), ' ')}, {notes, Style::faint}});
  }
}

void show_diff(const DiffReport& report, std::size_t limit, Screen& screen) {
  screen.line({{diff_title(report) + "  "}, {diff_totals(report.diff), Style::strong}});
  screen.line();
  if (report.diff.changes.empty()) screen.line({{"No changes."}});
  show_changes(word_changes(report.diff, report.subject, limit), screen);
  if (report.owners) show_owner_changes(*report.owners, limit, screen);
}

std::string render_diff_markdown(const DiffReport& report, std::size_t limit) {
  std::string text = fmt::format("**{}:** {}\n\n", diff_title(report), diff_totals(report.diff));
  text += report.diff.changes.empty()
              ? "No changes.\n"
              : "| Change | Function | Line | Type | How |\n|--:|---|---|---|---|\n";
  for (const ChangeWords& row : word_changes(report.diff, report.subject, limit)) {
    std::string how = row.how;
    for (const auto& [phrase, name] : row.notes) {
      how += fmt::format("{}{} {}", how.empty() ? "" : "; ", phrase, code_span(name));
    }
    text += fmt::format("| {} | {} | {} | {} | {} |\n", row.amount,
                        row.is_rest ? row.function : code_span(row.function), code_span(row.source),
                        code_span(row.type), how);
  }
  if (report.owners && !report.owners->empty()) {
    text += "\n| Before | After | Owner |\n|--:|--:|---|\n";
    for (const OwnerChange& root :
         std::span(*report.owners).first(std::min(limit, report.owners->size()))) {
      text += fmt::format("| {} | {} | {} |\n", format_bytes(root.old_bytes),
                          format_bytes(root.new_bytes), code_span(printable(root.name)));
    }
  }
  for (const std::string& warning : report.warnings) {
    text += fmt::format("\n> Warning: {}\n", code_span(printable(warning)));
  }
  return text;
}

}  // namespace cairn
