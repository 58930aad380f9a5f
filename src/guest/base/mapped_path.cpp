#include "guest/base/mapped_path.h"

#include <fcntl.h>

#include <charconv>
#include <cstring>

#include "guest/base/system.h"

namespace cairn::guest {
namespace {

// A line of /proc/self/maps begins "BEGIN-END ", and no field before the path has a slash.
bool line_covers(std::string_view line, std::uintptr_t address) {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  const char* dash = std::from_chars(line.begin(), line.end(), begin, 16).ptr;
  if (dash != line.end()) std::from_chars(dash + 1, line.end(), end, 16);
  return begin <= address && address < end;
}

std::string_view find_line(long file, std::uintptr_t address, std::span<char> buffer) {
  std::size_t kept = 0;
  for (;;) {
    const long got = sys(SYS_read, file, buffer.data() + kept, buffer.size() - kept);
    if (got <= 0) return {};
    std::string_view text(buffer.data(), kept + static_cast<std::size_t>(got));
    for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
      if (line_covers({text.data(), end}, address)) return {text.data(), end};
      text.remove_prefix(end + 1);
    }
    kept = text.size();
    std::memmove(buffer.data(), text.data(), kept);
  }
}

}  // namespace

std::string_view mapped_path(std::uintptr_t address, std::span<char> buffer) {
  const long file = sys(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  std::string_view line = find_line(file, address, buffer);
  sys(SYS_close, file);

  const std::size_t slash = line.find('/');
  if (slash == std::string_view::npos) return {};
  line.remove_prefix(slash);
  constexpr std::string_view kDeleted = " (deleted)";
  if (line.size() > kDeleted.size() &&
      std::string_view(line.end() - kDeleted.size(), kDeleted.size()) == kDeleted) {
    line.remove_suffix(kDeleted.size());
  }
  return line;
}

}  // namespace cairn::guest
