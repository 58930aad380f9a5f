#pragma once

#include <array>
#include <cstdint>

// The rows of a ledger's tables. Row 0 of the modules, frames, nodes and sites stands for "none".
namespace cairn::ledger {

struct Text {
  std::uint32_t offset;
  std::uint32_t length;
};

struct Module {
  std::uint64_t load_bias;  // When it was first loaded.
  Text path;
  Text build_id;              // Raw bytes.
  std::uint64_t fingerprint;  // The guest's: tells builds apart that have no id.
  std::uint32_t frames;       // The guest's index of its frames.
};

struct Frame {
  std::uint64_t offset;  // The call's address, less the module's load bias.
  std::uint32_t module;
  std::uint32_t rule;                     // The guest's: how to unwind from here.
  std::array<std::uint32_t, 2> siblings;  // The guest's index.
};

// A call stack, as a node of a trie whose root is the outermost caller.
struct Node {
  std::uint32_t caller;
  std::uint32_t frame;
  std::uint32_t site;
  std::uint32_t callees;                  // The guest's index.
  std::array<std::uint32_t, 2> siblings;  // Likewise.
};

struct alignas(16) Count {
  std::uint64_t bytes;
  std::uint64_t blocks;

  friend Count operator-(Count a, Count b) { return {a.bytes - b.bytes, a.blocks - b.blocks}; }
  bool operator==(const Count&) const = default;
};

// An event changes `allocated` or `freed` with one instruction, so a kill never splits it, and
// the host derives every total from these rows.
struct alignas(64) Site {
  Count allocated;
  Count freed;  // After a fork it starts below zero, by what the child inherited.
  // A new crest only bumps the header's epoch. A site saves what it held then when it is next
  // touched, so `at_crest` counts if `epoch` is the header's, and what it holds now otherwise.
  Count at_crest;
  std::uint64_t epoch;
  std::uint64_t short_lived_blocks;

  Count live() const { return allocated - freed; }
  Count live_at_crest(std::uint64_t current) const { return epoch == current ? at_crest : live(); }
  // Grows with every event.
  std::uint64_t wear() const {
    return allocated.bytes + allocated.blocks + freed.bytes + freed.blocks;
  }
};

// The whole heap at one moment.
struct Level {
  std::uint64_t bytes;
  std::uint64_t overhead_bytes;
  std::uint64_t moved_bytes;  // Allocated plus freed: the time on the byte axis.
  std::uint64_t microseconds;
  std::uint64_t instructions;  // 0 unless they are counted.
  std::uint64_t stack_bytes;   // Likewise.

  // What the peak is the highest of.
  std::uint64_t height() const { return bytes + stack_bytes; }
};

// What one site holds.
struct Change {
  std::uint64_t bytes;
  std::uint64_t site : 24;
  std::uint64_t blocks : 40;

  static Change of(std::uint32_t site, Count live) { return {live.bytes, site, live.blocks}; }
  Count live() const { return {bytes, blocks}; }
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

struct Event {
  enum Kind : std::uint16_t {
    allocation,
    release,
    resize_from,  // A realloc is this and then, at once, an allocation.
    trim,         // A part of a mapping goes, and the rest still counts as its block.
    fork,         // Journal only. `size` is the number of the child's ledger.
    stack,        // `size` is what all threads' stacks hold now. It has no site.
    // Journal only, while instructions are counted. `address` is the time in microseconds, and
    // `size` is 1 if the instruction clock has stopped.
    tick,
  };
  // In a thread's log, its place among all threads' events. In the journal, microseconds. Where
  // instructions are counted, it is their count in both.
  std::uint64_t time;
  std::uint64_t address;
  std::uint64_t size;
  std::uint32_t site;
  Kind kind;
  std::uint16_t short_lived;

  Count count() const { return {size, kind == trim ? 0U : 1U}; }
};

// A ring of one thread's events that are not in the books yet. The counts only grow.
struct Log {
  alignas(64) std::uint64_t written;
  alignas(64) std::uint64_t applied;
  std::uint32_t first_event;  // In the table of logged events.
  std::uint32_t capacity;     // A power of two.
};

}  // namespace cairn::ledger
