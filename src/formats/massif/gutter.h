#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cairn {

// What a page or a mail put in front of every line: a number, marks such as ">" or ":", or both.
class Gutter {
 public:
  Gutter() = default;
  // From what stood in front of one known line. `touches_text` if nothing parts the two.
  Gutter(std::string_view sample, bool touches_text);

  // Takes the lines in order. Blanks after the gutter are left, for they may be indentation.
  std::string_view strip(std::string_view line);

 private:
  void skip_number(std::string_view& line);

  std::string shape_;  // The marks, with '0' for the number.
  bool touches_text_ = false;
  std::uint64_t last_number_ = 0;
};

}  // namespace cairn
