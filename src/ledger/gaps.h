#pragma once

// What a recorder tells cairn that it missed, and why. Each becomes a warning in the profile.

#include <cstdint>

namespace cairn::ledger {

// Why a process is not recorded, or no longer.
enum class StopReason : std::uint32_t {
  none,
  no_ledger,  // The folder was out of reach, or the process out of descriptors.
  no_space,
  no_memory,
  too_many_threads,
  forbidden_call,      // By the program's seccomp filter.
  forked_in_recorder,  // From a signal handler that had interrupted the recorder.
};

// Why the instruction clock did not start in a process, or stopped. The program runs on natively.
enum class ClockStopReason : std::uint32_t {
  none,
  no_library,
  no_memory,
  no_proc,
  old_processor,
  shadow_stack,
  uses_gs,
  no_gs,
  unknown_instruction,
  single_steps,
  filters_system_calls,
  other_processor,
};

// Why some of an allocator's calls are not counted.
enum class Unseen : std::uint32_t {
  stripped = 1,
  unpatchable = 2,
  cloned_or_inlined = 4,
  code_is_locked = 8,
  no_decoder = 16,
  no_memory = 32,
  folded = 64,
  in_bulk = 128,
  loader_unwatched = 256,
  unreadable_file = 512,  // A file that might hold an allocator could not be searched.
};

// Why a Python's objects and lines are not recorded.
struct PythonGap {
  enum class Cause : std::uint32_t {
    none,
    old_version,
    unknown_version,
    free_threaded,
    unusual_build,
    pypy,
    second_interpreter,
    not_hooked,
    displaced,  // Other hooks were put over cairn's, or in their place.
  };
  Cause cause;
  std::uint32_t version;  // As PY_VERSION_HEX, or 0.
};

// Each field is 0 if nothing of its kind was missed.
struct Gaps {
  std::uint64_t interrupted_calls;  // Made by a signal handler that had interrupted the recorder.
  std::uint64_t unseen_frees;
  std::uint64_t dropped_marks;
  PythonGap python;
  std::uint32_t shortened_stacks;    // The limit on stacks was reached.
  std::uint32_t unseen_allocator;    // A set of Unseen.
  std::uint32_t unseen_inheritance;  // The blocks from before a fork are not exact.
  std::uint16_t cut_stacks;          // A stack ended at a module with no unwind information.
  std::uint16_t unpatched_libc;      // The system forbids changing libc's code.
  std::uint16_t unwatched_plug_ins;  // The loader could not be hooked.
};

}  // namespace cairn::ledger
