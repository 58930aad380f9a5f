#include "guest/recorder/record.h"

#include "guest/recorder/fork.h"
#include "guest/recorder/shadow.h"
#include "guest/recorder/stack_check.h"
#include "guest/recorder/thread.h"

namespace cairn::guest {
namespace {

using ledger::Event;

// The two ways for events to reach the books. Several that are submitted together count as one:
// no other thread's comes between them.
struct Directly {
  template <class... Events>
  [[gnu::always_inline]] void submit(Thread& /*thread*/, const Events&... events) const {
    if (books.is_behind()) [[unlikely]] {
      books.catch_up();
    }
    (books.apply(events), ...);
  }
};

struct ThroughLog {
  // Taking it waits for all earlier loads, so it comes before the recorder's own cache misses.
  std::uint64_t stamp = EventLog::stamp();

  template <class... Events>
  [[gnu::always_inline]] void submit(Thread& thread, const Events&... events) const {
    if (!thread.log.prepare()) return;
    (thread.log.add(stamp, events), ...);
    thread.log.publish();
    std::atomic_signal_fence(std::memory_order_seq_cst);
    fork_gate.pass();
  }
};

template <class... Events>
[[gnu::always_inline]] inline void submit(Thread& thread, const Events&... events) {
  if (is_single_threaded()) {
    Directly().submit(thread, events...);
  } else {
    ThroughLog().submit(thread, events...);
  }
}

[[gnu::always_inline]] inline void note_newest(Thread& thread, const Event& allocation) {
  thread.newest_block = allocation.address;
  thread.newest_site = allocation.site;
}

[[gnu::always_inline]] inline Event release_of(Thread& thread, std::uintptr_t address, Block block,
                                               Event::Kind kind) {
  // Another thread may have freed the newest block, and reused its address.
  const bool is_newest = (address == thread.newest_block) & (block.site == thread.newest_site);
  thread.newest_block = is_newest ? 0 : thread.newest_block;
  return {0, address, block.size, block.site, kind, is_newest};
}

// The allocator reused an address, so the block there was freed in some way that has no hook.
[[gnu::noinline]] void release_unseen(std::uintptr_t address, Block block) {
  // In the child of a fork, it may be one that another thread was just then recording.
  if (block.site >= own_ledger.count(ledger::kSites)) return;
  ledger::increment(own_ledger.header().gaps.unseen_frees);
  submit(*this_thread, Event{0, address, block.size, block.site, Event::release});
}

// Finds the site and notes the block. False if recording has stopped.
[[gnu::always_inline]] inline bool place_block(Thread& thread, Event& event, Anchor anchor) {
  event.site = thread.sites.find(anchor);
  if (event.site == 0) return false;
  if (stack_check.is_on()) [[unlikely]] {
    stack_check.check(event.site, anchor);
  }
  Block block{event.site, event.size};
  if (!shadow.exchange(event.address, block)) {
    stop_recording(ledger::Trouble::no_memory);
    return false;
  }
  if (block.site != 0) [[unlikely]] {
    release_unseen(event.address, block);
  }
  note_newest(thread, event);
  return true;
}

template <class Route>
[[gnu::noinline]] void record_allocation_by(std::uintptr_t address, std::size_t size,
                                            Anchor anchor) {
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  shadow.prefetch(address);
  const Route route;
  Thread& thread = *this_thread;
  Event event{0, address, size, 0, Event::allocation};
  if (place_block(thread, event, anchor)) route.submit(thread, event);
}

template <class Route>
[[gnu::noinline]] void record_free_by(std::uintptr_t address) {
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  // glibc is about to read the block's header. If both that and its shadow are cold, wait once.
  __builtin_prefetch(reinterpret_cast<void*>(address - 8), 1);
  shadow.prefetch(address);
  const Route route;
  const Block freed = shadow.take(address);
  if (freed.site == 0) return;
  Thread& thread = *this_thread;
  route.submit(thread, release_of(thread, address, freed, Event::release));
}

bool is_ready() {
  ensure_started();
  // With pages, a thread stays unattached here, and so none of its heap calls is ever plain.
  if (this_process.status != Status::recording || launcher.settings().pages) return false;
  if (activity == Activity::in_recorder) {
    ledger::increment(own_ledger.header().gaps.interrupted_calls);
    return false;
  }
  if (activity == Activity::unattached) {
    const Doing doing(Activity::in_recorder, Activity::in_program);
    if (this_thread == nullptr && !attach_thread()) stop_recording(ledger::Trouble::no_memory);
  }
  return this_process.status == Status::recording && this_thread != nullptr;
}

}  // namespace

bool should_record_allocation() {
  return activity != Activity::in_allocator && activity != Activity::in_new && is_ready();
}

// A free within the allocator is safe to look at: a block that is already forgotten is ignored.
bool should_record_free() { return is_ready(); }

void record_allocation(void* block, std::size_t size, Anchor anchor) {
  if (block == nullptr) return;
  if (is_single_threaded()) {
    record_allocation_by<Directly>(address_of(block), size, anchor);
  } else {
    record_allocation_by<ThroughLog>(address_of(block), size, anchor);
  }
}

void record_free(void* block) {
  if (is_single_threaded()) {
    record_free_by<Directly>(address_of(block));
  } else {
    record_free_by<ThroughLog>(address_of(block));
  }
}

Block begin_resize(void* old_block) {
  const RecorderScope scope;
  if (!scope.is_recording()) return {};
  return shadow.take(address_of(old_block));
}

[[gnu::noinline]] void finish_resize(void* old_block, Block old, void* block, std::size_t size,
                                     Anchor anchor) {
  if (old.site == 0) return record_allocation(block, size, anchor);
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  Thread& thread = *this_thread;
  const Event from = release_of(thread, address_of(old_block), old,
                                block == nullptr ? Event::release : Event::resize_from);
  Event to{0, address_of(block), size, 0, Event::allocation};
  if (block == nullptr) {
    submit(thread, from);
  } else if (place_block(thread, to, anchor)) {
    submit(thread, from, to);
  }
}

void cancel_resize(void* old_block, Block old) {
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  if (old.site != 0 && !shadow.exchange(address_of(old_block), old)) {
    stop_recording(ledger::Trouble::no_memory);
  }
}

std::uint32_t find_site(Anchor anchor) {
  const RecorderScope scope;
  if (!scope.is_recording()) return 0;
  return this_thread->sites.find(anchor);
}

void record_event(Event event) {
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  Thread& thread = *this_thread;
  if (event.kind == Event::allocation) {
    note_newest(thread, event);
  } else if (event.kind == Event::release) {
    event = release_of(thread, event.address, {event.site, event.size}, event.kind);
  }
  submit(thread, event);
}

void record_resize(Event from, Event to) {
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  Thread& thread = *this_thread;
  from = release_of(thread, from.address, {from.site, from.size}, Event::resize_from);
  note_newest(thread, to);
  submit(thread, from, to);
}

void record_mark(std::string_view name) {
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  const Locked locked(books.mutex);
  EventLog::merge_all();
  books.add_mark(name);
}

}  // namespace cairn::guest
