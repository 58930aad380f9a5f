#include "massif/file_names.h"

#include <fmt/format.h>

#include "launch/output_name.h"

namespace cairn::massif {

std::string file_name_for(std::string_view pattern, std::uint32_t pid, std::uint32_t ordinal) {
  std::string numbered;
  bool is_code = false;  // Whether the last character was a % that starts a code.
  for (const char c : pattern) {
    numbered += c;
    if (is_code && c == 'p' && ordinal > 1) numbered += fmt::format("-{}", ordinal);
    is_code = !is_code && c == '%';
  }
  // %n counts a process's files, and each has one.
  return expand_output_name(numbered, pid, /*is_strict=*/true, /*sequence=*/1);
}

}  // namespace cairn::massif
