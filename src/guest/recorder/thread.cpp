#include "guest/recorder/thread.h"

#include <new>

#include "guest/recorder/state.h"

namespace cairn::guest {
namespace {

// Guarded by the tables' mutex.
constinit Thread* all_threads = nullptr;
constinit std::size_t thread_count = 0;
constinit std::size_t next_census = 16;

Thread* find_dead_thread() {
  Thread* dead = nullptr;
  for (Thread* thread = all_threads; thread != nullptr; thread = thread->next) {
    // glibc reuses stacks, and with them thread-local storage, so its last user is gone.
    if (thread->local_storage == &this_thread) return thread;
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
  char* memory = map_private<char>(sizeof(Thread) + SiteFinder::workspace_bytes(depth));
  if (memory == nullptr) return nullptr;
  auto* thread = new (memory) Thread{.next = all_threads};
  thread->sites.start(depth, thread + 1);
  ++thread_count;
  return all_threads = thread;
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
  thread->local_storage = &this_thread;
  thread->newest_block = 0;
  this_thread = thread;
  return true;
}

void keep_only_this_thread() {
  all_threads = this_thread;
  thread_count = 0;
  if (this_thread == nullptr) return;
  thread_count = 1;
  this_thread->next = nullptr;
  this_thread->id = sys(SYS_gettid);
  this_thread->log = {};
  this_thread->sites.forget();
  this_thread->newest_block = 0;
}

}  // namespace cairn::guest
