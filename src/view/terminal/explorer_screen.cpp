// How the explorer is drawn.

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/curve.h"
#include "base/plain_text.h"
#include "view/terminal/explorer.h"

namespace cairn {
namespace {

constexpr std::size_t kNarrowestScreen = 40;
constexpr std::size_t kLowestScreen = 6;

void show_key_help(const Profile& profile, Screen& screen) {
  constexpr std::array<std::array<const char*, 2>, 15> kKeys = {{
      {"↑ ↓", "Select a row; also PgUp, PgDn, Home and End"},
      {"→", "Open the row, and then go to its largest part"},
      {"←", "Close the row, and then go to its parent"},
      {"Enter", "Show the row's whole stack, its types and its source"},
      {"/", "Search: start the tree from the functions that have this text"},
      {"Esc", "End the search, or go back"},
      {"d", "Change the direction: from main down, or from the allocations up"},
      {"m", "Change the measure: live bytes, live blocks, allocated, allocations"},
      {"[ ]", "Go to the previous or the next moment"},
      {"p", "Go to the peak"},
      {"e", "Go to the end"},
      {"r", "Start a range at this moment, to see what is gained; or end it"},
      {"?", "Show this help"},
      {"q", "Quit, as Ctrl-C does"},
      {"", ""},
  }};
  screen.line({{"Keys", Style::strong}});
  for (const auto& [keys, meaning] : kKeys) {
    screen.line({{fmt::format("  {:<7}", keys), Style::accent}, {meaning}});
  }
  screen.paragraph(
      {}, "A faint row stands for all of a library's frames. An only child is not indented.");
  for (const std::string& warning : profile.warnings) {
    screen.paragraph({"Warning: ", Style::warning}, printable(warning));
  }
}

void fill_to(std::size_t height, Screen& screen) {
  while (screen.height() < height) screen.line();
}

}  // namespace

Screen Explorer::render(std::size_t width, std::size_t height) {
  Screen screen(width, false);
  if (width < kNarrowestScreen || height < kLowestScreen) {
    screen.line({{"The window is too small"}});
    return screen;
  }
  if (page_ == Page::details && outline_.rows().empty()) page_ = Page::tree;
  if (page_ == Page::details || page_ == Page::help) {
    show_text_page(height - 1, screen);
  } else {
    show_tree_page(height - 1, screen);
  }
  fill_to(height - 1, screen);
  show_status(screen);
  return screen;
}

void Explorer::show_tree_page(std::size_t height, Screen& screen) {
  const TreeText text(profile_, process_, subject_, tree_);
  show_heading(text, screen);
  const std::size_t pane_lines = height >= 20 ? 8 : height >= 12 ? 5 : 0;
  rows_per_page_ = height - screen.height() - pane_lines;
  show_rows(text, rows_per_page_, screen);
  fill_to(height - pane_lines, screen);
  if (pane_lines == 0 || outline_.rows().empty()) return;
  std::string rule;
  for (std::size_t column = 0; column < screen.width(); ++column) rule += "─";
  screen.line({{rule, Style::faint}});
  details().show_brief(pane_lines - 1, screen);
}

// The timeline marks the moment, or the range, that the tree is of.
void Explorer::show_heading(const TreeText& text, Screen& screen) const {
  constexpr std::size_t kBars = 32;
  constexpr std::size_t kBarBytes = 3;
  screen.line({{text.title(), Style::strong},
               {search_.empty() ? "" : fmt::format("  /{}", printable(search_)), Style::accent}});
  const TimeUnit unit = profile_.time_units.front();
  const std::uint64_t end = ticks_of(process_.timeline.back().time, unit);
  if (end == 0) return screen.line({{std::string(text.direction()), Style::faint}});
  const auto offset_of = [&](std::size_t snapshot) {
    const __uint128_t ticks = ticks_of(process_.timeline[snapshot].time, unit);
    return std::min(static_cast<std::size_t>(ticks * kBars / end), kBars - 1) * kBarBytes;
  };
  const std::string bars = sparkline(maxima(heap_curve(process_, unit), kBars));
  const std::size_t first = offset_of(subject_.since.value_or(subject_.snapshot));
  const std::size_t last = offset_of(subject_.snapshot) + kBarBytes;
  screen.line({{bars.substr(0, first), Style::accent},
               {bars.substr(first, last - first),
                is_live(subject_.measure) ? Style::warning : Style::accent},
               {bars.substr(last), Style::accent},
               {fmt::format("  {}", text.direction()), Style::faint}});
}

void Explorer::show_rows(const TreeText& text, std::size_t lines, Screen& screen) {
  const std::vector<Outline::Row>& rows = outline_.rows();
  if (rows.empty()) return screen.line({{"There is nothing here. Try m, p or Esc."}});
  const std::size_t selected = outline_.selected();
  // A few rows stay in sight below the selected one, so that opening it shows something.
  const std::size_t below = std::min<std::size_t>(lines / 3, 3);
  first_row_ = std::clamp(first_row_, selected + 1 + below - std::min(selected + 1 + below, lines),
                          selected);
  first_row_ = std::min(first_row_, rows.size() - std::min(rows.size(), lines));
  const std::size_t room = screen.width() - std::min(screen.width() - 20, text.figure_columns());
  // Deep rows move left, so that the selected one keeps most of the width.
  const std::size_t most_indent = room / 6;
  const std::size_t shift = rows[selected].indent - std::min(rows[selected].indent, most_indent);
  for (std::size_t index = first_row_; index < std::min(rows.size(), first_row_ + lines); ++index) {
    const auto [node, indent] = rows[index];
    const std::size_t spaces = 2 * std::min(indent - std::min(indent, shift), most_indent + 2);
    const char* const marker = !tree_[node].has_children ? "  "
                               : outline_.is_open(node)  ? "▾ "
                                                         : "▸ ";
    std::vector<Span> spans = text.figures(tree_[node].value);
    spans.push_back({std::string(spaces, ' ') + marker});
    std::ranges::move(text.label(node, room - spaces - 2), std::back_inserter(spans));
    if (index == selected) {
      std::string whole;
      for (const Span& span : spans) whole += span.text;
      whole.append(screen.width() - std::min(screen.width(), columns_of(whole)), ' ');
      spans = {{whole, Style::selected}};
    }
    screen.line(spans);
  }
}

void Explorer::show_text_page(std::size_t height, Screen& screen) {
  Screen page(screen.width(), false);
  page_ == Page::help ? show_key_help(profile_, page) : details().show_whole(page);
  rows_per_page_ = height;
  first_page_line_ = std::min(first_page_line_, page.height() - std::min(page.height(), height));
  for (std::size_t index = first_page_line_; index < page.height() && screen.height() < height;
       ++index) {
    screen.line(page.lines()[index]);
  }
}

void Explorer::show_status(Screen& screen) const {
  if (page_ == Page::search) {
    screen.line({{"/" + keep_end(printable(typed_), screen.width() - 3)}, {" ", Style::selected}});
  } else if (page_ != Page::tree) {
    screen.line({{"↑↓ scroll  Esc back  q quit", Style::faint}});
  } else if (!message_.empty()) {
    screen.line({{message_, Style::warning}});
  } else {
    screen.line({{"? help  q quit  → open  ← close  / search  d direction  m measure  [ ] moment",
                  Style::faint}});
  }
}

}  // namespace cairn
