#include "guest/native/recorder/record.h"

#include "guest/native/scan/scan_requests.h"

namespace cairn::guest {
namespace {

using ledger::Event;

// Hooks and the shadow know a site by its number, and the ledger by its row.
[[gnu::always_inline]] inline Event in_ledger(Event event) {
  event.site = recorder.inheritance.row_of(event.site);
  return event;
}

// The only thread applies its events at once. `kIsDetailed` is true with a journal, the instruction
// clock, samples or --check-stacks.
template <bool kIsDetailed>
struct Directly {
  static constexpr bool kMayCheckStacks = kIsDetailed;

  Thread& thread = *this_thread.attached;

  template <class... Events>
  [[gnu::always_inline]] void submit(const Events&... events) const {
    if (!(recorder.inheritance.ensure_row(events.site) && ...)) return;
    if (recorder.events.is_behind()) [[unlikely]] {
      recorder.events.catch_up();
    }
    if constexpr (kIsDetailed) {
      (recorder.events.apply_in_detail(in_ledger(events)), ...);
    } else {
      (recorder.events.apply(recorder.file, in_ledger(events)), ...);
    }
  }
};

// Marks the calling thread's Thread as busy for a scope.
class BusyThread {
 public:
  BusyThread() { std::atomic_signal_fence(std::memory_order_seq_cst); }
  BusyThread(const BusyThread&) = delete;
  BusyThread& operator=(const BusyThread&) = delete;
  [[gnu::always_inline]] ~BusyThread() { ledger::publish(thread.is_busy, was_busy_); }

  Thread& thread = *this_thread.attached;

 private:
  bool was_busy_ = std::exchange(thread.is_busy, true);
};

// With several threads, each logs its events, to be counted later.
template <bool kIsDetailed>
struct ThroughLog : BusyThread {
  static constexpr bool kMayCheckStacks = kIsDetailed;

  // Reading the cycle counter waits for earlier loads, so do it before the shadow lookup can miss
  // the cache.
  std::uint64_t stamp = recorder.logs.stamp();

  template <class... Events>
  [[gnu::always_inline]] void submit(const Events&... events) const {
    if (!(recorder.inheritance.ensure_row(events.site) && ...)) return;
    if (!thread.log.has_room(recorder.logs.batch()) || recorder.events.is_behind()) [[unlikely]] {
      if (!recorder.fork.is_under_way()) thread.during_fork.release_if_large();
      if (!thread.log.renew()) return;
    }
    thread.log.add(stamp, in_ledger(events)...);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (recorder.fork.is_under_way()) [[unlikely]] {
      (recorder.fork.note_event(thread, events), ...);
    }
  }
};

[[gnu::always_inline]] inline void note_allocation(Thread& thread, const Event& allocation) {
  thread.newest_block = allocation.address;
  thread.newest_site = allocation.site;
  thread.has_freed_since_newest = false;
  if (--thread.countdown.allocations_left == 0) [[unlikely]] {
    recorder.block_sampler.pick(thread, allocation.address, allocation.size, allocation.site);
  }
}

// `new_size` is 0 unless the block is being resized.
[[gnu::always_inline]] inline void note_release(Thread& thread, Event& release,
                                                std::uint64_t new_size = 0) {
  if (recorder.block_sampler.may_follow(release.address)) {
    recorder.block_sampler.note_freed(thread, release.address, release.site, new_size);
  }
  thread.has_freed_since_newest = true;
  // The site is compared too, since another thread may have freed the block and reused its address.
  const bool is_newest =
      (release.address == thread.newest_block) & (release.site == thread.newest_site);
  thread.newest_block = is_newest ? 0 : thread.newest_block;
  release.is_short_lived = is_newest;
}

// The allocator reused an address, so the block there was freed in some way that has no hook.
[[gnu::noinline]] void release_unseen(std::uintptr_t address, Block block) {
  if (block.site == kUnpickedSite) return;
  ledger::increment(recorder.file.header().gaps.unseen_frees);
  recorder.route().submit(std::array{event_of(Event::release, address, block)});
}

// With --sample: passes on the events of the blocks that were picked.
template <class Delivery>
void submit_samples(std::span<const Event> events) {
  std::array<Event, 2> picked{};
  std::size_t count = 0;
  for (const Event& event : events) {
    if (event.site != kUnpickedSite) picked[count++] = event;
  }
  if (count == 2) return Delivery().submit(picked[0], picked[1]);
  if (picked[0].kind == Event::resize_from) picked[0].kind = Event::release;
  if (count == 1) Delivery().submit(picked[0]);
}

// False if recording has stopped.
[[gnu::always_inline]] inline bool enter_block(Thread& thread, const Event& event) {
  Block block{event.site, event.size};
  if (!recorder.shadow.exchange(event.address, block)) [[unlikely]] {
    stop_recording(ledger::StopReason::no_memory);
    return false;
  }
  if (block.site != 0) [[unlikely]] {
    release_unseen(event.address, block);
  }
  note_allocation(thread, event);
  return true;
}

// Gives an allocation its site, and enters the block in the shadow. False if recording has stopped.
template <class Delivery>
[[gnu::always_inline]] inline bool place_block(Thread& thread, Event& event, Anchor anchor) {
  event.site = thread.sites.find(anchor, recorder.code.generation());
  if (event.site == 0) [[unlikely]] {
    return false;
  }
  if (Delivery::kMayCheckStacks && recorder.stack_check.is_on()) {
    recorder.stack_check.check(event.site, anchor);
  }
  return enter_block(thread, event);
}

template <class Delivery>
void record_allocation_by(std::uintptr_t address, std::size_t size, Anchor anchor) {
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  recorder.shadow.prefetch(address);
  const Delivery delivery;
  Event event{address, size, 0, Event::allocation};
  if (place_block<Delivery>(delivery.thread, event, anchor)) delivery.submit(event);
}

template <class Delivery>
void record_free_by(std::uintptr_t address) {
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  // glibc is about to read the block's header. Fetching it now overlaps that cache miss with the
  // shadow's.
  __builtin_prefetch(reinterpret_cast<void*>(address - 8), 1);
  recorder.shadow.prefetch(address);
  const Delivery delivery;
  Event event = event_of(Event::release, address, recorder.shadow.take(address));
  if (event.site == 0) [[unlikely]] {
    return;
  }
  note_release(delivery.thread, event);
  delivery.submit(event);
}

template <class Delivery>
void record_resize_by(Event from, Event to, Anchor anchor) {
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  const Delivery delivery;
  note_release(delivery.thread, from, to.size);
  if (place_block<Delivery>(delivery.thread, to, anchor)) delivery.submit(from, to);
}

template <class Delivery>
void submit_by(std::span<const Event> events) {
  events.size() == 1 ? Delivery().submit(events[0]) : Delivery().submit(events[0], events[1]);
}

template <class Delivery>
constexpr Route kRoute = {record_allocation_by<Delivery>, record_free_by<Delivery>,
                          record_resize_by<Delivery>, submit_by<Delivery>};

template <class Delivery>
void scan_and_record_free(std::uintptr_t address) {
  scan_if_near_peak(address);
  record_free_by<Delivery>(address);
  note_if_heap_has_fallen();
}

void note_and_log_allocation(std::uintptr_t address, std::size_t size, Anchor anchor) {
  note_uncounted(size);
  record_allocation_by<ThroughLog<false>>(address, size, anchor);
}

void note_and_log_resize(Event from, Event to, Anchor anchor) {
  note_uncounted(to.size - std::min(from.size, to.size));
  record_resize_by<ThroughLog<false>>(from, to, anchor);
}

constexpr Route kScannedLogRoute = {note_and_log_allocation,
                                    scan_and_record_free<ThroughLog<false>>, note_and_log_resize,
                                    submit_by<ThroughLog<false>>};
constexpr Route kScannedDirectRoute = {
    record_allocation_by<Directly<false>>, scan_and_record_free<Directly<false>>,
    record_resize_by<Directly<false>>, submit_by<Directly<false>>};

// As place_block. Also false if the block is neither picked nor tracked.
template <class Delivery>
bool place_sample(Event& event, Anchor anchor) {
  const BusyThread busy;
  Thread& thread = busy.thread;
  if (python::is_present()) python::hook_if_starting(anchor);
  if (!recorder.sampler.picks(event.size)) {
    event.site = kUnpickedSite;
    return recorder.sampler.tracks_every_block() && enter_block(thread, event);
  }
  recorder.sampler.add(event.address);
  thread.newest_random = this_thread.random;
  return place_block<Delivery>(thread, event, anchor);
}

void note_sample_freed(Thread& thread, Event& release, std::uint64_t new_size = 0) {
  if (release.site == kUnpickedSite) return;
  recorder.sampler.remove(release.address);
  // An allocation that was skipped left no trace but its random number.
  if (thread.newest_random != this_thread.random) thread.newest_block = 0;
  note_release(thread, release, new_size);
}

template <class Delivery>
void sample_allocation(std::uintptr_t address, std::size_t size, Anchor anchor) {
  const RecorderScope scope;
  Event event{address, size, 0, Event::allocation};
  if (scope.is_recording() && place_sample<Delivery>(event, anchor)) {
    submit_samples<Delivery>({&event, 1});
  }
}

template <class Delivery>
void sample_free(std::uintptr_t address) {
  if (!recorder.sampler.may_have(address)) return;
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  Event event = event_of(Event::release, address, recorder.shadow.take(address));
  if (event.site == 0) return;
  note_sample_freed(*this_thread.attached, event);
  submit_samples<Delivery>({&event, 1});
}

// The new block has a chance of its own, whether or not the old one was picked.
template <class Delivery>
void sample_resize(Event from, Event to, Anchor anchor) {
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  note_sample_freed(*this_thread.attached, from, to.size);
  if (!place_sample<Delivery>(to, anchor)) to.site = kUnpickedSite;
  submit_samples<Delivery>(std::array{from, to});
}

template <class Delivery>
constexpr Route kSampledRoute = {sample_allocation<Delivery>, sample_free<Delivery>,
                                 sample_resize<Delivery>, submit_samples<Delivery>};

// For a call from a handler that could not be deferred, or from a thread that was cancelled or
// jumped out of an event. Logs allow that, given a Thread other than the one that the event has.
bool can_record_beside_interrupted_event() {
  if (is_single_threaded() || HeldSignals::are_held()) return false;
  this_thread.is_event_interrupted = true;
  recorder.threads.attach();
  return this_thread.attached != nullptr && !this_thread.attached->is_busy;
}

bool is_ready() {
  ensure_started();
  // --pages records no heap calls. Leaving the thread unattached keeps them off the fast path.
  if (this_process.status != Status::recording || recorder.settings().pages) return false;
  if (this_thread.activity == Activity::in_recorder && !can_record_beside_interrupted_event()) {
    ledger::increment(recorder.file.header().gaps.interrupted_calls);
    return false;
  }
  if (this_thread.activity == Activity::unattached) {
    const ScopedActivity scope(Activity::in_recorder, Activity::in_program);
    recorder.threads.attach();
  }
  return this_process.status == Status::recording && this_thread.attached != nullptr;
}

}  // namespace

void choose_routes() {
  if (recorder.sampler.is_on()) {
    recorder.routes = {kSampledRoute<ThroughLog<true>>, kSampledRoute<Directly<true>>};
  } else if (recorder.settings().scans_peaks()) {
    recorder.routes = {kScannedLogRoute, kScannedDirectRoute};
  } else if (recorder.events.is_detailed() || recorder.settings().check_stacks) {
    recorder.routes = {kRoute<ThroughLog<true>>, kRoute<Directly<true>>};
  } else {
    recorder.routes = {kRoute<ThroughLog<false>>, kRoute<Directly<false>>};
  }
}

bool should_record_allocation() {
  const Activity now = this_thread.activity;
  return now != Activity::in_allocator && now != Activity::in_new && is_ready();
}

// A free within the allocator is safe to look at: a block that is already forgotten is ignored.
bool should_record_free() { return is_ready(); }

Block begin_resize(void* old_block) {
  if (recorder.sampler.skips_free(address_of(old_block))) return {};
  const RecorderScope scope;
  return scope.is_recording() ? recorder.shadow.take(address_of(old_block)) : Block{};
}

void finish_resize(void* old_block, Block old, void* block, std::size_t size, Anchor anchor) {
  if (old.site == 0) return record_allocation(block, size, anchor);
  if (block == nullptr) return record_event(event_of(Event::release, address_of(old_block), old));
  recorder.route().resize(event_of(Event::resize_from, address_of(old_block), old),
                          {address_of(block), size, 0, Event::allocation}, anchor);
}

void cancel_resize(void* old_block, Block old) {
  const RecorderScope scope;
  if (scope.is_recording() && old.site != 0 &&
      !recorder.shadow.exchange(address_of(old_block), old)) {
    stop_recording(ledger::StopReason::no_memory);
  }
}

std::uint32_t find_site(Anchor anchor) {
  const RecorderScope scope;
  if (!scope.is_recording()) return 0;
  return BusyThread().thread.sites.find(anchor, recorder.code.generation());
}

std::uint32_t find_site(Anchor anchor, std::size_t size) {
  const bool is_picked = !recorder.sampler.is_on() || recorder.sampler.picks(size);
  return is_picked ? find_site(anchor) : kUnpickedSite;
}

void record_event(Event event) {
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  if (event.kind == Event::allocation) note_allocation(*this_thread.attached, event);
  if (event.kind == Event::release) note_release(*this_thread.attached, event);
  recorder.route().submit({&event, 1});
}

void record_resize(Event from, Event to) {
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  from.kind = Event::resize_from;
  note_release(*this_thread.attached, from, to.size);
  note_allocation(*this_thread.attached, to);
  recorder.route().submit(std::array{from, to});
}

void note_thread_renamed(pthread_t thread) {
  const RecorderScope scope;
  if (scope.is_recording()) recorder.threads.note_renamed(thread);
}

void record_mark(std::string_view name) {
  const RecorderScope scope;
  if (!scope.is_recording()) return;
  const UninterruptedLock locked(recorder.events.mutex);
  recorder.logs.count_all();
  recorder.events.add_mark(name);
}

}  // namespace cairn::guest
