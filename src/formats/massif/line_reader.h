#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "base/error.h"
#include "formats/massif/scanning.h"
#include "formats/massif/text_limits.h"

namespace cairn {

// Hands out the lines of a text, without their LF, CRLF or CR and without a byte order mark.
class LineReader {
 public:
  explicit LineReader(std::string_view text)
      : rest_(text), line_end_(text.find('\n') == text.npos ? '\r' : '\n') {
    consume(rest_, "\xEF\xBB\xBF");
  }

  std::optional<std::string_view> next() {
    if (rest_.empty()) return std::nullopt;
    ++number_;
    const std::size_t end = rest_.find(line_end_);
    std::string_view line = rest_.substr(0, end);
    ended_ = end != rest_.npos;
    rest_.remove_prefix(line.size() + (ended_ ? 1 : 0));
    if (line.size() > kLongestLineBytes) {
      throw Error("line {} is longer than the limit of {} MiB", number_, kLongestLineBytes >> 20);
    }
    while (line.ends_with('\r')) line.remove_suffix(1);
    return line;
  }

  // Of the line last handed out.
  std::size_t number() const { return number_; }
  bool had_line_end() const { return ended_; }

 private:
  std::string_view rest_;
  char line_end_;
  std::size_t number_ = 0;
  bool ended_ = false;
};

}  // namespace cairn
