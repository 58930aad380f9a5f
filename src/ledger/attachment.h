#pragma once

// What `cairn attach` and a recorder that it has loaded share, in the recorder's own memory. cairn
// reads and writes it from outside. docs/internals/attach.md has the steps.

#include <array>
#include <cstdint>

namespace cairn::ledger {

inline constexpr const char* kAttachmentSymbol = "cairn_attachment";

// A hook. The recorder lists it, and cairn puts it in and takes it out while no thread runs.
struct CodeChange {
  std::uint64_t address;
  std::uint64_t length;  // 0 if the row is unused. It is written last.
  std::array<std::uint8_t, 24> before;
  std::array<std::uint8_t, 24> after;
  // Where there is a copy of the instruction that began so many bytes in; or 0.
  std::array<std::uint64_t, 5> moved;
};
inline constexpr std::uint64_t kMostCodeChanges = 4096;

// The first argument of the getpid call by which `start` says that its hooks are listed.
inline constexpr std::uint64_t kHooksAreListed = 0x63'61'69'72'6e;

enum class AttachResult : std::uint32_t {
  recording,
  busy,
  no_folder,
  no_memory,
  no_space,
  no_hook,  // For the program's malloc.
  abandoned,
  forking,  // Another thread is, so nothing was done.
  stopped,
};

// How the recorder's state for a thread begins.
struct ThreadStateHead {
  std::uint32_t activity;
  std::uint8_t is_forking;

  bool is_idle() const { return activity <= 1 && is_forking == 0; }
};

struct Attachment {
  // The recorder writes these.
  std::uint32_t is_loaded;
  std::uint32_t is_busy;        // In `start` or `stop`, which go on if cairn is killed.
  std::uint64_t start;          // AttachResult start()
  std::uint64_t stop;           // Likewise. It frees all, so no thread may be in the recorder.
  std::uint64_t launcher_lock;  // The address of the session's; 0 if there is nothing to stop.
  std::uint64_t status;         // The address of a byte that every hook tests.
  std::uint64_t off_status;
  std::uint64_t thread_state;  // From the thread pointer. Zeros are a new thread's.
  std::uint64_t thread_state_bytes;
  std::uint64_t changes;
  std::uint64_t change_count;
  std::uint64_t seccomp_words;  // Room for filters, each after a word that holds its length.
  std::uint64_t most_seccomp_words;

  // cairn writes these, before it calls `start`.
  struct Request {
    std::array<char, 512> folder;
    std::array<char, 512> library_folder;
    std::uint32_t seccomp_word_count;
    std::uint32_t is_memory_locked;
  } request;
  std::uint32_t is_on;  // Set once the hooks are in, and cleared before they are taken out.
};

}  // namespace cairn::ledger
