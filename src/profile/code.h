#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "profile/ids.h"

namespace cairn {

// The best source of names that was found for a module.
enum class NameSource : std::uint8_t {
  unknown,           // Not looked up, as in an imported profile.
  missing_file,      // The file was gone, or was another build.
  exported_symbols,  // Stripped: only what the loader needs.
  symbol_table,      // Functions, but no lines.
  debug_info,
};

// An executable or a shared library.
struct Module {
  std::string path;
  std::string build_id;         // Lower-case hex; empty if it has none.
  std::uint64_t load_bias = 0;  // An address in the process, less the same address in the file.
  NameSource names = NameSource::unknown;

  bool operator==(const Module&) const = default;
};

// A place in the source. What is not known is empty, or line 0.
struct Location {
  StringId function = StringId::empty;
  StringId file = StringId::empty;
  std::uint32_t line = 0;

  bool operator==(const Location&) const = default;
};

// One call instruction.
struct Frame {
  std::uint64_t address = 0;  // In the process: the return address less 1.
  ModuleId module = ModuleId::none;
  // Innermost first: the inlined calls, then the real function. Empty if nothing is known.
  std::vector<Location> locations;

  bool operator==(const Frame&) const = default;
};

// A call stack: its innermost frame, and the stack of that frame's caller, whose id is smaller.
struct Stack {
  StackId caller = StackId::empty;
  FrameId frame{};

  bool operator==(const Stack&) const = default;
};

}  // namespace cairn
