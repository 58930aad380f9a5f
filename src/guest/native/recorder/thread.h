#pragma once

#include <pthread.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "guest/native/recorder/block_sampler.h"
#include "guest/native/recorder/event_log.h"
#include "guest/native/recorder/fork.h"
#include "guest/native/recorder/site_finder.h"
#include "guest/native/recorder/state.h"

namespace cairn::guest {

// What the recorder keeps for a thread. It is too large for thread-local storage. It has no
// destructor, since a thread allocates after its last one: a new thread reuses that of a dead one.
struct Thread {
  std::uintptr_t newest_block = 0;
  std::uint32_t newest_site = 0;
  bool has_freed_since_newest = false;
  SampleCountdown countdown;
  std::uint64_t newest_random = 0;  // Tells whether a sampled block is still the newest.
  // Set during a logged event, and for good if the event was cancelled or jumped out of.
  bool is_busy = false;
  EventLog log;
  SiteFinder sites;
  EventsDuringFork during_fork;

  // The kernel's; 0 once the thread is known to be dead. Whoever replaces it owns this Thread.
  long id = 0;
  pthread_t handle = 0;
  const Activity* activity = nullptr;  // In its thread-local storage.
  Thread* next = nullptr;
};

// Every Thread of the process. Threads use it at once, and none waits.
class ThreadTable {
 public:
  // Gives the calling thread a Thread, unless it has one that is not busy. It stops recording if
  // there is no memory, and does nothing if this thread has left too many busy.
  void attach();
  const Thread* first() const { return ledger::load(first_); }
  // What that thread allocates from now on counts under its new name.
  void note_renamed(pthread_t handle);

  // Once recording has stopped. False if some other thread stays in the recorder for too long.
  bool wait_for_events_to_end() const;
  void release_path_caches();
  // Unmaps every Thread. The threads must have forgotten theirs.
  void release();
  // In the child of a fork, which has one thread and a new ledger.
  void keep_only_this_thread();

 private:
  // Threads share mappings, since the kernel limits their number. This is the first page of one.
  struct Slab {
    std::size_t taken;
    std::size_t capacity;
    Slab* older;
  };

  Thread* take_over_idle(long id);
  void mark_dead();
  Thread* add(long id);
  static std::size_t bytes_per_thread();
  void* take_memory();

  Thread* first_ = nullptr;
  std::size_t count_ = 0;
  std::size_t count_at_next_check_ = 0;
  Slab* slab_ = nullptr;
};

}  // namespace cairn::guest
