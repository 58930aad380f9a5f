#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "ledger/clock.h"
#include "ledger/rows.h"
#include "ledger/session.h"
#include "ledger/shadow_layout.h"

// A ledger is one sparse file: this header, then tables that only grow. The process holds a lock
// on it (flock) through its mappings, so the lock goes when the process ends or execs.
namespace cairn::ledger {

enum Table : std::uint8_t {
  kText,
  kModules,
  kFrames,
  kNodes,
  kSites,
  kSiteNodes,  // For each site, its node.
  kTouched,    // Changes: what each site touched in the open interval held at its start.
  kMarks,
  kLogs,
  kLoggedEvents,
  kJournal,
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
inline constexpr std::uint32_t kJournalEvents = 1 << 15;

// Beyond the cap on whole stacks, there is room for shortened ones.
constexpr std::uint64_t most_stacks(std::uint64_t max_stacks) { return max_stacks * 9 / 8 + 16384; }
// A forked child has further sites for the blocks that it inherited. A site's id has 24 bits.
constexpr std::uint64_t most_sites(std::uint64_t max_stacks) {
  return std::min<std::uint64_t>(4 * most_stacks(max_stacks), (1 << 24) - 1);
}
// At worst, no two stacks have a caller in common.
constexpr std::uint64_t most_nodes(std::uint64_t max_stacks, std::uint64_t depth) {
  return std::min<std::uint64_t>(most_stacks(max_stacks) * depth + 1, UINT32_MAX);
}

struct Extent {
  std::uint64_t offset;
  std::uint64_t bytes;
};

// Stored with one instruction.
struct alignas(8) TimelineState {
  std::uint32_t thinnings;  // Its lowest bit chooses the copy.
  std::uint32_t points;
};

constexpr Table points_table(TimelineState state) {
  return state.thinnings % 2 == 0 ? kPoints : kOtherPoints;
}
constexpr Table changes_table(TimelineState state) {
  return state.thinnings % 2 == 0 ? kChanges : kOtherChanges;
}

// Written before a logged event is applied. If the log's `applied` still equals `position` after
// a kill, the counts from before tell whether the event got into the books and the journal.
struct Applying {
  std::uint64_t site_wear;
  std::uint64_t position;
  std::uint32_t log;  // From 1.
  std::uint32_t journal_written;
};

enum class Allocator : std::uint32_t { glibc, size_classes, pages };

// What the recorder knows that it did not see.
struct Gaps {
  std::uint64_t interrupted_calls;  // Made by a signal handler that had interrupted the recorder.
  std::uint64_t unseen_frees;
  std::uint64_t dropped_marks;
  std::uint32_t shortened_stacks;    // Nonzero once the cap on stacks was reached.
  std::uint32_t unseen_allocator;    // Nonzero if the program has one that could not be hooked.
  std::uint32_t unseen_inheritance;  // Nonzero if the blocks from before a fork are not exact.
  std::uint16_t cut_stacks;          // Nonzero if one ended at a module with no unwind information.
  std::uint16_t unpatched_libc;      // Nonzero if the system forbids changing its code.
  std::uint16_t unwatched_plug_ins;  // Nonzero if the loader could not be hooked.
};

struct Header {
  std::uint64_t magic;
  std::array<Extent, kTableCount> extents;
  std::array<std::uint32_t, kTableCount> rows;

  std::uint32_t pid;  // 0 until the process takes the ledger over; for ever, if its fork failed.
  std::uint32_t parent_pid;
  std::uint32_t forked_from;  // The number of the parent's ledger, or 0.
  // How many sites hold only blocks from before a fork. Their stacks get new sites.
  std::uint32_t inherited_sites;
  std::uint64_t start_nanoseconds;
  Text command;            // Each word ends in a NUL.
  Text working_directory;  // At the start. Empty if it is not known.
  Allocator allocator;
  shadow::Place shadow;

  std::uint32_t is_executing;  // Nonzero while the process is in exec, or if that succeeded.
  std::uint32_t has_exited;
  std::uint32_t exit_status;
  std::uint32_t exited_in_recorder;  // From a signal handler, and so perhaps within an event.
  Trouble trouble;
  Gaps gaps;
  std::uint64_t stacks_checked;
  std::uint64_t stacks_wrong;
  ClockState clock;

  // The open interval runs from the timeline's last point to now. Its crest is its highest level.
  alignas(64) Level now;
  Level crest;
  std::uint64_t epoch;
  TimelineState timeline;
  Applying applying;

  // The journal is a ring. The counts wrap.
  alignas(64) std::uint32_t journal_written;
  alignas(64) std::uint32_t journal_read;  // A futex on which the guest waits for room.
  std::uint32_t modules_held;              // Likewise, for the launcher to open their files.
};
static_assert(sizeof(Header) <= kHeaderBytes);

}  // namespace cairn::ledger
