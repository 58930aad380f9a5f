#pragma once

#include <algorithm>
#include <cstdint>

#include "ledger/header.h"

// A JVM's ledger has the same header, text and timeline as any other, with a point for each
// garbage collection, or for each full one if they are forced. These are its other tables. None has
// a row for "none".
namespace cairn::ledger {

inline constexpr Table kJavaFrames = kFrames;
inline constexpr Table kJavaTraces = kNodes;  // Numbers of frames, innermost first.
inline constexpr Table kJavaSites = kSites;
inline constexpr Table kJavaWarnings = kLogs;
inline constexpr Table kJavaState = kJournal;  // One row.

inline constexpr std::uint32_t kMaxJavaPoints = 200;
inline constexpr std::uint32_t kMaxJavaSites = 1 << 24;
inline constexpr std::uint32_t kMaxJavaWarnings = 16;

// The agent's option that makes it join a recording. The rest of the option is the folder.
inline constexpr const char* kRecordingOption = "recording=";
// If set, the agent adds this to JAVA_TOOL_OPTIONS, for the children of its JVM.
inline constexpr const char* kChildOptionVariable = "CAIRN_JAVA_OPTION";

// Collections are forced when the heap may have grown to this. So the known peak stays within 14%
// of the true one, or 128 KiB.
constexpr std::uint64_t next_java_peak(std::uint64_t peak_bytes) {
  return peak_bytes + std::max<std::uint64_t>(peak_bytes / 25 * 4, 128 << 10);
}

struct JavaFrame {
  Text function;
  Text file;
  std::uint32_t line;
};

struct JavaTrace {
  std::uint32_t first;  // In the table of traces.
  std::uint32_t frames;
  std::uint32_t thread;  // 0, unless traces are kept apart by thread.
};

struct alignas(64) JavaSite {
  Count allocated;
  Count collected;
  Text type;
  JavaTrace trace;
  // For the agent alone, and here to share a cache line: how much of each allocated byte adds to
  // the heap. All of it, until a collection shows otherwise.
  float recent_growth_rate = 1;
  float highest_growth_rate = 1;

  // An upper bound on what is reachable. The row may have been copied while it changed.
  Count uncollected() const {
    const bool is_some = allocated.bytes > collected.bytes && allocated.blocks > collected.blocks;
    return is_some ? allocated - collected : Count{};
  }
};

struct JavaWarning {
  Text text;  // A clause about the process.
  std::uint32_t is_loss;
};

struct JavaState {
  // Nonzero once the timeline's last point is that of the full collection at the exit.
  std::uint32_t has_last_collection;
  std::uint32_t forces_collections;
  std::uint64_t most_reachable_bytes;  // That a full collection left.
  // The most that was allocated and not yet collected: before any collection, and when the JVM
  // would not make one.
  std::uint64_t most_uncollected_bytes;
  std::uint64_t most_refused_bytes;
};

}  // namespace cairn::ledger
