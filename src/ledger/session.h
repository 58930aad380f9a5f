#pragma once

#include <pthread.h>
#include <array>
#include <cstdint>
#include "ledger/gaps.h"
#include "ledger/proc_files.h"

namespace cairn::ledger {

// Why a program is not followed in full, or needs to be watched more closely.
enum class ProgramTrait : std::uint32_t {
  own_system_calls,  // Its code has syscall instructions, so it has a handler for kMarkerSignal.
  sanitized,         // Likewise, and the children that it starts that way are the sanitizer's.
  unhooked,          // libc's code could not be patched.
};

// What one process knows about another, or about itself when it has no ledger to say it in.
struct Notice {
  enum class Kind : std::uint32_t {
    unwritten,
    unrecorded,   // `value` is a StopReason.
    started,      // `pid` is about to run `program`. `value` is a Recordability.
    not_started,  // That attempt failed.
    has_trait,    // `value` is a ProgramTrait of the program that is starting.
    exiting,      // Through libc. `value` is the wait status that it will have.
    reaped,       // By its parent. `value` is the wait status.
    unattended,   // No parent will say how `pid` ends, so the launcher should watch it.
  };
  Kind kind;
  std::uint32_t pid;
  std::uint32_t value;
  std::uint32_t serial;  // Its place in the ring, from 1; written last.
  std::uint64_t nanoseconds;
  std::array<char, 104> program;  // The end of its path.
  ExitReport report;              // Of a process that is exiting, or was reaped.
};

// A recording is a private folder. It holds one session file, which the launcher and every
// recorded process map, and a ledger for each process, named by its number.

inline constexpr const char* kFolderVariable = "CAIRN_RECORDING";
inline constexpr const char* kSessionFileName = "session";
// The JVM agent's option that makes it join a recording. The rest of the option is the folder.
inline constexpr const char* kRecordingOption = "recording=";
// If this variable is set, the agent adds it to JAVA_TOOL_OPTIONS, for the children of its JVM.
inline constexpr const char* kChildOptionVariable = "CAIRN_JAVA_OPTION";

// Changes with any structure in this folder. Only a profile is promised to outlive a release.
inline constexpr std::uint64_t kLayoutMagic = 0x05'47'44'4c'4e'52'49'43;

inline constexpr std::uint32_t kMaxDepth = 1024;
inline constexpr std::uint32_t kMaxStacks = 12'000'000;

struct Settings {
  std::uint32_t depth = 0;
  std::uint32_t max_stacks = 0;
  std::uint32_t sample_bytes = 0;  // One block in about so many bytes is recorded; with 0, all.
  std::uint64_t sample_seed = 0;
  bool follow_forks = false;
  bool follow_execs = false;         // Without `follow_forks`, only those of the first process.
  bool order_by_cycles = false;      // The kernel trusts the CPUs' cycle counters to agree.
  bool journal = false;              // The launcher wants every event, in order.
  bool free_libc_at_exit = false;    // As Massif does.
  bool free_libcxx_at_exit = false;  // Likewise.
  bool check_stacks = false;         // Against libunwind, or JVMTI.
  bool jvm = false;                  // Record the Java heaps of JVMs, and nothing else.
  bool force_collections = false;    // A JVM collects when its heap may be at a new peak.
  bool keep_arguments = false;       // Profiles get command lines whole, credentials included.
  bool pages = false;                // Record mappings, not blocks.
  bool is_attached = false;          // The first process was running already.
  bool python = false;               // Record the objects and the stacks of CPython.
  bool scan = false;                 // The heap's pointers are followed, at least at the exit.
  bool count_instructions = false;
  bool measure_stacks = false;

  // New blocks are then zeroed too.
  bool scans_peaks() const { return scan && !is_attached; }
  bool needs_clock() const { return count_instructions || measure_stacks; }
};

struct Session {
  std::uint64_t magic;
  Settings settings;
  // Programs not to follow into: patterns with * and ?, each ended by a NUL.
  std::array<char, 2048> skipped_programs;
  std::uint32_t first_pid;
  std::uint64_t start_nanoseconds;  // On CLOCK_MONOTONIC, as all of a recording's times are.
  // Robust mutexes, held by the launcher and its successor: the kernel marks one whose holder died.
  std::array<pthread_mutex_t, 2> launcher_locks;

  // The launcher raises this as time passes, so that an event need not ask the kernel for the time.
  alignas(64) std::uint32_t tick;

  alignas(64) std::uint32_t wake_count;  // A futex on which the launcher sleeps.
  std::uint32_t is_over;                 // Tells an attached JVM to leave.
  std::uint32_t ledgers_numbered;
  std::uint32_t ledgers_ready;
  std::uint32_t notices_written;
  std::uint32_t notices_read;        // A futex.
  std::array<Notice, 1024> notices;  // A ring.
};

}  // namespace cairn::ledger
