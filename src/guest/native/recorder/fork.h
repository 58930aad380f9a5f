#pragma once

#include <cstdint>
#include <span>

#include "guest/base/mutex.h"
#include "guest/native/recorder/event_log.h"
#include "guest/session/ledger_file.h"

namespace cairn::guest {

// The events that one thread logged while another was forking. Unlike the logs they are in private
// memory, so the child has exactly those that came before the instant of the fork.
class EventsDuringFork {
 public:
  struct Entry {
    EventLog::Position end;  // Of the log, once it had the event.
    ledger::Event event;     // With the number of its site.
  };

  // False if there is no memory.
  bool add(std::uint64_t fork, const Entry& entry);
  // When no fork is under way.
  void release_if_large();
  void release();
  std::span<const Entry> during(std::uint64_t fork) const {
    return {entries_, fork == fork_ ? count_ : 0};
  }

 private:
  Entry* entries_ = nullptr;
  std::size_t count_ = 0;
  std::size_t capacity_ = 0;
  std::uint64_t fork_ = 0;
};

struct Thread;

// Gives the child of a fork a ledger that starts with what its parent holds.
//
// The child inherits the shadow as it is at the instant of the fork, and the sites' counts from
// just before. Other threads run on meanwhile, and the child makes up for their events.
class ForkHandover {
 public:
  // Call it before any other handlers are registered, so that these run nearest to the fork itself.
  // False if libc has no memory for them.
  [[nodiscard]] bool register_handlers();
  int register_programs_handlers(void (*before)(), void (*parent)(), void (*child)(),
                                 void* owner) const {
    return register_atfork_(before, parent, child, owner);
  }

  // Call these once an event is published, and before the program can act on it.
  bool is_under_way() const { return ledger::load(fork_under_way_) != 0; }
  void note_event(Thread& thread, ledger::Event event);

  // In the child: swaps its parent's ledger for the one that was made for it. False if there is
  // none, or the child's tables are not `whole`; no ledger is open then.
  bool adopt_ledger(bool are_tables_whole);
  // Once that has started: tells the journal what its parent's does not have.
  void finish_adoption();
  // Last of all, in both processes.
  void stop_logging_if_alone();

  // For when no fork is under way, or in a child that is not recorded.
  void release();

 private:
  void before_fork();
  void after_fork_in_parent();
  void make_child_ledger();
  bool note_counted_events();
  bool was_counted(const EventLog::Position& end) const;
  template <class Visit>
  void for_each_uncounted_event(const Visit& visit) const;

  alignas(64) std::uint64_t fork_under_way_ = 0;  // Its number, if other threads may be running.

  alignas(64) Mutex mutex_;  // Held from before a fork until after it.
  std::uint64_t forks_ = 0;
  bool has_lost_events_ = false;
  // The child's counts have the events up to this batch, but of a log that was still in use, only
  // those up to a position.
  std::uint64_t counted_batch_ = 0;
  EventLog::Position* counted_by_log_ = nullptr;
  LedgerFile child_ledger_;
  char* glibcs_flag_ = nullptr;  // While the only thread logs its events.
  int (*register_atfork_)(void (*)(), void (*)(), void (*)(), void*) = nullptr;
};

}  // namespace cairn::guest
