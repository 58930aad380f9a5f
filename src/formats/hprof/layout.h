#pragma once

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>

// The lines of HPROF's text, each with its newline. The JVM agent writes them too, so this needs
// nothing but fmt. Names must be free of control characters.
namespace cairn::hprof {

inline constexpr std::uint64_t kFirstThread = 200001;
inline constexpr std::uint64_t kFirstTrace = 300000;  // By custom, the empty one.

inline constexpr std::string_view kTitle = "JAVA PROFILE 1.0.1";
inline constexpr std::string_view kUnknownSource = "<Unknown Source>";
inline constexpr std::string_view kUnknownLine = "Unknown line";
inline constexpr std::string_view kUnknownType = "<unknown>";
// `cairn sites` follows a type with this, and with the function that is blamed.
inline constexpr std::string_view kBeforeFunction = " @ ";
inline constexpr std::string_view kEmptyTrace = "\t<empty>\n";
inline constexpr std::string_view kSitesEnd = "SITES END\n";

// What HPROF has no words for. These lines go above the dashes, where other readers do not look.
inline constexpr std::string_view kEstimateNote = "NOTE All amounts are estimates";
inline constexpr std::string_view kIncompleteNote = "NOTE This profile is incomplete.\n";
inline constexpr std::string_view kNativeNote = "NOTE These are native heap blocks.\n";
inline constexpr std::string_view kPagesNote = "NOTE These are mapped pages.\n";

inline std::string estimate_note(std::uint64_t sample_interval_bytes) {
  return fmt::format("{}, from one sample in about {} bytes.\n", kEstimateNote,
                     sample_interval_bytes);
}

inline std::string date_line(std::time_t time) {
  std::array<char, 32> text{};
  ::ctime_r(&time, text.data());
  return text.data();
}

inline std::string file_header(std::time_t created, std::string_view notes = "") {
  return fmt::format(
      "{}, created {}\n"
      "Written by cairn. A site is a class and the stack trace that allocated it.\n"
      "{}\n--------\n\n",
      kTitle, date_line(created), notes);
}

inline std::string thread_start(std::uint64_t object, std::uint64_t thread, std::string_view name,
                                std::string_view group) {
  return fmt::format("THREAD START (obj={:x}, id = {}, name=\"{}\", group=\"{}\")\n", object,
                     thread, name, group);
}

inline std::string thread_end(std::uint64_t thread) {
  return fmt::format("THREAD END (id = {})\n", thread);
}

// Thread 0 is left out.
inline std::string trace_heading(std::uint64_t trace, std::uint64_t thread = 0) {
  return thread == 0 ? fmt::format("TRACE {}:\n", trace)
                     : fmt::format("TRACE {}: (thread={})\n", trace, thread);
}

// An empty file and line 0 are unknown.
inline std::string frame_line(std::string_view function, std::string_view file,
                              std::uint32_t line) {
  return fmt::format("\t{}({}:{})\n", function, file.empty() ? kUnknownSource : file,
                     line == 0 ? std::string(kUnknownLine) : std::to_string(line));
}

inline std::string sites_begin(std::time_t time, std::string_view order = "live bytes") {
  return fmt::format(
      "SITES BEGIN (ordered by {}) {}"
      "          percent          live          alloc'ed  stack class\n"
      " rank   self  accum     bytes objs     bytes  objs trace name\n",
      order, date_line(time));
}

struct Row {
  std::uint64_t rank = 0;
  double self_percent = 0;
  double accumulated_percent = 0;
  std::uint64_t live_bytes = 0;
  std::uint64_t live_objects = 0;
  std::uint64_t allocated_bytes = 0;
  std::uint64_t allocated_objects = 0;
  std::uint64_t trace = 0;
  std::string_view type;
};

inline double percent(std::uint64_t part, std::uint64_t whole) {
  return whole == 0 ? 0 : 100 * static_cast<double>(part) / static_cast<double>(whole);
}

inline std::string row_line(const Row& row) {
  return fmt::format("{:5} {:5.2f}% {:5.2f}% {:9} {:4} {:9} {:5} {:5} {}\n", row.rank,
                     row.self_percent, row.accumulated_percent, row.live_bytes, row.live_objects,
                     row.allocated_bytes, row.allocated_objects, row.trace,
                     row.type.empty() ? kUnknownType : row.type);
}

}  // namespace cairn::hprof
