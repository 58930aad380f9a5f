#include "guest/clock/code_cache.h"

#include <sys/resource.h>

#include <algorithm>
#include <bit>

#include "guest/base/system.h"
#include "guest/clock/kept_vectors.h"
#include "guest/clock/translator.h"

namespace cairn::guest::clock {
namespace {

enum LockWord : std::uint32_t { kFree, kHeld, kAwaited };

void enter_cache_at(Thread& thread, std::uintptr_t translation) {
  thread.next = translation;
  ledger::publish(thread.may_be_in_cache, 1);
}

}  // namespace

// Not the recorder's Mutex, which does nothing until libc knows of a second thread.
CodeCache::Lock::Lock(Thread& thread) {
  thread.leave_cache();
  const std::atomic_ref word(code_cache.lock_);
  if (std::uint32_t expected = kFree; !word.compare_exchange_strong(expected, kHeld)) {
    while (word.exchange(kAwaited) != kFree) {
      sys(SYS_futex, &code_cache.lock_, FUTEX_WAIT_PRIVATE, kAwaited, 0);
    }
  }
  code_cache.holder_ = &thread;
}

CodeCache::Lock::~Lock() { code_cache.take_lock_from(*code_cache.holder_); }

void CodeCache::take_lock_from(const Thread& thread) {
  if (ledger::load(holder_) != &thread) return;
  holder_ = nullptr;
  if (std::atomic_ref(lock_).exchange(kFree) == kAwaited) {
    sys(SYS_futex, &lock_, FUTEX_WAKE_PRIVATE, 1);
  }
}

ledger::ClockStopReason CodeCache::start() {
  using ledger::ClockStopReason;
  if (!ranges_.start())
    return ranges_.has_memory() ? ClockStopReason::no_proc : ClockStopReason::no_memory;
  if (!entries_.start(Arena::kMostBytes / 64) ||
      !(arenas_[0].map(0, Arena::kMostBytes, recorder_link->recorder.begin) ||
        arenas_[0].map(0, Arena::kMostBytes, 0))) {
    return ClockStopReason::no_memory;
  }
  arena_count_ = 1;
  cut_all_paths();
  return ClockStopReason::none;
}

const Exit& CodeCache::exit_of(const Thread& thread) const {
  return arenas_[Arena::number_in(thread.exit)].exit_numbered(thread.exit);
}

const Arena* CodeCache::arena_at(std::uintptr_t address) const {
  for (const Arena& arena : std::span(arenas_.data(), ledger::load(arena_count_))) {
    if (arena.contains(address)) return &arena;
  }
  return nullptr;
}

// Either a flush sees that this thread is in the cache, or the thread sees the flush.
bool CodeCache::may_look_without_lock(Thread& thread) {
  if (thread.may_be_in_cache == 0) std::atomic_ref(thread.may_be_in_cache).exchange(1);
  return std::atomic_ref(state_).load() == State::open;
}

// Empty if the thread is to go on natively. Where it cannot execute, the kernel then says so.
CodeRange CodeCache::prepare(Thread& thread) {
  thread.next = thread.registers[REG_RIP];
  return is_closed() ? CodeRange{} : ranges_.for_translating(thread.next);
}

void CodeCache::route(Thread& thread) {
  const std::uintptr_t pc = thread.registers[REG_RIP];
  if (may_look_without_lock(thread)) {
    if (const Entries::Row* body = entries_.find(pc, Entry::body)) {
      return enter_cache_at(thread, body->translation);
    }
  }
  const Lock lock(thread);
  if (!prepare(thread).contains(pc)) return;
  Arena& arena = with_room(arena_for(pc));
  enter_cache_at(thread, obtain(arena, prepare(thread), pc, Entry::body));
}

void CodeCache::route_and_link(Thread& thread, const Exit& exit, std::uintptr_t target) {
  const std::uintptr_t pc = thread.registers[REG_RIP];
  const Entry entry = exit.entry();
  const bool is_indirect = entry <= Entry::ret;
  if (is_indirect && may_look_without_lock(thread)) {
    const Entries::Row* const row = entries_.find(target, entry);
    const Entries::Row* const body = entries_.find(pc, Entry::body);
    if (row != nullptr && body != nullptr) {
      entries_.put_in_table(*row);
      return enter_cache_at(thread, body->translation);
    }
  }
  // The exit's record lasts only until the next flush, and no flush can finish before this thread
  // waits.
  const std::uint64_t flushes_before = ledger::load(flushes_);
  const Lock lock(thread);
  if (!prepare(thread).contains(pc)) return;
  Arena& arena = with_room(arena_for(pc));
  const CodeRange code = prepare(thread);
  const std::uintptr_t translation = obtain(arena, code, target, entry);
  enter_cache_at(thread, obtain(arena, code, pc, Entry::body));
  if (!is_indirect && flushes_ == flushes_before) {
    arenas_[Arena::number_in(thread.exit)].link(exit, translation);
  }
}

void CodeCache::route_to_changed_code(Thread& thread) {
  const std::uintptr_t pc = thread.registers[REG_RIP];
  const std::uint64_t flushes_before = ledger::load(flushes_);
  const Lock lock(thread);
  if (!prepare(thread).contains(pc)) return;
  Arena& arena = with_room(arenas_[Arena::number_in(thread.exit)]);
  const CodeRange code = prepare(thread);
  const std::uintptr_t body = obtain(arena, code, pc, Entry::body);
  if (flushes_ == flushes_before) {
    const KeptVectors kept;
    translate_again(arena, entries_, code, pc, body);
  }
  enter_cache_at(thread, body);
}

std::uintptr_t CodeCache::obtain(Arena& arena, const CodeRange& code, std::uintptr_t pc,
                                 Entry entry) {
  if (const Entries::Row* row = entries_.find(pc, entry)) return row->translation;
  const KeptVectors kept;
  translate(arena, entries_, code, pc, entry);
  return entries_.find(pc, entry)->translation;
}

// Any arena will do, but from a far one, each operand relative to %rip takes four instructions.
Arena& CodeCache::arena_for(std::uintptr_t pc) {
  for (Arena& arena : std::span(arenas_.data(), arena_count_)) {
    if (arena.is_near(pc)) return arena;
  }
  const std::uintptr_t gigabyte = (pc >> 30) + 1;
  if (arena_count_ == arenas_.size() || gigabyte == last_refused_) return arenas_[0];
  Arena& added = arenas_[arena_count_];
  if (!added.map(arena_count_, Arena::kMostBytes, pc)) {
    last_refused_ = gigabyte;
    return arenas_[0];
  }
  ledger::publish(arena_count_, arena_count_ + 1);
  return added;
}

Arena& CodeCache::with_room(Arena& arena) {
  if (!arena.has_room() || !entries_.has_room()) flush();
  return arena;
}

void CodeCache::cut_all_paths() {
  for (const Arena& arena : std::span(arenas_.data(), arena_count_)) arena.unlink_all();
  for (const Entry table : {Entry::indirect_jump, Entry::indirect_call, Entry::ret}) {
    entries_.fill_table(table, address_of(&arenas_[0].miss(table)));
  }
}

void CodeCache::flush() {
  if (is_closed()) return;
  std::atomic_ref(state_).store(State::flushing);
  // A thread that has just found an entry may yet put it in a table, so the paths are cut once
  // more after the last thread has left.
  for (bool is_empty = false; !is_empty;) {
    is_empty = true;
    for (Thread* thread = newest_thread; thread != nullptr; thread = thread->older) {
      is_empty &= std::atomic_ref(thread->may_be_in_cache).load() == 0;
    }
    cut_all_paths();
    if (!is_empty) sys(SYS_sched_yield);
  }
  for (Arena& arena : std::span(arenas_.data(), arena_count_)) arena.clear();
  entries_.clear();
  ranges_.forget_translations();
  ledger::publish(flushes_, flushes_ + 1);
  ledger::publish(state_, State::open);
}

void CodeCache::close() {
  std::atomic_ref(state_).store(State::closed);
  cut_all_paths();
}

}  // namespace cairn::guest::clock
