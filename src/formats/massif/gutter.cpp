#include "formats/massif/gutter.h"

#include "formats/massif/scanning.h"

namespace cairn {

Gutter::Gutter(std::string_view sample, bool touches_text) : touches_text_(touches_text) {
  while (!(sample = trimmed_left(sample)).empty()) {
    if (take_number(sample)) {
      shape_ += '0';
    } else {
      shape_ += sample.front();
      sample.remove_prefix(1);
    }
  }
}

std::string_view Gutter::strip(std::string_view line) {
  for (const char mark : shape_) {
    std::string_view rest = trimmed_left(line);
    if (mark == '0') {
      skip_number(rest);
    } else if (!consume(rest, std::string_view(&mark, 1))) {
      break;
    }
    line = rest;
  }
  return line;
}

// In "42100.00% (800B)", only the count of lines tells where the number ends.
void Gutter::skip_number(std::string_view& line) {
  if (touches_text_ && consume(line, std::to_string(last_number_ + 1))) {
    ++last_number_;
  } else if (const auto number = take_number(line)) {
    last_number_ = *number;
  }
}

}  // namespace cairn
