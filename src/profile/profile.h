#pragma once

#include <string>
#include <vector>

#include "profile/code.h"
#include "profile/ids.h"
#include "profile/process.h"
#include "profile/string_table.h"

namespace cairn {

// What the blocks of a profile are.
enum class Subject : std::uint8_t {
  heap_blocks,
  pages,         // Mapped memory: `cairn run --pages`, or Massif's --pages-as-heap.
  java_objects,  // A JVM's heap.
};

// How a digest was made.
struct DigestOrigin {
  std::vector<std::string> filters;  // As they were typed, a word each.
  bool has_every_process = false;    // All that `cairn check` would judge, and not just one.

  bool operator==(const DigestOrigin&) const = default;
};

// What a recording or any readable file becomes, and what every report is made from.
// Readers check it when they load it; everything after them trusts its ids.
struct Profile {
  StringTable strings;
  Table<ModuleId, Module> modules{1};  // Row 0 is ModuleId::none.
  Table<FrameId, Frame> frames;
  Table<StackId, Stack> stacks{1};  // Row 0 is StackId::empty.
  std::vector<Process> processes;   // In order of starting; never empty.

  Subject subject = Subject::heap_blocks;
  std::vector<TimeUnit> time_units;  // The axes that moments have, the default first.
  // Whether blocks and allocations were counted. Massif's files give live bytes only.
  bool has_counts = true;
  // Unless 0, every amount is an estimate, from one sample in about so many allocated bytes.
  std::uint64_t sample_interval_bytes = 0;

  bool complete = true;  // False if something is known to be missing; a warning says what.
  std::vector<std::string> warnings;
  std::optional<DigestOrigin> digest;  // Only if it was read from one.

  bool operator==(const Profile&) const = default;
};

}  // namespace cairn
