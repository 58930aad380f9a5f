#include "guest/native/recorder/thread.h"

#include <algorithm>
#include <new>

#include "guest/base/own_memory.h"
#include "guest/native/recorder/recorder.h"

namespace cairn::guest {
namespace {

constexpr long kBeingCleared = -1;

// The thread that had it may have ended at any instruction.
void clean_up_if_abandoned(Thread& thread) {
  if (!std::exchange(thread.is_busy, false)) return;
  thread.log.drop_unpublished();
  thread.during_fork = {};  // Its mapping may be half replaced, so it is left alone.
  thread.sites = {};
  std::fill_n(reinterpret_cast<char*>(&thread + 1), PathCache::first_bytes(), 0);
  thread.sites.start(recorder.settings().depth, &thread + 1);
}

}  // namespace

void ThreadTable::attach() {
  constexpr std::size_t kFewThreads = 16;
  constexpr std::ptrdiff_t kMostLeftBusy = 1000;
  if (this_thread.attached != nullptr && !this_thread.attached->is_busy) return;
  const HeldSignals held(!is_single_threaded());
  const long id = sys(SYS_gettid);
  Thread* thread = take_over_idle(id);
  if (thread == nullptr &&
      ledger::load(count_) >= std::max(kFewThreads, ledger::load(count_at_next_check_))) {
    mark_dead();
    thread = take_over_idle(id);
  }
  if (thread == nullptr) {
    std::ptrdiff_t left_busy = 0;
    for (const Thread* each = first(); each != nullptr; each = each->next) {
      left_busy += ledger::load(each->id) == id ? 1 : 0;
    }
    if (this_thread.attached != nullptr && left_busy >= kMostLeftBusy) return;
    thread = add(id);
  }
  if (thread == nullptr) return stop_recording(ledger::StopReason::no_memory);
  ledger::publish(thread->activity, &this_thread.activity);
  ledger::publish(thread->handle, ::pthread_self());
  thread->sites.check_name_again();
  thread->newest_block = 0;
  recorder.sampler.seed_this_thread();
  this_thread.attached = thread;
}

void ThreadTable::note_renamed(pthread_t handle) {
  for (Thread* thread = ledger::load(first_); thread != nullptr; thread = thread->next) {
    if (ledger::load(thread->handle) == handle) thread->sites.check_name_again();
  }
}

Thread* ThreadTable::take_over_idle(long id) {
  const bool is_new = this_thread.attached == nullptr;
  for (const bool wants_own : {true, false}) {
    for (Thread* thread = ledger::load(first_); thread != nullptr; thread = thread->next) {
      long owner = ledger::load(thread->id);
      // glibc reuses stacks, and with them thread-local storage. A Thread that still points to this
      // storage belongs to a thread that has ended, or to an event of this one's.
      const bool is_own = owner != kBeingCleared && owner != 0 &&
                          ledger::load(thread->activity) == &this_thread.activity &&
                          (is_new || owner != id || !thread->is_busy);
      if ((wants_own ? is_own : owner == 0) && ledger::replace(thread->id, owner, id)) {
        clean_up_if_abandoned(*thread);
        return thread;
      }
    }
  }
  return nullptr;
}

// Asks the kernel about every thread. That is slow, so it waits until their number has doubled.
void ThreadTable::mark_dead() {
  const long process = sys(SYS_getpid);
  std::size_t alive = 0;
  for (Thread* thread = ledger::load(first_); thread != nullptr; thread = thread->next) {
    long id = ledger::load(thread->id);
    if (id > 0 && sys(SYS_tgkill, process, id, 0) == -ESRCH &&
        ledger::replace(thread->id, id, kBeingCleared)) {
      ledger::publish(thread->activity, nullptr);
      clean_up_if_abandoned(*thread);
      thread->sites.shrink();
      ledger::publish(thread->id, 0);
    } else if (id != 0) {
      ++alive;
    }
  }
  ledger::publish(count_at_next_check_, std::max(ledger::load(count_), 2 * alive));
}

Thread* ThreadTable::add(long id) {
  void* const memory = take_memory();
  if (memory == nullptr) return nullptr;
  auto* thread = new (memory) Thread{.id = id, .next = ledger::load(first_)};
  thread->sites.start(recorder.settings().depth, thread + 1);
  // Threads that do the same work should not pick the same blocks.
  thread->countdown.random = ledger::increment(count_) * 0x9e3779b97f4a7c15;
  while (!ledger::replace(first_, thread->next, thread)) {
  }
  return thread;
}

std::size_t ThreadTable::bytes_per_thread() {
  return whole_pages(sizeof(Thread) + SiteFinder::workspace_bytes(recorder.settings().depth));
}

void* ThreadTable::take_memory() {
  const std::size_t bytes = bytes_per_thread();
  Slab* slab = ledger::load(slab_);
  std::size_t index = slab == nullptr ? 0 : ledger::increment(slab->taken);
  if (slab == nullptr || index >= slab->capacity) {
    const std::size_t capacity = std::clamp<std::size_t>(ledger::load(count_), 1, 256);
    void* const memory = map_private<char>(cpu::kSmallestPage + capacity * bytes);
    if (memory == nullptr) return nullptr;
    slab = new (memory) Slab{1, capacity, ledger::load(slab_)};
    index = 0;
    while (!ledger::replace(slab_, slab->older, slab)) {
    }
  }
  return reinterpret_cast<char*>(slab) + cpu::kSmallestPage + index * bytes;
}

bool ThreadTable::wait_for_events_to_end() const {
  constexpr int kTimeoutMilliseconds = 2000;
  if (is_single_threaded()) return true;
  barrier_on_all_threads();
  int waits = 0;
  for (const Thread* thread = ledger::load(first_); thread != nullptr; thread = thread->next) {
    // The kernel reads the word, since a thread that has ended may have had its storage unmapped.
    const auto* const word = reinterpret_cast<const std::uint32_t*>(ledger::load(thread->activity));
    while (word != nullptr) {
      const long waited = futex_wait(*word, static_cast<std::uint32_t>(Activity::in_recorder), 1);
      if (waited == -EAGAIN || waited == -EFAULT) break;
      if (++waits == kTimeoutMilliseconds) return false;
    }
  }
  barrier_on_all_threads();  // A thread leaves the recorder without a fence of its own.
  return true;
}

void ThreadTable::release_path_caches() {
  for (Thread* thread = first_; thread != nullptr; thread = thread->next) thread->sites.shrink();
}

void ThreadTable::release() {
  release_path_caches();
  for (Thread* thread = first_; thread != nullptr; thread = thread->next) {
    thread->during_fork.release();
  }
  while (Slab* const slab = slab_) {
    slab_ = slab->older;
    unmap(reinterpret_cast<char*>(slab), cpu::kSmallestPage + slab->capacity * bytes_per_thread());
  }
  *this = {};
}

void ThreadTable::keep_only_this_thread() {
  count_ = count_at_next_check_ = 0;
  first_ = this_thread.attached;
  if (first_ == nullptr) return;
  count_ = 1;
  first_->next = nullptr;
  first_->id = sys(SYS_gettid);
  first_->log = {};
  first_->sites.shrink();
  first_->sites.forget();
  first_->sites.forget_name();
  first_->newest_block = 0;
  first_->countdown = {};
}

}  // namespace cairn::guest
