#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

// The lines of /proc/PID/maps and smaps, and how to tell cairn's own mappings among them.
namespace cairn::ledger {

struct MappingLine {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::string_view permissions;  // Such as "rw-p".
  std::string_view path;         // Or a name such as "[heap]", or empty.
};

// "BEGIN-END PERMISSIONS OFFSET DEVICE INODE PATH". The other lines of smaps begin with a capital.
inline std::optional<MappingLine> parse_mapping_line(std::string_view line) {
  if (line.empty() || (line[0] >= 'A' && line[0] <= 'Z')) return std::nullopt;
  MappingLine mapping;
  const char* dash = std::from_chars(line.begin(), line.end(), mapping.begin, 16).ptr;
  if (dash == line.end()) return std::nullopt;
  std::from_chars(dash + 1, line.end(), mapping.end, 16);
  for (int field = 0; field < 5; ++field) {
    const std::size_t length = std::min(line.find(' '), line.size());
    if (field == 1) mapping.permissions = {line.data(), length};
    line.remove_prefix(std::min(line.find_first_not_of(' ', length), line.size()));
  }
  mapping.path = line;
  return mapping;
}

// It is the last of a mapping's lines.
inline bool is_flags_line(std::string_view line) { return line.starts_with("VmFlags:"); }

// The recorder advises MADV_DONTDUMP and MADV_RANDOM on its private memory.
inline bool has_recorders_flags(std::string_view flags) {
  return flags.find(" dd") != std::string_view::npos && flags.find(" rr") != std::string_view::npos;
}

inline bool is_in_folder(std::string_view path, std::string_view folder) {
  return path.size() > folder.size() && path.starts_with(folder) && path[folder.size()] == '/';
}

}  // namespace cairn::ledger
