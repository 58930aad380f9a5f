#pragma once

#include <pthread.h>

#include <array>
#include <cstdint>

#include "ledger/notice.h"

// A recording is a private folder. It holds one session file, which the launcher and every
// recorded process map, and a ledger for each process, named by its number.
namespace cairn::ledger {

inline constexpr const char* kFolderVariable = "CAIRN_RECORDING";
inline constexpr const char* kSessionFileName = "session";

// Changes with any structure in this folder. Only a profile is promised to outlive a release.
inline constexpr std::uint64_t kLayoutMagic = 0x01'47'44'4c'4e'52'49'43;

inline constexpr std::uint32_t kMaxDepth = 1024;
inline constexpr std::uint32_t kMaxStacks = 12'000'000;

struct Settings {
  std::uint32_t depth = 0;
  std::uint32_t max_stacks = 0;
  std::uint32_t sample_bytes = 0;  // A JVM reports one object in about so many bytes, or all.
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
  bool count_instructions = false;
  bool measure_stacks = false;

  bool needs_clock() const { return count_instructions || measure_stacks; }
};

// Why a process is not recorded, or no longer.
enum class Trouble : std::uint32_t {
  none,
  no_ledger,  // The folder was out of reach, or the process out of descriptors.
  no_space,
  no_memory,
  too_many_threads,
  forbidden_call,      // By the program's seccomp filter.
  forked_in_recorder,  // From a signal handler that had interrupted it.
};

struct Session {
  std::uint64_t magic;
  Settings settings;
  // Programs not to follow into: patterns with * and ?, each ended by a NUL.
  std::array<char, 2048> skipped_programs;
  std::uint32_t first_pid;
  std::uint64_t start_nanoseconds;  // On CLOCK_MONOTONIC, as all of a recording's times are.
  // Robust, and held by the launcher and its successor: the kernel marks one whose holder died.
  std::array<pthread_mutex_t, 2> lifelines;

  // The launcher bumps this as time passes, so that no event has to read a clock to notice.
  alignas(64) std::uint32_t tick;

  alignas(64) std::uint32_t doorbell;  // A futex on which the launcher sleeps.
  std::uint32_t ledgers_numbered;
  std::uint32_t ledgers_ready;
  std::uint32_t notices_written;
  std::uint32_t notices_read;        // A futex.
  std::array<Notice, 1024> notices;  // A ring.
};

}  // namespace cairn::ledger
