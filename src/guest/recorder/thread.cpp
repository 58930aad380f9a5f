#include "guest/recorder/thread.h"

#include <algorithm>
#include <new>
#include <span>

#include "guest/base/own_memory.h"
#include "guest/recorder/state.h"

namespace cairn::guest {
namespace {

// Guarded by the tables' mutex.
constinit Thread* all_threads = nullptr;
constinit std::size_t thread_count = 0;
constinit std::size_t next_census = 16;
constinit std::span<char> spare_thread_memory;

Thread* find_dead_thread() {
  Thread* dead = nullptr;
  for (Thread* thread = all_threads; thread != nullptr; thread = thread->next) {
    // glibc reuses stacks, and with them thread-local storage, so its last user is gone.
    if (thread->activity == &activity) return thread;
    if (thread->id == 0) dead = thread;
  }
  return dead;
}

// Asks the kernel about every thread, but only when their number has doubled.
void take_census() {
  const long process = sys(SYS_getpid);
  std::size_t alive = 0;
  for (Thread* thread = all_threads; thread != nullptr; thread = thread->next) {
    if (sys(SYS_tgkill, process, thread->id, 0) == -ESRCH) {
      thread->id = 0;
      thread->sites.shrink();
    } else {
      ++alive;
    }
  }
  next_census = std::max(thread_count, 2 * alive);
}

Thread* new_thread() {
  const std::uint32_t depth = launcher.settings().depth;
  const std::size_t bytes = whole_pages(sizeof(Thread) + SiteFinder::workspace_bytes(depth));
  // Threads share mappings, since the kernel limits their number.
  if (spare_thread_memory.empty()) {
    const std::size_t mapped = bytes * std::clamp<std::size_t>(thread_count, 1, 256);
    char* const memory = map_private<char>(mapped);
    if (memory == nullptr) return nullptr;
    spare_thread_memory = {memory, mapped};
  }
  auto* thread = new (spare_thread_memory.data()) Thread{.next = all_threads};
  spare_thread_memory = spare_thread_memory.subspan(bytes);
  thread->sites.start(depth, thread + 1);
  ++thread_count;
  ledger::publish(all_threads, thread);
  return thread;
}

}  // namespace

bool attach_thread() {
  const Locked locked(tables_mutex);
  Thread* thread = find_dead_thread();
  if (thread == nullptr && thread_count >= next_census) {
    take_census();
    thread = find_dead_thread();
  }
  if (thread == nullptr) thread = new_thread();
  if (thread == nullptr) return false;
  thread->id = sys(SYS_gettid);
  thread->activity = &activity;
  thread->newest_block = 0;
  this_thread = thread;
  return true;
}

bool wait_for_events_to_end() {
  constexpr int kPatienceMilliseconds = 2000;
  if (is_single_threaded()) return true;
  barrier_on_all_threads();
  int waits = 0;
  for (const Thread* thread = ledger::load(all_threads); thread != nullptr; thread = thread->next) {
    // The kernel reads the word, since a thread that has ended may have had its storage unmapped.
    const auto* const word = reinterpret_cast<const std::uint32_t*>(ledger::load(thread->activity));
    while (word != nullptr) {
      const long waited = futex_wait(*word, static_cast<std::uint32_t>(Activity::in_recorder), 1);
      if (waited == -EAGAIN || waited == -EFAULT) break;
      if (++waits == kPatienceMilliseconds) return false;
    }
  }
  return true;
}

void release_path_caches() {
  for (Thread* thread = all_threads; thread != nullptr; thread = thread->next) {
    thread->sites.shrink();
  }
}

void keep_only_this_thread() {
  all_threads = this_thread;
  thread_count = 0;
  spare_thread_memory = {};
  if (this_thread == nullptr) return;
  thread_count = 1;
  this_thread->next = nullptr;
  this_thread->id = sys(SYS_gettid);
  this_thread->log = {};
  this_thread->sites.forget();
  this_thread->newest_block = 0;
}

}  // namespace cairn::guest
