#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>

namespace cairn::ledger {

// What the kernel still says of a process that has ended and has not been reaped. It tells a raw
// exit from a raw exec, and shows children that no hook saw. The launcher and the guest both ask.

// An exec resets every signal handler. So a program that makes its own system calls gets a marker:
// a handler for this signal, which glibc reserves and hides from programs. If the handler is gone
// when the process ends, there was an exec.
inline constexpr int kMarkerSignal = 32;

struct ExitReport {
  enum class Program : std::uint32_t {
    unknown,
    parents,   // The process has never called exec.
    marked,    // Its last program has the marker.
    unmarked,  // It has called exec, and the last program has no marker.
  };
  Program program = Program::unknown;
  std::uint32_t parent_pid = 0;
  // Minor page faults. Reaping a child adds its count to the parent's, however that is done.
  std::uint64_t faults = 0;  // With those of its children.
  std::uint64_t childrens_faults = 0;
};

// The start of /proc/PID/stat, or all of it.
class ProcessStat {
 public:
  enum Field : std::uint8_t {  // As proc(5) numbers them.
    kState = 3,
    kParent = 4,
    kFlags = 9,
    kFaults = 10,
    kChildrensFaults = 11,
    kThreads = 20,
    kStartTicks = 22,
    kWaitStatus = 52,
  };

  explicit ProcessStat(std::string_view text) : text_(text) {}

  bool is_valid() const { return !field(kStartTicks).empty(); }
  bool is_zombie() const { return field(kState) == "Z" && number(kThreads) <= 1; }
  bool is_exiting() const { return (number(kFlags) & kExiting) != 0; }
  bool has_executed() const { return (number(kFlags) & kForkedWithoutExec) == 0; }
  std::string_view name() const {
    return is_valid() ? between(text_.find('(') + 1, text_.rfind(')')) : "";
  }
  std::uint64_t number(Field wanted) const {
    std::uint64_t value = 0;
    const std::string_view digits = field(wanted);
    std::from_chars(digits.begin(), digits.end(), value);
    return value;
  }

  // `caught` is the SigCgt line of /proc/PID/status, without its label.
  ExitReport report(std::string_view caught) const {
    using Program = ExitReport::Program;
    std::uint64_t signals = 0;
    if (!is_valid() ||
        std::from_chars(caught.begin(), caught.end(), signals, 16).ec != std::errc()) {
      return {};
    }
    const bool is_marked = (signals >> (kMarkerSignal - 1) & 1) != 0;
    const Program executed = is_marked ? Program::marked : Program::unmarked;
    return {has_executed() ? executed : Program::parents,
            static_cast<std::uint32_t>(number(kParent)), number(kFaults) + number(kChildrensFaults),
            number(kChildrensFaults)};
  }

 private:
  static constexpr std::uint64_t kExiting = 0x4;             // PF_EXITING
  static constexpr std::uint64_t kForkedWithoutExec = 0x40;  // PF_FORKNOEXEC

  // substr may throw, which the guest cannot.
  std::string_view between(std::size_t begin, std::size_t end) const {
    return {text_.data() + begin, std::min(end, text_.size()) - begin};
  }
  std::string_view field(Field wanted) const {
    std::size_t space = text_.rfind(')');
    for (int index = kState; index <= wanted && space != std::string_view::npos; ++index) {
      space = text_.find(' ', space + 1);
    }
    return space == std::string_view::npos ? "" : between(space + 1, text_.find(' ', space + 1));
  }

  std::string_view text_;
};

// The lines of /proc/PID/maps and smaps, and how to tell cairn's own mappings among them.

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

// VmFlags is the last of a mapping's lines.
inline bool is_flags_line(std::string_view line) { return line.starts_with("VmFlags:"); }

// The recorder advises MADV_DONTDUMP and MADV_RANDOM on its private memory.
inline bool has_recorders_flags(std::string_view flags) {
  return flags.find(" dd") != std::string_view::npos && flags.find(" rr") != std::string_view::npos;
}

inline bool is_in_folder(std::string_view path, std::string_view folder) {
  return path.size() > folder.size() && path.starts_with(folder) && path[folder.size()] == '/';
}

}  // namespace cairn::ledger
