#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "guest/clock/arena.h"
#include "guest/clock/code_ranges.h"
#include "guest/clock/entries.h"
#include "guest/clock/thread.h"

namespace cairn::guest::clock {

// The translations that all threads share. When it is full, or code goes away, all are dropped.
class CodeCache {
 public:
  // Only the dispatcher takes it, and no signal is delivered there.
  class Lock {
   public:
    explicit Lock(Thread& thread);
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;
    ~Lock();
  };

  ledger::ClockStopReason start();

  // Sets the thread's `next`, for the pc in its registers.
  void route(Thread& thread);
  // Likewise after a branch to `target`, which will not have to come here again.
  void route_and_link(Thread& thread, const Exit& exit, std::uintptr_t target);
  void route_to_changed_code(Thread& thread);

  const Exit& exit_of(const Thread& thread) const;
  const Arena* arena_at(std::uintptr_t address) const;

  // These need the lock.
  CodeRanges& ranges() { return ranges_; }
  void flush();
  // Sends every thread to the dispatcher, which from now on lets them run natively.
  void close();
  bool is_closed() const { return ledger::load(state_) == State::closed; }

  // For the lock of a thread that is gone: the other side of a fork, or a child that was killed.
  void take_lock_from(const Thread& thread);

 private:
  enum class State : std::uint32_t { open, flushing, closed };

  bool may_look_without_lock(Thread& thread);
  CodeRange prepare(Thread& thread);
  std::uintptr_t obtain(Arena& arena, const CodeRange& code, std::uintptr_t pc, Entry entry);
  Arena& arena_for(std::uintptr_t pc);
  Arena& with_room(Arena& arena);
  void cut_all_paths();

  std::array<Arena, 4> arenas_{};
  std::uint32_t arena_count_ = 0;
  std::uintptr_t last_refused_ = 0;  // The gigabyte near which no arena could be put.
  Entries entries_;
  CodeRanges ranges_;
  State state_ = State::open;
  std::uint64_t flushes_ = 0;

  alignas(64) std::uint32_t lock_ = 0;
  const Thread* holder_ = nullptr;
};

inline constinit CodeCache code_cache;

}  // namespace cairn::guest::clock
