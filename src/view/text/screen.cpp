#include "view/text/screen.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/plain_text.h"
#include "profile/ids.h"

namespace cairn {

void Screen::put(std::string_view text, Style style) {
  constexpr std::array kCodes = {"0", "1", "2", "36", "33"};
  if (colour_ && style != Style::plain && !text.empty()) {
    text_ += fmt::format("\033[{}m{}\033[0m", kCodes[index_of(style)], text);
  } else {
    text_ += text;
  }
}

void Screen::line(const std::vector<Span>& spans) {
  std::size_t room = width_;
  for (const Span& span : spans) {
    if (room == 0) break;
    put(keep_start(span.text, room), span.style);
    room -= std::min(room, columns_of(span.text));
  }
  text_.erase(text_.find_last_not_of(' ') + 1);
  text_ += '\n';
}

void Screen::paragraph(const Span& label, std::string_view text) {
  const std::size_t indent = columns_of(label.text);
  put(label.text, label.style);
  std::size_t column = indent;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    if (column > indent && column + 1 + columns_of(word) > width_) {
      text_.append("\n").append(indent, ' ');
      column = indent;
    } else if (column > indent) {
      text_ += ' ';
      ++column;
    }
    text_ += word;
    column += columns_of(word);
  }
  text_ += '\n';
}

void Screen::command(const Span& label, std::string_view command) {
  put(label.text, label.style);
  put(command, Style::accent);
  text_ += '\n';
}

std::size_t Screen::height() const {
  return static_cast<std::size_t>(std::count(text_.begin(), text_.end(), '\n'));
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
