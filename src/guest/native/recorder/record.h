#pragma once

// What hooks call. A free is recorded before the real one and an allocation after it, so no two
// recorded blocks ever share an address. Nothing here changes errno.

#include <cstddef>
#include <string_view>

#include "guest/native/recorder/recorder.h"

namespace cairn::guest {

// Sets the recorder's routes from its settings, so that no event has to test those.
void choose_routes();

// The usual case, which is recorded without further checks.
[[gnu::always_inline]] inline bool is_plain_call() {
  return __builtin_expect(
      this_process.status == Status::recording && this_thread.activity == Activity::in_program, 1);
}

// For a call that is not plain: starts whatever has not been, and says whether to record.
bool should_record_allocation();
bool should_record_free();

// A null `block` is a failed call, and no event.
[[gnu::always_inline]] inline void record_allocation(void* block, std::size_t size, Anchor anchor) {
  if (block != nullptr) recorder.route().allocation(address_of(block), size, anchor);
}
[[gnu::always_inline]] inline void record_free(void* block) {
  recorder.route().release(address_of(block));
}

// The scope of a realloc. A scan waits for it to end, since the block's pointers are unseen.
class ResizeScope {
 public:
  ResizeScope() = default;
  ResizeScope(const ResizeScope&) = delete;
  ResizeScope& operator=(const ResizeScope&) = delete;
  [[gnu::always_inline]] ~ResizeScope() { this_thread.is_resizing = was_resizing_; }

 private:
  bool was_resizing_ = std::exchange(this_thread.is_resizing, true);
};

// A realloc forgets the old block first, as another thread may get its address at any moment.
// Then it ends in one event, or in none if it failed.
Block begin_resize(void* old_block);
void finish_resize(void* old_block, Block old, void* block, std::size_t size, Anchor anchor);
void cancel_resize(void* old_block, Block old);

// For what the shadow cannot hold, such as the blocks of a pool or mapped pages. The caller
// remembers each one's site, and submits its events itself. `find_site` gives 0 if recording has
// stopped.
std::uint32_t find_site(Anchor anchor);
// The same for a block that sampling may leave out.
std::uint32_t find_site(Anchor anchor, std::size_t size);
void record_event(ledger::Event event);
void record_resize(ledger::Event from, ledger::Event to);

inline ledger::Event event_of(ledger::Event::Kind kind, std::uintptr_t address, Block block) {
  return {address, block.size, block.site, kind};
}

// After the kernel has got a new name for that thread.
void note_thread_renamed(pthread_t thread);

// Puts a name on the timeline, at the present moment.
void record_mark(std::string_view name);

}  // namespace cairn::guest
