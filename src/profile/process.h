#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "profile/amounts.h"
#include "profile/block_fate.h"
#include "profile/ids.h"
#include "profile/runtime.h"
#include "profile/scan.h"

namespace cairn {

// A tree exactly as a Massif file wrote it. It is kept beside the sites, which cannot tell the
// order of siblings, the wording of labels or a sum that does not add up.

struct WrittenNode {
  std::uint64_t bytes = 0;
  StringId label = StringId::empty;
  std::uint32_t children = 0;

  bool operator==(const WrittenNode&) const = default;
};

// Each node is followed by its children's subtrees.
using WrittenTree = std::vector<WrittenNode>;

struct WrittenHeader {
  std::string description;  // What follows each "desc:", with its leading space and its newline.
  std::string command;
  std::vector<std::uint64_t> numbers;  // Of the snapshots. They have gaps if some are missing.
  std::optional<std::uint64_t> peak_number;  // The position that ms_print marks as the peak.
  bool is_report = false;  // From ms_print's text, whose trees have its lines for hidden nodes.
  // Valgrind's --xtree-memory: its snapshots are measures, and `peak` is that of live bytes.
  bool is_execution_tree = false;

  bool operator==(const WrittenHeader&) const = default;
};

// Everything of one type that threads of one name allocated from one call stack. No two sites of a
// process have all three in common, except that the blocks which a forked child inherited have
// sites of their own, with nothing allocated.
struct Site {
  StackId stack = StackId::empty;
  Amount allocated;
  std::uint64_t short_lived_blocks = 0;  // Freed before their thread's next allocation.
  bool kept_by_runtime = false;          // libc's or libstdc++'s own, and so never a leak.
  StringId type = StringId::empty;       // Empty if it is not known.
  bool is_stack_cut = false;             // Massif left out its callers, as under the threshold.
  StringId thread = StringId::empty;     // Its name at the time. Empty if it is not known.

  // What tells it from the other sites of its thread.
  std::uint64_t key() const {
    return std::uint64_t{index_of(stack)} << 32 | index_of(type) << 1 |
           (allocated.blocks == 0 ? 1 : 0);
  }
  bool operator==(const Site&) const = default;
};

// One of the blocks whose size and lifetime were noted. Each allocation has a known chance of being
// picked, whatever its size.
struct BlockSample {
  SiteId site{};
  BlockFate fate = BlockFate::unknown;
  std::uint64_t size = 0;
  std::uint64_t weight = 0;  // How many allocations its size stands for.
  // How many freed blocks its fate and its lifetime stand for. 0 if its fate is unknown.
  std::uint64_t fate_weight = 0;
  std::uint64_t lifetime_nanoseconds = 0;

  bool operator==(const BlockSample&) const = default;
};

enum class TimeUnit : std::uint8_t { milliseconds, bytes, instructions };

// A time since the process began, on each axis that the profile has.
struct Moment {
  std::uint64_t microseconds = 0;
  std::uint64_t bytes = 0;  // Allocated plus freed.
  std::uint64_t instructions = 0;

  bool operator==(const Moment&) const = default;
};

// The heap at one moment.
struct Snapshot {
  Moment time;
  std::uint64_t heap_bytes = 0;   // Requested. With a breakdown, the sum of its sites.
  std::uint64_t extra_bytes = 0;  // The allocator's overhead.
  std::uint64_t stack_bytes = 0;
  bool has_breakdown = false;  // Always true in a recording of cairn's own.
  // By rising site: what those sites now hold that changed since the previous breakdown.
  // A site holds nothing until it is first listed.
  std::vector<Holding> changes;
  WrittenTree written_tree;          // Only from a Massif file or report.
  std::uint64_t unlisted_bytes = 0;  // Besides heap_bytes: what HPROF's cutoff left out.

  std::uint64_t total_bytes() const { return heap_bytes + extra_bytes + stack_bytes; }
  // The overhead shrinks in proportion.
  void shrink_to(std::uint64_t bytes) {
    if (bytes < heap_bytes) {
      extra_bytes = static_cast<std::uint64_t>(__uint128_t{extra_bytes} * bytes / heap_bytes);
    }
    heap_bytes = bytes;
  }
  bool operator==(const Snapshot&) const = default;
};

// The process's resident memory at one moment, without the recorder's own pages.
struct MemorySample {
  std::uint64_t microseconds = 0;     // Since the process began.
  std::uint64_t heap_bytes = 0;       // In the allocator's own mappings, in use or not.
  std::uint64_t anonymous_bytes = 0;  // In other anonymous mappings.
  std::uint64_t file_bytes = 0;
  std::uint64_t stack_bytes = 0;

  std::uint64_t resident_bytes() const {
    return heap_bytes + anonymous_bytes + file_bytes + stack_bytes;
  }
  bool operator==(const MemorySample&) const = default;
};

// A moment that the program named.
struct Mark {
  Moment time;
  std::string name;

  bool operator==(const Mark&) const = default;
};

struct Ending {
  enum class Kind : std::uint8_t {
    unknown,
    exited,    // `code` is the exit status.
    killed,    // `code` is the signal.
    replaced,  // By exec.
    running,   // The profile was taken while it ran.
  };
  Kind kind = Kind::unknown;
  int code = 0;

  bool operator==(const Ending&) const = default;
};

// How a JVM's timeline was measured, and what that proves about the most that was ever reachable.
// Reports ask analysis/peak_certainty.h.
struct JavaPeak {
  enum class Method : std::uint8_t {
    unknown,              // Not a JVM, or its file does not say. The bounds mean nothing.
    forced_collections,   // Each point is a full collection, and they were forced near the peak.
    own_collections,      // Each point is a collection that the JVM chose, often a partial one.
    refused_collections,  // The JVM did not collect when it was asked to.
  };
  Method method = Method::unknown;
  std::uint64_t least_bytes = 0;  // The most that a full collection left.
  std::uint64_t most_bytes = 0;   // The most that was allocated and not yet collected.

  bool operator==(const JavaPeak&) const = default;
};

// Bounds on a figure that is not known exactly.
struct Bounds {
  std::uint64_t least = 0;
  std::uint64_t most = 0;

  bool operator==(const Bounds&) const = default;
};

// What many forked children started out with. Sites may repeat here, or hold nothing.
struct SharedHoldings {
  Table<SiteId, Site> sites;
  Table<SiteId, Amount> live;

  bool operator==(const SharedHoldings&) const = default;
};

// The part of a forked child's heap that it inherited and never changed. The process has only the
// sum of it, in stand-in sites; analysis/shared_holdings.h puts the real sites in their place.
struct SharedPart {
  std::size_t index = 0;         // In the profile's shared holdings.
  std::vector<SiteId> unshared;  // Those of their sites that it lists itself. Rising.

  bool operator==(const SharedPart&) const = default;
};

// One program's life in one process: exec starts another.
struct Process {
  std::uint32_t pid = 0;
  std::uint32_t parent_pid = 0;
  std::vector<std::string> command;
  std::uint64_t start_microseconds = 0;  // Since the first process began.
  Ending ending;

  Table<SiteId, Site> sites;
  // In order of time. In a recording of cairn's own, the last snapshot is the heap at the end.
  std::vector<Snapshot> timeline;
  std::optional<std::size_t> peak;   // Indexes the timeline. Massif does not always mark one.
  std::vector<MemorySample> memory;  // In order of time.
  std::vector<Mark> marks;
  std::optional<WrittenHeader> written_header;  // Only from a Massif file or report.
  // Only if the peak's bytes are in doubt: after filters, or if events could not all be ordered.
  std::optional<Bounds> peak_bounds;
  bool has_unordered_events = false;
  std::optional<SharedPart> shared;
  JavaPeak java_peak;
  std::vector<Scan> scans;  // At most one for each point. An exit that is the peak has one only.
  Runtime runtime = Runtime::none;
  std::vector<BlockSample> samples;  // Only in a native recording of heap blocks.

  bool operator==(const Process&) const = default;
};

// Call this on changing an imported process's sites or timeline: trees then come from the sites.
inline void forget_written_trees(Process& process) {
  for (Snapshot& snapshot : process.timeline) snapshot.written_tree = {};
  if (process.written_header) process.written_header->peak_number.reset();
}

}  // namespace cairn
