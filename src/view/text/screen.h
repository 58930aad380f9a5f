#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cairn {

enum class Style : std::uint8_t { plain, strong, faint, accent, warning, selected };

struct Span {
  std::string text;  // Printable.
  Style style = Style::plain;
};

// Lines of styled text, none wider than the terminal.
class Screen {
 public:
  Screen(std::size_t width, bool colour) : width_(width), colour_(colour) {}

  // Cuts off what does not fit.
  void line(const std::vector<Span>& spans = {});
  // Wraps the text at spaces, under its own start.
  void paragraph(const Span& label, std::string_view text);
  // Never cut, since it is there to be copied.
  void command(const Span& label, std::string_view command);
  void append(const Screen& other);

  std::size_t width() const { return width_; }
  std::size_t height() const { return lines_.size(); }
  const std::vector<std::vector<Span>>& lines() const { return lines_; }
  std::string text() const;

 private:
  std::size_t width_;
  bool colour_;
  std::vector<std::vector<Span>> lines_;
};

// One bar a value, scaled to the largest.
std::string sparkline(const std::vector<std::uint64_t>& values);

}  // namespace cairn
