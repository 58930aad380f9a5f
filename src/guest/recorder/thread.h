#pragma once

#include <cstdint>

#include "guest/recorder/event_log.h"
#include "guest/recorder/site_finder.h"
#include "guest/recorder/state.h"

namespace cairn::guest {

// What the recorder keeps for a thread. It lives outside thread-local storage, which comes out of
// the thread's stack. There is no destructor, since a thread allocates after its last one: a new
// thread takes over from one that it finds dead.
struct Thread {
  std::uintptr_t newest_block = 0;
  std::uint32_t newest_site = 0;
  EventLog log;
  SiteFinder sites;

  long id = 0;                         // The kernel's; 0 once it is known to be dead.
  const Activity* activity = nullptr;  // In its thread-local storage.
  Thread* next = nullptr;
};

// Sets `this_thread`. False if there is no memory.
bool attach_thread();

// Once recording has stopped. False if some other thread stays in the recorder for too long.
bool wait_for_events_to_end();
// The caller holds the tables' mutex.
void release_path_caches();

// In the child of a fork, which has one thread and a new ledger.
void keep_only_this_thread();

}  // namespace cairn::guest
