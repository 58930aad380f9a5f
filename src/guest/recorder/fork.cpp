#include "guest/recorder/fork.h"

#include "guest/base/loaded_object.h"
#include "guest/recorder/pages/pages.h"
#include "guest/recorder/shadow.h"
#include "guest/recorder/state.h"
#include "guest/recorder/thread.h"

namespace cairn::guest {
namespace {

using ForkHandler = void();
using RegisterAtfork = int(ForkHandler*, ForkHandler*, ForkHandler*, void*);
constinit RegisterAtfork* next_register_atfork = nullptr;

constinit Mutex fork_mutex;
constinit LedgerFile child_ledger;
constinit thread_local bool is_forking = false;

template <class Row>
bool copy_table(ledger::Table table) {
  return child_ledger.append(
      table, std::span<const Row>(own_ledger.rows<Row>(table), own_ledger.count(table)));
}

// The child starts with what the parent holds, and with nothing allocated yet.
bool copy_sites() {
  const std::uint32_t count = own_ledger.count(ledger::kSites);
  if (!child_ledger.reserve<ledger::Site>(ledger::kSites, count)) return false;
  for (std::uint32_t site = 0; site < count; ++site) {
    child_ledger.rows<ledger::Site>(ledger::kSites)[site].freed =
        ledger::Count{} - own_ledger.rows<ledger::Site>(ledger::kSites)[site].live();
  }
  child_ledger.header().rows[ledger::kSites] = count;
  return true;
}

// The child's own blocks get other sites than those that it inherited, since only its own can be
// its leaks. A site that holds nothing is used again, so that a chain of forks does not pile them
// up.
void set_inherited_sites_apart() {
  auto* const nodes = child_ledger.rows<ledger::Node>(ledger::kNodes);
  const auto* const site_nodes = child_ledger.rows<std::uint32_t>(ledger::kSiteNodes);
  const auto* const sites = child_ledger.rows<ledger::Site>(ledger::kSites);
  const std::uint32_t count = child_ledger.count(ledger::kSites);
  for (std::uint32_t site = 1; site < count; ++site) nodes[site_nodes[site]].site = 0;
  for (std::uint32_t site = 1; site < count; ++site) {
    std::uint32_t& own_site = nodes[site_nodes[site]].site;
    if (own_site == 0 && sites[site].live().blocks == 0) {
      own_site = site;
    } else {
      ++child_ledger.header().inherited_sites;
    }
  }
}

void make_child_ledger() {
  if (child_ledger.create() != ledger::Trouble::none) return;
  const Locked books_locked(books.mutex);
  const Locked tables_locked(tables_mutex);
  if (!own_ledger.has_tables()) return child_ledger.close();
  EventLog::merge_all();
  if (!copy_table<char>(ledger::kText) || !copy_table<ledger::Module>(ledger::kModules) ||
      !copy_table<ledger::Frame>(ledger::kFrames) || !copy_table<ledger::Node>(ledger::kNodes) ||
      !copy_table<std::uint32_t>(ledger::kSiteNodes) || !copy_sites()) {
    child_ledger.close();
    return;
  }
  set_inherited_sites_apart();
  const ledger::Header& parent = own_ledger.header();
  ledger::Header& child = child_ledger.header();
  child.forked_from = own_ledger.number();
  child.parent_pid = parent.pid;
  child.command = parent.command;
  child.working_directory = parent.working_directory;
  child.allocator = parent.allocator;
  child.gaps = parent.gaps;
  child.now = {parent.now.bytes, parent.now.overhead_bytes};
  if (books.journal().is_on()) {
    books.journal().write(ledger::Event::fork, 0, child_ledger.number(), 0);
  }
  child_ledger.announce();
}

void before_fork() {
  ensure_started();
  if (this_process.status != Status::recording || !launcher.settings().follow_forks ||
      activity == Activity::in_recorder) {
    return;
  }
  const Doing doing(Activity::in_recorder);
  fork_mutex.lock();
  is_forking = true;
  if (launcher.settings().pages) return fork_pages(make_child_ledger);
  fork_gate.close();
  make_child_ledger();
}

void after_fork_in_parent() {
  if (!is_forking) return;
  is_forking = false;
  child_ledger.close();
  if (launcher.settings().pages) resume_pages_in_parent();
  fork_gate.open();
  fork_mutex.unlock();
}

}  // namespace

void ForkGate::close() {
  was_forced_ = false;
  if (is_single_threaded()) return;
  ledger::publish(is_closed_, 1);
  // Threads use no fence between publishing an event and passing the gate; this stands in for it.
  barrier_on_all_threads();
}

void ForkGate::open() {
  if (ledger::load(is_closed_) == 0) return;
  ledger::publish(is_closed_, 0);
  futex_wake(is_closed_);
}

void ForkGate::wait() {
  // fork takes locks of libc's after the handlers, and a waiting thread may hold one of those.
  constexpr long kPatienceMilliseconds = 1000;
  while (ledger::load(is_closed_) != 0) {
    const long waited = is_forking ? -EDEADLK : futex_wait(is_closed_, 1, kPatienceMilliseconds);
    if (waited != 0 && waited != -EAGAIN && waited != -EINTR) {
      was_forced_ = true;
      open();
    }
  }
}

bool register_fork_handlers() {
  // Where the kernel cannot wipe the page, as in gVisor, only the child's handler can.
  const bool is_wiped = sys(SYS_madvise, &this_process, sizeof this_process, MADV_WIPEONFORK) == 0;
  ForkHandler* const wipe_and_start = [] {
    this_process = {};
    ensure_started();
  };
  find_next(next_register_atfork, "__register_atfork");
  return next_register_atfork(before_fork, after_fork_in_parent,
                              is_wiped ? ensure_started : wipe_and_start, nullptr) == 0;
}

bool is_in_fork() { return is_forking; }

bool adopt_inherited_ledger() {
  // Another thread's fork, or one that ran no handlers, may have copied a ledger in the making.
  const bool is_usable = is_forking && child_ledger.is_open() && !fork_gate.was_forced();
  if (is_usable) {
    own_ledger = child_ledger;
    child_ledger = {};
  } else {
    child_ledger.close();
  }
  is_forking = false;
  fork_mutex = {};
  fork_gate = {};
  return is_usable;
}

}  // namespace cairn::guest

// pthread_atfork is a stub that calls this.
extern "C" [[gnu::visibility("default")]] int __register_atfork(void (*before)(), void (*parent)(),
                                                                void (*child)(), void* owner) {
  cairn::guest::ensure_started();
  return cairn::guest::next_register_atfork(before, parent, child, owner);
}
