#include "guest/native/recorder/thread.h"

#include <new>

#include "guest/base/own_memory.h"
#include "guest/native/recorder/recorder.h"

namespace cairn::guest {

void ThreadTable::attach() {
  if (this_thread.attached != nullptr) return;
  constexpr std::size_t kFewThreads = 16;
  const Locked locked(recorder.tables_mutex);
  Thread* thread = find_dead();
  if (thread == nullptr && count_ >= std::max(kFewThreads, count_at_next_check_)) {
    mark_dead();
    thread = find_dead();
  }
  if (thread == nullptr) thread = add();
  if (thread == nullptr) return stop_recording(ledger::StopReason::no_memory);
  thread->id = sys(SYS_gettid);
  thread->activity = &this_thread.activity;
  thread->newest_block = 0;
  recorder.sampler.seed_this_thread();
  this_thread.attached = thread;
}

Thread* ThreadTable::find_dead() {
  Thread* dead = nullptr;
  for (Thread* thread = first_; thread != nullptr; thread = thread->next) {
    // glibc reuses stacks, and with them thread-local storage. A Thread that still points to this
    // storage belongs to a thread that has ended.
    if (thread->activity == &this_thread.activity) return thread;
    if (thread->id == 0) dead = thread;
  }
  return dead;
}

// Asks the kernel about every thread. That is slow, so it waits until their number has doubled.
void ThreadTable::mark_dead() {
  const long process = sys(SYS_getpid);
  std::size_t alive = 0;
  for (Thread* thread = first_; thread != nullptr; thread = thread->next) {
    if (sys(SYS_tgkill, process, thread->id, 0) == -ESRCH) {
      thread->id = 0;
      thread->sites.shrink();
    } else {
      ++alive;
    }
  }
  count_at_next_check_ = std::max(count_, 2 * alive);
}

Thread* ThreadTable::add() {
  const std::uint32_t depth = recorder.settings().depth;
  const std::size_t bytes = whole_pages(sizeof(Thread) + SiteFinder::workspace_bytes(depth));
  // Threads share mappings, since the kernel limits their number.
  if (spare_memory_.empty()) {
    const std::size_t mapped = bytes * std::clamp<std::size_t>(count_, 1, 256);
    char* const memory = map_private<char>(mapped);
    if (memory == nullptr) return nullptr;
    spare_memory_ = {memory, mapped};
  }
  auto* thread = new (spare_memory_.data()) Thread{.next = first_};
  spare_memory_ = spare_memory_.subspan(bytes);
  thread->sites.start(depth, thread + 1);
  ++count_;
  ledger::publish(first_, thread);
  return thread;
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
  return true;
}

void ThreadTable::release_path_caches() {
  for (Thread* thread = first_; thread != nullptr; thread = thread->next) thread->sites.shrink();
}

void ThreadTable::keep_only_this_thread() {
  *this = {};
  first_ = this_thread.attached;
  if (first_ == nullptr) return;
  count_ = 1;
  first_->next = nullptr;
  first_->id = sys(SYS_gettid);
  first_->log = {};
  first_->sites.forget();
  first_->newest_block = 0;
}

}  // namespace cairn::guest
