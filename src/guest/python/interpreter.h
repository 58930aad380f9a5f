#pragma once

// The process's CPython: finding it, and following it from its start to its finalization.
// docs/internals/python.md has the design.

#include <link.h>

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "guest/base/loaded_object.h"
#include "guest/base/object_file.h"
#include "guest/native/unwind/checks.h"
#include "guest/python/layout.h"
#include "ledger/gaps.h"
#include "ledger/shared_word.h"

namespace cairn::guest::python {

enum class Phase : std::uint8_t {
  absent,   // Or of a build that cairn does not know.
  loaded,   // Before it is initialized, and after it is finalized.
  hooking,  // One thread is putting the hooks in.
  running,
};

// PyMemAllocatorEx.
struct Allocator {
  void* context;
  void* (*malloc)(void*, std::size_t);
  void* (*calloc)(void*, std::size_t, std::size_t);
  void* (*realloc)(void*, void*, std::size_t);
  void (*free)(void*, void*);
};
// PyMemAllocatorDomain.
enum Domain : int { kRawDomain, kMemoryDomain, kObjectDomain };

// PyObjectArenaAllocator.
struct ArenaAllocator {
  void* context;
  void* (*allocate)(void*, std::size_t);
  void (*free)(void*, void*, std::size_t);
};

// What the recorder uses of the C API. None of the functions allocates.
struct Api {
  std::uintptr_t (*own_thread_state)();
  std::uintptr_t (*running_thread_state)();  // In 3.11, that of whichever thread has the GIL.
  std::uintptr_t (*main_interpreter)();
  int (*is_finalizing)();
  int (*at_exit)(void (*)());
  void (*get_allocator)(Domain, Allocator*);
  void (*set_allocator)(Domain, Allocator*);
  void (*get_arena_allocator)(ArenaAllocator*);
  void (*set_arena_allocator)(ArenaAllocator*);
  std::uintptr_t code_type;
  std::uintptr_t type_type;
};

struct Interpreter {
  Phase phase = Phase::absent;
  Layout layout{};
  Api api{};
  const link_map* map = nullptr;
  AddressRange code;
  bool has_exit_function = false;
  ledger::PythonGap gap{};  // Kept here too, for a ledger that is opened later.
  // How many threads are reading their frames without the GIL.
  alignas(64) std::atomic<std::uint32_t> readers = 0;
};
inline constinit Interpreter interpreter;

[[gnu::always_inline]] inline bool is_present() {
  return ledger::load(interpreter.phase) != Phase::absent;
}

// For each loaded object. True if it is a CPython whose objects will be recorded.
bool note_loaded(const link_map& map, const ObjectFile& file);
void forget_if_unloaded(bool (*is_loaded)(const link_map*));

// For a heap call that is being recorded: puts the hooks in, if Python has just got far enough.
void hook_if_starting(Anchor anchor);
// For `cairn attach`: puts them in if Python has started, and takes them out again.
void hook_if_running();
void detach();

// Lets a thread that may not have the GIL read its own frames. Finalization frees those of daemon
// threads, but holds that back while any thread has one of these.
class FrameAccess {
 public:
  FrameAccess();
  FrameAccess(const FrameAccess&) = delete;
  FrameAccess& operator=(const FrameAccess&) = delete;
  ~FrameAccess() {
    if (is_counted_) --interpreter.readers;
  }

  // 0 if the thread has none, or must not read it.
  std::uintptr_t thread_state() const { return thread_state_; }

  // Whether what Python is freeing now may be in use under a FrameAccess.
  static bool may_be_reading_freed_memory();

 private:
  std::uintptr_t thread_state_ = 0;
  bool is_counted_ = false;
};

}  // namespace cairn::guest::python
