#include "guest/recorder/release.h"

#include "guest/recorder/shadow.h"
#include "guest/recorder/state.h"
#include "guest/recorder/thread.h"

namespace cairn::guest {

bool holds_recorder_memory() {
  // The child of a fork that has not started yet has its parent's ledger.
  return this_process.status != Status::unstarted && own_ledger.has_tables();
}

void release_recorder_memory() {
  // The child of a vfork has limits of its own, but its parent's memory.
  const long pid = sys(SYS_getpid);
  if (!holds_recorder_memory() || (pid > 0 && pid != own_ledger.header().pid)) return;
  stop_recording(ledger::Trouble::no_memory);
  // A signal handler may have interrupted an event, which will go on.
  if (activity == Activity::in_recorder || !wait_for_events_to_end()) return;

  const Doing doing(Activity::in_recorder);
  const Locked books_locked(books.mutex);
  const Locked tables_locked(tables_mutex);
  shadow.release();
  code_map.release();
  EventLog::release_all();
  release_path_caches();
  own_ledger.close_tables();
}

}  // namespace cairn::guest
