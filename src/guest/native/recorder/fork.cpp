#include "guest/native/recorder/fork.h"

#include <sys/mman.h>

#include "guest/base/loaded_object.h"
#include "guest/base/own_memory.h"
#include "guest/native/attach/attach.h"
#include "guest/native/pages/pages.h"
#include "guest/native/recorder/recorder.h"

namespace cairn::guest {
namespace {

constexpr std::size_t kFewEntries = 1024;

// The child finds its frames and stacks anew, as it needs them. But it gets the modules, whose
// paths come from /proc, which it may be about to lose.
bool copy_modules(LedgerFile& child) {
  using namespace ledger;
  for (const Module& module : recorder.file.all_rows<const Module>(kModules)) {
    Module copy = load(module.is_written) != 0 ? module : Module{.is_written = 1};
    copy.frames = 0;
    if (!child.append(kModules, copy)) return false;
  }
  return child.append(kText, recorder.file.all_rows<const char>(kText));
}

}  // namespace

void EventsDuringFork::release_if_large() {
  if (capacity_ > kFewEntries) release();
}

void EventsDuringFork::release() {
  ledger::publish(count_, 0);
  unmap(std::exchange(entries_, nullptr), std::exchange(capacity_, 0));
}

// The fork may fall at any instruction here, and the child must still find a whole list. So an
// entry is written before it is counted, and the old memory goes only once the new is in its place.
bool EventsDuringFork::add(std::uint64_t fork, const Entry& entry) {
  constexpr std::size_t kMostEntries = 1 << 22;
  if (fork != fork_) {
    ledger::publish(count_, 0);
    ledger::publish(fork_, fork);
  }
  if (count_ == capacity_) {
    const std::size_t capacity = std::max<std::size_t>(4 * capacity_, kFewEntries);
    Entry* const larger = capacity > kMostEntries ? nullptr : map_private<Entry>(capacity);
    if (larger == nullptr) return false;
    Entry* const old = entries_;
    std::copy_n(old, count_, larger);
    ledger::publish(entries_, larger);
    unmap(old, std::exchange(capacity_, capacity));
  }
  entries_[count_] = entry;
  ledger::publish(count_, count_ + 1);
  return true;
}

bool ForkHandover::register_handlers() {
  // gVisor refuses this advice, and qemu-user 7 ignores it. The child's handler then wipes the
  // page.
  static constinit bool is_wiped = false;
  is_wiped = sys(SYS_madvise, &this_process, sizeof this_process, MADV_WIPEONFORK) == 0;
  void (*const start)() = [] {
    if (!is_wiped || (this_process.status != Status::unstarted && recorder.file.is_open() &&
                      recorder.file.header().pid != sys(SYS_getpid))) {
      this_process = {};
    }
    ensure_started();
  };
  find_next(register_atfork_, "__register_atfork");
  return register_atfork_([] { recorder.fork.before_fork(); },
                          [] { recorder.fork.after_fork_in_parent(); }, start, nullptr) == 0;
}

void ForkHandover::before_fork() {
  ensure_started();
  stop_if_abandoned();
  if (this_process.status != Status::recording || !recorder.settings().follow_forks ||
      this_thread.activity == Activity::in_recorder) {
    return;
  }
  const ScopedActivity scope(Activity::in_recorder);
  // Another thread may have been stopped in the middle of its own fork. This child then starts
  // without its parent's blocks.
  constexpr int kTimeoutMilliseconds = 2000;
  if (!mutex_.lock_within(kTimeoutMilliseconds)) return;
  this_thread.is_forking = true;
  has_lost_events_ = false;
  ++forks_;
  if (recorder.settings().pages) return fork_pages([] { recorder.fork.make_child_ledger(); });
  if (is_attached && is_single_threaded()) {
    // Handlers that were registered earlier run after this one, and may use the heap. The child
    // makes up for that as it does for another thread's events.
    glibcs_flag_ = std::exchange(single_threaded_flag, &no_flag_of_glibcs);
    fork_under_way_ = forks_;
  } else if (!is_single_threaded()) {
    ledger::publish(fork_under_way_, forks_);
    // Threads use no fence between publishing an event and testing that, so force one on them all.
    barrier_on_all_threads();
  }
  make_child_ledger();
}

void ForkHandover::make_child_ledger() {
  LedgerFile& copy = child_ledger_;
  if (copy.create(recorder.session) != ledger::StopReason::none) return;
  const UninterruptedLock locked(recorder.events.mutex);
  if (!recorder.file.has_tables() || !note_counted_events() || !copy_modules(copy) ||
      !copy.add_empty_rows() || !recorder.inheritance.pass_on(copy)) {
    return copy.close();
  }
  const ledger::Header& parent = recorder.file.header();
  ledger::Header& child = copy.header();
  child.kind = parent.kind;
  child.allocator = parent.allocator;
  child.forked_from = recorder.file.number();
  child.parent_pid = parent.pid;
  child.command = parent.command;
  child.working_directory = parent.working_directory;
  child.gaps = parent.gaps;
  child.runtime = parent.runtime;
  child.now = {parent.now.bytes, parent.now.overhead_bytes};
  recorder.events.note_fork(copy.number());
  copy.announce(recorder.session);
}

// False if there is no memory.
bool ForkHandover::note_counted_events() {
  counted_batch_ = recorder.logs.count_all();
  if (!is_under_way()) return true;
  if (counted_by_log_ == nullptr)
    counted_by_log_ = map_private<EventLog::Position>(ledger::kMostLogs);
  if (counted_by_log_ == nullptr) return false;
  std::uint32_t number = 0;
  for (const ledger::Log& log : recorder.file.all_rows<const ledger::Log>(ledger::kLogs)) {
    const bool is_in_use = ledger::load(log.state) != ledger::Log::unused;
    counted_by_log_[number] = {is_in_use ? ledger::load(log.batch) : 0, number, log.applied};
    ++number;
  }
  return true;
}

bool ForkHandover::was_counted(const EventLog::Position& end) const {
  if (end.batch > counted_batch_) return false;
  const EventLog::Position& counted = counted_by_log_[end.log];
  return end.batch != counted.batch || end.written <= counted.written;
}

void ForkHandover::after_fork_in_parent() {
  if (!this_thread.is_forking) return;
  ledger::publish(fork_under_way_, 0);
  child_ledger_.close();
  if (recorder.settings().pages) resume_pages_in_parent();
  stop_logging_if_alone();
  mutex_.unlock();
  ledger::publish(this_thread.is_forking, false);
}

void ForkHandover::stop_logging_if_alone() {
  if (glibcs_flag_ == nullptr) return;
  if (const RecorderScope scope; scope.is_recording()) {
    const UninterruptedLock locked(recorder.events.mutex);
    recorder.logs.count_all();
  }
  single_threaded_flag = std::exchange(glibcs_flag_, nullptr);
}

void ForkHandover::release() {
  unmap(std::exchange(counted_by_log_, nullptr), ledger::kMostLogs);
  child_ledger_.close();
  mutex_ = {};
  fork_under_way_ = 0;
}

[[gnu::noinline]] void ForkHandover::note_event(Thread& thread, ledger::Event event) {
  if (!thread.during_fork.add(ledger::load(fork_under_way_), {thread.log.position(), event})) {
    ledger::publish(has_lost_events_, true);
  }
}

// Allocations come first, so that no site ever holds less than nothing.
template <class Visit>
void ForkHandover::for_each_uncounted_event(const Visit& visit) const {
  for (const bool wants_allocations : {true, false}) {
    for (const Thread* thread = recorder.threads.first(); thread != nullptr;
         thread = thread->next) {
      for (auto [end, event] : thread->during_fork.during(forks_)) {
        if (was_counted(end) || event.kind == ledger::Event::stack) continue;
        if (event.kind == ledger::Event::resize_from) event.kind = ledger::Event::release;
        if ((event.kind == ledger::Event::allocation) == wants_allocations) visit(event);
      }
    }
  }
}

bool ForkHandover::adopt_ledger(bool are_tables_whole) {
  // Another thread's fork, or one that ran no handlers, may have copied a half-made ledger.
  bool is_usable = std::exchange(this_thread.is_forking, false) && child_ledger_.is_open() &&
                   !has_lost_events_ && are_tables_whole;
  mutex_ = {};
  fork_under_way_ = 0;
  const std::uint32_t parents_sites = recorder.file.count(ledger::kSites);
  recorder.file.close();
  std::swap(recorder.file, child_ledger_);
  is_usable = is_usable && recorder.inheritance.take_over(parents_sites);
  if (is_usable) {
    ledger::Header& header = recorder.file.header();
    for_each_uncounted_event([&](const ledger::Event& event) {
      // For a free, this wraps around to the negative amount.
      const std::uint64_t weight =
          ledger::blocks_per_sample(event.size, recorder.settings().sample_bytes) *
          static_cast<std::uint64_t>(event.sign());
      is_usable = is_usable && recorder.inheritance.add_holding(event.site, event.count(weight));
      header.now.bytes += event.size * weight;
      header.now.overhead_bytes += ledger::overhead_bytes(event.size, header.allocator) * weight;
    });
  }
  if (!is_usable) recorder.file.close();
  return is_usable;
}

void ForkHandover::finish_adoption() {
  for_each_uncounted_event([](ledger::Event event) {
    event.site = recorder.inheritance.row_of(event.site);
    recorder.events.note_inherited(event);
  });
}

// pthread_atfork is a stub that calls this.
extern "C" [[gnu::visibility("default")]] int __register_atfork(void (*before)(), void (*parent)(),
                                                                void (*child)(), void* owner) {
  ensure_started();
  return recorder.fork.register_programs_handlers(before, parent, child, owner);
}

}  // namespace cairn::guest
