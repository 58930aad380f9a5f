#pragma once

// A ledger is one sparse file: this header, then tables that only grow. The process holds a lock
// on it (flock) through its mappings, so the lock goes when the process ends or execs.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "ledger/event.h"
#include "ledger/gaps.h"
#include "ledger/log.h"
#include "ledger/rows.h"
#include "ledger/shadow_layout.h"
#include "profile/runtime.h"

namespace cairn::ledger {

enum Table : std::uint8_t {
  kText,
  kModules,
  kFrames,
  kSourceFrames,
  kNodes,
  kSites,
  kSiteKeys,  // It has as many rows as kSites.
  kAncestors,
  kTouched,  // Rows of Change: what each site that changed in the open interval held at its start.
  kMarks,
  kWarnings,
  kBlockSamples,
  kLogs,
  kLoggedEvents,
  kJournal,
  kScratch,  // Rows of Change, used while the timeline is thinned.
  // The timeline has two copies: thinning fills the other one, then switches.
  kPoints,
  kOtherPoints,
  kChanges,
  kOtherChanges,
  kTableCount,
};

inline constexpr std::size_t kHeaderBytes = 4096;
inline constexpr std::uint32_t kMaxPoints = 512;
inline constexpr std::uint32_t kMaxMarks = 10'000;
inline constexpr std::size_t kLongestMark = 200;
inline constexpr std::uint32_t kMostLogs = 100'000;
inline constexpr std::uint32_t kMaxWarnings = 16;
inline constexpr std::uint32_t kMaxThreadNames = 200;
// Stands for the threads whose names, or whose sites, there was no room for.
inline constexpr std::uint32_t kOtherThreads = kMaxThreadNames + 1;
inline constexpr std::uint32_t kJournalEntries = 1 << 15;

// Beyond the limit on whole stacks, there is room for shortened ones.
constexpr std::uint64_t most_stacks(std::uint64_t max_stacks) { return max_stacks * 9 / 8 + 16384; }

// A stack has several sites if it allocates several types, runs in threads of several names, or has
// blocks from before a fork. A site's number has 24 bits.
constexpr std::uint64_t most_sites(std::uint64_t max_stacks) {
  return std::min<std::uint64_t>(5 * most_stacks(max_stacks), (1 << 24) - 1);
}

// At worst, no two stacks have a caller in common, and each ends in a kVariantFrame. Each further
// thread of a stack takes a node too.
constexpr std::uint64_t most_nodes(std::uint64_t max_stacks, std::uint64_t depth) {
  return std::min<std::uint64_t>(most_stacks(max_stacks) * (depth + 3) + 1, UINT32_MAX);
}

// What the ledger's blocks are.
enum class Kind : std::uint32_t {
  heap_blocks,
  pages,
  // A site's `freed` moves only when the garbage is collected, so the timeline has a point for each
  // collection, and no open interval.
  java_objects,
  // Not a process's ledger, but what several children of forks start out with. It has only
  // kChanges, by rising site number.
  shared_holdings,
};

struct Extent {
  std::uint64_t offset;
  std::uint64_t bytes;
};

// Stored with one instruction, so that a kill never splits it.
struct alignas(8) TimelineState {
  std::uint32_t thinnings;  // The lowest bit chooses which of the timeline's two copies is current.
  std::uint32_t points;

  Table points_table() const { return thinnings % 2 == 0 ? kPoints : kOtherPoints; }
  Table changes_table() const { return thinnings % 2 == 0 ? kChanges : kOtherChanges; }
};

// Written before a logged event or a sum is applied. If the log has not got past `position` after a
// kill, these earlier values tell how far that got, and can undo it.
struct Applying {
  Count allocated;
  Count freed;
  std::uint64_t short_lived_blocks;
  std::uint32_t site;
  std::uint32_t journal_written;
  std::uint32_t position;  // The log's `applied` plus its `sums_applied`.
  std::uint32_t log;       // From 1.
};

// How a batch is being applied out of order. Until that is done, the sites are of no one moment.
struct BatchPlan {
  enum Step : std::uint32_t { done, before_peak, after_peak };
  Step step;
  std::uint64_t peak_stamp;
  Level peak;
  Level end;
};

struct ClockState {
  ClockStopReason stop_reason;
  std::uint16_t is_counting;    // Nonzero if the stamps of logged events are instructions.
  std::uint16_t is_randomized;  // Nonzero if address randomization could not be turned off.
  std::uint64_t origin;         // The instructions that had been counted before the fork.
  std::uint64_t at_exit;        // Since the origin.
};

// What garbage collections have shown.
struct Collections {
  std::uint32_t has_last;    // Nonzero once the timeline ends with the full collection at the exit.
  std::uint32_t are_forced;  // Nonzero if the agent forces them near a new peak.
  std::uint64_t most_reachable_bytes;  // The most that a full collection left.
  // The most that was allocated and not yet collected: before any collection, and when the JVM
  // refused to make one.
  std::uint64_t most_uncollected_bytes;
  std::uint64_t most_refused_bytes;
  std::uint64_t most_tracked_objects;  // That the agent has had weak references to at once.
};

// Collections are forced when the heap may have grown to this. So the known peak stays within 14%
// of the true one, or 128 KiB.
constexpr std::uint64_t next_java_peak(std::uint64_t peak_bytes) {
  return peak_bytes + std::max<std::uint64_t>(peak_bytes / 25 * 4, 128 << 10);
}

struct Header {
  std::uint64_t magic;
  std::array<Extent, kTableCount> extents;
  std::array<std::uint32_t, kTableCount> rows;
  Kind kind;
  Allocator allocator;
  std::uint32_t sample_bytes;  // Unless 0, each event is a sample; see blocks_per_sample.

  std::uint32_t pid;  // 0 until the process takes the ledger over; for ever, if its fork failed.
  std::uint32_t parent_pid;
  // Unless 0, cairn wrote these: the same two, outside the process's own pid namespace.
  std::uint32_t outer_pid;
  std::uint32_t outer_parent_pid;
  std::uint32_t has_resolved_paths;   // The modules' paths have no links.
  std::uint32_t forked_from;          // The number of the parent's ledger, or 0.
  std::uint32_t last_inherited_site;  // The process's own sites are numbered on from this one.
  std::uint32_t inherited_sites;      // How many rows of kSites are for ancestors' sites.
  std::uint32_t shared_holdings;      // The number of a ledger of that kind, or 0.
  std::uint64_t shared_bytes;         // Their sum, which every level includes.
  std::uint64_t start_nanoseconds;
  std::uint64_t end_nanoseconds;  // When it began to exit or exec; 0 if it was not seen to.
  Text command;                   // Each word ends in a NUL.
  Text working_directory;         // At the start. Empty if it is not known.
  shadow::Place shadow;
  std::uint64_t heap_copy;  // The address of the HeapCopy; 0 in a JVM.

  std::uint32_t is_executing;  // Nonzero while the process is in exec, or if that succeeded.
  std::uint32_t is_detached;   // `cairn attach` has ended, or was killed, and the process runs on.
  std::uint32_t has_exited;
  std::uint32_t exit_status;
  std::uint32_t exited_in_recorder;  // From a signal handler, and so perhaps within an event.
  StopReason stop_reason;
  Gaps gaps;
  Runtime runtime;
  Extent java_heap;  // Its addresses. Empty if they are not known.
  std::uint64_t stacks_checked;
  std::uint64_t stacks_wrong;
  ClockState clock;
  Collections collections;
  // How many rows of kSites repeat an earlier row's stack, for threads of another name.
  std::uint32_t further_thread_sites;
  alignas(8) std::array<Text, kMaxThreadNames> thread_names;  // Distinct, and then empty.

  // The open interval runs from the timeline's last point to now.
  alignas(64) Level now;
  Level interval_peak;
  std::uint64_t epoch;
  TimelineState timeline;
  Applying applying;
  BatchPlan batch;
  std::uint32_t counting_turns;  // Raised before and after logs are counted, so odd meanwhile.
  // The highest that the heap may have been where there was no time to put events in order.
  std::uint64_t most_unordered_bytes;

  // The journal's counts wrap.
  alignas(64) std::uint32_t journal_written;
  alignas(64) std::uint32_t journal_read;  // A futex on which the recorder waits for room.
  std::uint32_t modules_held;  // A futex on which it waits for cairn to open a module's file.
  std::uint32_t scan_step;     // A ScanStep, and a futex.
  std::uint32_t scan_thread;   // The one that asks, in its own pid namespace.
  std::int32_t scan_result;    // The copy's pid there, or -errno.
};
static_assert(sizeof(Header) <= kHeaderBytes);

}  // namespace cairn::ledger
