#include "guest/native/recorder/fork.h"

#include <sys/mman.h>

#include "guest/base/loaded_object.h"
#include "guest/native/pages/pages.h"
#include "guest/native/recorder/recorder.h"

namespace cairn::guest {
namespace {

template <class Row>
bool copy_table(ledger::Table table, LedgerFile& child) {
  return child.append<Row>(table, recorder.file.all_rows<const Row>(table));
}

// The child starts with what the parent holds, and with nothing allocated yet.
bool copy_sites(LedgerFile& child) {
  const std::span sites = recorder.file.all_rows<const ledger::Site>(ledger::kSites);
  if (!child.reserve<ledger::Site>(ledger::kSites, sites.size())) return false;
  auto* copy = child.rows<ledger::Site>(ledger::kSites);
  for (const ledger::Site& site : sites) (copy++)->freed = ledger::Count{} - site.live();
  child.header().rows[ledger::kSites] = static_cast<std::uint32_t>(sites.size());
  return true;
}

// The child's own blocks get other sites than those that it inherited, since only its own can be
// its leaks. A site that holds nothing is reused, so that a chain of forks does not add many.
void set_inherited_sites_apart(LedgerFile& child) {
  auto* const nodes = child.rows<ledger::Node>(ledger::kNodes);
  const auto* const keys = child.rows<ledger::SiteKey>(ledger::kSiteKeys);
  const std::span sites = child.all_rows<const ledger::Site>(ledger::kSites);
  for (std::uint32_t site = 1; site < sites.size(); ++site) nodes[keys[site].node].site = 0;
  for (std::uint32_t site = 1; site < sites.size(); ++site) {
    std::uint32_t& own_site = nodes[keys[site].node].site;
    if (own_site == 0 && sites[site].live().blocks == 0) {
      own_site = site;
    } else {
      ++child.header().inherited_sites;
    }
  }
}

}  // namespace

bool ForkHandover::register_handlers() {
  // Where the kernel cannot wipe the state's page on fork, as in gVisor, the child's fork handler
  // does.
  const bool is_wiped = sys(SYS_madvise, &this_process, sizeof this_process, MADV_WIPEONFORK) == 0;
  void (*const wipe_and_start)() = [] {
    this_process = {};
    ensure_started();
  };
  find_next(register_atfork_, "__register_atfork");
  return register_atfork_([] { recorder.fork.before_fork(); },
                          [] { recorder.fork.after_fork_in_parent(); },
                          is_wiped ? ensure_started : wipe_and_start, nullptr) == 0;
}

void ForkHandover::before_fork() {
  ensure_started();
  if (this_process.status != Status::recording || !recorder.settings().follow_forks ||
      this_thread.activity == Activity::in_recorder) {
    return;
  }
  const ScopedActivity scope(Activity::in_recorder);
  mutex_.lock();
  this_thread.is_forking = true;
  if (recorder.settings().pages) return fork_pages([] { recorder.fork.make_child_ledger(); });
  was_gate_forced_ = false;
  if (!is_single_threaded()) {
    ledger::publish(is_gate_closed_, 1);
    // Threads use no fence between publishing an event and testing the gate, so force one on them
    // all.
    barrier_on_all_threads();
  }
  make_child_ledger();
}

void ForkHandover::make_child_ledger() {
  using namespace ledger;
  LedgerFile& copy = child_ledger_;
  if (copy.create(recorder.session) != StopReason::none) return;
  const Locked events_locked(recorder.events.mutex);
  const Locked tables_locked(recorder.tables_mutex);
  if (!recorder.file.has_tables()) return copy.close();
  recorder.logs.merge_all();
  if (!copy_table<char>(kText, copy) || !copy_table<Module>(kModules, copy) ||
      !copy_table<Frame>(kFrames, copy) || !copy_table<SourceFrame>(kSourceFrames, copy) ||
      !copy_table<Node>(kNodes, copy) || !copy_table<SiteKey>(kSiteKeys, copy) ||
      !copy_sites(copy)) {
    return copy.close();
  }
  set_inherited_sites_apart(copy);

  const Header& parent = recorder.file.header();
  Header& child = copy.header();
  child.kind = parent.kind;
  child.allocator = parent.allocator;
  child.forked_from = recorder.file.number();
  child.parent_pid = parent.pid;
  child.command = parent.command;
  child.working_directory = parent.working_directory;
  child.gaps = parent.gaps;
  child.now = {parent.now.bytes, parent.now.overhead_bytes};
  recorder.events.note_fork(copy.number());
  copy.announce(recorder.session);
}

void ForkHandover::after_fork_in_parent() {
  if (!std::exchange(this_thread.is_forking, false)) return;
  child_ledger_.close();
  if (recorder.settings().pages) resume_pages_in_parent();
  open_gate();
  mutex_.unlock();
}

bool ForkHandover::adopt_ledger() {
  // Another thread's fork, or one that ran no handlers, may have copied a half-made ledger.
  const bool is_usable =
      std::exchange(this_thread.is_forking, false) && child_ledger_.is_open() && !was_gate_forced_;
  if (is_usable) std::swap(recorder.file, child_ledger_);
  child_ledger_.close();
  mutex_ = {};
  is_gate_closed_ = 0;
  was_gate_forced_ = false;
  return is_usable;
}

void ForkHandover::open_gate() {
  if (ledger::load(is_gate_closed_) == 0) return;
  ledger::publish(is_gate_closed_, 0);
  futex_wake(is_gate_closed_);
}

void ForkHandover::wait_at_gate() {
  // fork takes libc's locks after the handlers, and a waiting thread may hold one of those. So the
  // wait has a limit, after which the child goes without its parent's blocks.
  constexpr long kTimeoutMilliseconds = 1000;
  while (ledger::load(is_gate_closed_) != 0) {
    const long waited =
        this_thread.is_forking ? -EDEADLK : futex_wait(is_gate_closed_, 1, kTimeoutMilliseconds);
    if (waited != 0 && waited != -EAGAIN && waited != -EINTR) {
      was_gate_forced_ = true;
      open_gate();
    }
  }
}

// pthread_atfork is a stub that calls this.
extern "C" [[gnu::visibility("default")]] int __register_atfork(void (*before)(), void (*parent)(),
                                                                void (*child)(), void* owner) {
  ensure_started();
  return recorder.fork.register_programs_handlers(before, parent, child, owner);
}

}  // namespace cairn::guest
