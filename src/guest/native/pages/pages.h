#pragma once

#include <cstdint>
#include "guest/base/mutex.h"
#include "guest/native/pages/loaded_pages.h"
#include "guest/native/pages/page_map.h"
#include "guest/native/recorder/state.h"
#include "guest/native/unwind/checks.h"

namespace cairn::guest {

// Makes the map hold what the kernel says is mapped, less the recorder's own memory. What it
// lacked goes to `site`. False if /proc cannot be read. No other thread may be running.
bool match_kernel_view(PageMap& pages, std::uint32_t site);

// The mappings that --pages has recorded. It lasts for one ledger. Whoever also needs the mutex of
// the EventSink takes this one first.
struct PageState {
  Mutex mutex;
  PageMap map;
  LoadedPages loaded;
  std::uintptr_t heap_end = 0;  // brk's.
  SpanTree spans_for_child;     // During a fork.
  AddressRange libc;
};

inline constinit PageState page_state;

// Whether this call is to be recorded. If so, the thread is ready for it.
bool should_record_pages();

// The site whose stack is that one frame; see ledger/rows.h.
std::uint32_t site_of_frame(std::uintptr_t address);

// Holds the locks that a change to the page map needs.
class ChangingPages {
 public:
  ChangingPages() = default;
  ChangingPages(const ChangingPages&) = delete;
  ChangingPages& operator=(const ChangingPages&) = delete;

 private:
  // Signals would mostly arrive just as a system call returns, and a handler may map memory.
  HeldSignals signals_;
  ScopedActivity activity_{Activity::in_recorder};
  Locked locked_{page_state.mutex};
};

// `cairn run --pages`: the process's mappings are its blocks, and heap calls are no events.

// For a ledger that starts empty: records what is mapped already, and hooks the system calls.
void start_pages();

void note_loader_free_in_pages(const void* block, Anchor anchor);

// mmap runs under malloc's locks, which fork takes after its handlers, so no thread can be kept
// waiting for the fork itself. Instead the child gets a copy of the map that matches its ledger,
// and asks the kernel what other threads changed since.
void fork_pages(void (*copy_ledger)());
void resume_pages_in_parent();
void resume_pages_in_child();

// Replaces libc's wrappers of the system calls that map memory. False if one could not be.
bool install_page_hooks();

}  // namespace cairn::guest
