#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "guest/native/recorder/event_log.h"
#include "guest/native/recorder/site_finder.h"
#include "guest/native/recorder/state.h"

namespace cairn::guest {

// What the recorder keeps for a thread. It is too large for thread-local storage. It has no
// destructor, since a thread allocates after its last one: a new thread reuses that of a dead one.
struct Thread {
  std::uintptr_t newest_block = 0;
  std::uint32_t newest_site = 0;
  std::uint64_t newest_random = 0;  // Tells whether a sampled block is still the newest.
  EventLog log;
  SiteFinder sites;

  long id = 0;                         // The kernel's; 0 once the thread is known to be dead.
  const Activity* activity = nullptr;  // In its thread-local storage.
  Thread* next = nullptr;
};

// Every Thread of the process, under the recorder's tables_mutex.
class ThreadTable {
 public:
  // Gives the calling thread a Thread unless it has one. Stops recording if there is no memory.
  void attach();

  // Once recording has stopped. False if some other thread stays in the recorder for too long.
  bool wait_for_events_to_end() const;
  void release_path_caches();
  // In the child of a fork, which has one thread and a new ledger.
  void keep_only_this_thread();

 private:
  Thread* find_dead();
  void mark_dead();
  Thread* add();

  Thread* first_ = nullptr;
  std::size_t count_ = 0;
  std::size_t count_at_next_check_ = 0;
  std::span<char> spare_memory_;
};

}  // namespace cairn::guest
