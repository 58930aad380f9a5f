#pragma once

// The rows of a ledger's tables. Row 0 of the modules, frames, source frames, nodes and sites
// stands for "none". Fields marked "writer's" are its own indexes, which cairn does not read.
//
// A thread first claims a row and then fills it in, so one to which nothing refers may be zeros.

#include <array>
#include <cstdint>

#include "profile/block_fate.h"
#include "profile/language.h"

namespace cairn::ledger {

// A part of the table kText.
struct alignas(8) Text {
  std::uint32_t offset;
  std::uint32_t length;
};

struct Module {
  std::uint64_t load_bias;  // When it was first loaded.
  Text path;
  Text build_id;              // Raw bytes.
  std::uint64_t fingerprint;  // Tells builds apart that have no build id.
  std::uint32_t is_written;
  std::uint32_t frames;  // The writer's: the root of the module's tree of frames.
  // The writer's: the offsets and sizes of the module's own exported forms of operator new.
  std::array<std::array<std::uint64_t, 2>, 8> operator_news;
};

// A call in machine code, or else one that an interpreter or a JVM has named.
struct Frame {
  std::uint64_t offset;  // The call's address, less the module's load bias.
  std::uint32_t module;
  std::uint32_t rule;                     // The writer's: how to unwind from here.
  std::array<std::uint32_t, 2> siblings;  // The writer's.
  std::uint32_t source;                   // A row of kSourceFrames, or 0 for machine code.
};

struct SourceFrame {
  Text function;
  Text file;
  std::uint32_t line;
  Language language;
};

// In a ledger of pages, a stack of one frame at one of these addresses stands for mappings that
// no call is to blame for.
inline constexpr std::uint64_t kUnseenMappingFrame = 0;  // Made before the recorder started.
inline constexpr std::uint64_t kThreadArenaFrame = 1;    // Reserved by glibc's malloc for threads.

// A node whose frame has this bit stands for its caller's stack. It gives that stack a further
// site, for objects of another type.
inline constexpr std::uint32_t kVariantFrame = 1U << 30;

// A call stack, as a node of a trie whose root is the outermost caller.
struct Node {
  std::uint32_t caller;
  std::uint32_t frame;
  std::uint32_t site;  // The writer's, as are the rest.
  std::uint32_t callees;
  std::array<std::uint32_t, 2> siblings;
};

// What tells a site from all others.
struct SiteKey {
  std::uint32_t node;
  // One of the header's thread names, from 1, or kOtherThreads; 0 if it is not known. In a JVM that
  // writes HPROF's text by itself, it is HPROF's number for the thread.
  std::uint32_t thread;
  Text type;  // Empty, unless the runtime knows its objects' types.
  // Unless 0, the row is for blocks from before a fork, and this is the number of their site. Its
  // counts then go on top of that site's shared holding, if there is one.
  std::uint32_t inherited_site;
};

// A process from which this one descends by forks, the oldest first. Its site in row R has the
// number `last_inherited_site + R`, in its own memory and in that of all its descendants.
struct Ancestor {
  std::uint32_t ledger;
  std::uint32_t last_inherited_site;
};

struct alignas(16) Count {
  std::uint64_t bytes;
  std::uint64_t blocks;

  friend Count operator+(Count a, Count b) { return {a.bytes + b.bytes, a.blocks + b.blocks}; }
  friend Count operator-(Count a, Count b) { return {a.bytes - b.bytes, a.blocks - b.blocks}; }
  bool operator==(const Count&) const = default;
};

// A site's counters. cairn derives every total from these; aggregator.h says how they change.
struct alignas(64) Site {
  Count allocated;
  Count freed;             // After a fork it starts below zero, by what the child inherited.
  Count at_interval_peak;  // Valid only if `epoch` is the header's.
  std::uint64_t epoch;
  std::uint64_t short_lived_blocks;

  Count live() const { return allocated - freed; }
  Count live_at_interval_peak(std::uint64_t current_epoch) const {
    return epoch == current_epoch ? at_interval_peak : live();
  }
};

// A block whose size and lifetime are noted; see guest/native/recorder/block_sampler.h.
struct BlockSample {
  std::uint64_t size;
  // Its lifetime in nanoseconds, once it has a fate. Until then, the writer's.
  std::uint64_t time;
  std::uint32_t site;         // A row. It is written last.
  std::uint32_t weight;       // How many recorded allocations it stands for.
  std::uint32_t fate_weight;  // The same for its fate and its lifetime.
  BlockFate fate;
};

// The whole heap at one moment.
struct Level {
  std::uint64_t bytes;
  std::uint64_t overhead_bytes;
  std::uint64_t moved_bytes;  // Allocated plus freed: the time on the byte axis.
  std::uint64_t microseconds;
  std::uint64_t instructions;  // 0 unless they are counted.
  std::uint64_t stack_bytes;   // 0 unless stacks are measured.

  // Everything that counts towards the peak.
  std::uint64_t height() const { return bytes + stack_bytes; }
};

// What one site holds.
struct Change {
  std::uint64_t bytes;
  std::uint64_t site : 24;
  std::int64_t blocks : 40;  // Below zero if the process freed part of a shared holding.

  static Change of(std::uint32_t site, Count live) {
    return {live.bytes, site, static_cast<std::int64_t>(live.blocks)};
  }
  Count live() const { return {bytes, static_cast<std::uint64_t>(blocks)}; }
};

// A point of the timeline. Its changes begin where those of the point before it end.
struct Point {
  Level level;
  std::uint64_t changes_end;
};

struct Mark {
  Level level;
  Text name;
};

// A gap that has no field in Gaps.
struct Warning {
  Text clause;            // About the process, as in "its collector frees nothing".
  std::uint32_t is_loss;  // Nonzero if the totals are wrong.
};

}  // namespace cairn::ledger
