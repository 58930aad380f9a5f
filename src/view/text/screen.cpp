#include "view/text/screen.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/plain_text.h"
#include "profile/ids.h"

namespace cairn {

void Screen::line(const std::vector<Span>& spans) {
  std::vector<Span>& line = lines_.emplace_back();
  std::size_t room = width_;
  for (const Span& span : spans) {
    if (room == 0) break;
    line.push_back({keep_start(span.text, room), span.style});
    room -= std::min(room, columns_of(span.text));
  }
}

void Screen::paragraph(const Span& label, std::string_view text) {
  const std::size_t indent = columns_of(label.text);
  lines_.push_back({label, {}});
  std::size_t column = indent;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    if (column > indent && column + 1 + columns_of(word) > width_) {
      lines_.push_back({{std::string(indent, ' ')}});
      column = indent;
    } else if (column > indent) {
      lines_.back().back().text += ' ';
      ++column;
    }
    lines_.back().back().text += word;
    column += columns_of(word);
  }
}

void Screen::command(const Span& label, std::string_view command) {
  lines_.push_back({label, {std::string(command), Style::accent}});
}

void Screen::append(const Screen& other) {
  lines_.insert(lines_.end(), other.lines_.begin(), other.lines_.end());
}

std::string Screen::text() const {
  constexpr std::array kCodes = {"0", "1", "2", "36", "33", "7"};
  std::string text;
  for (const std::vector<Span>& line : lines_) {
    for (const Span& span : line) {
      const bool is_styled = colour_ && span.style != Style::plain && !span.text.empty();
      text += is_styled ? fmt::format("\033[{}m{}\033[0m", kCodes[index_of(span.style)], span.text)
                        : span.text;
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string sparkline(const std::vector<std::uint64_t>& values) {
  constexpr std::array kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::uint64_t largest = 1;
  for (const std::uint64_t value : values) largest = std::max(largest, value);
  std::string bars;
  for (const std::uint64_t value : values) {
    const double height = static_cast<double>(value) / static_cast<double>(largest);
    bars += kBars[static_cast<std::size_t>(std::lround(height * (kBars.size() - 1)))];
  }
  return bars;
}

}  // namespace cairn
