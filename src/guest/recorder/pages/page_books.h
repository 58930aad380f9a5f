#pragma once

#include <cstdint>

#include "guest/base/mutex.h"
#include "guest/recorder/pages/loaded_pages.h"
#include "guest/recorder/pages/page_map.h"
#include "guest/recorder/state.h"

namespace cairn::guest {

// Whoever needs the books' mutex too takes this one first.
struct PageBooks {
  Mutex mutex;
  PageMap map;
  LoadedPages loaded;
  std::uintptr_t heap_end = 0;  // brk's.
};

inline constinit PageBooks page_books;

// Whether this call is to be recorded. If so, the thread is ready for it.
bool should_record_pages();

// The site whose stack is that one frame; see ledger/page_frames.h.
std::uint32_t site_of_frame(std::uintptr_t address);

// Signals would mostly arrive just as a system call returns, and a handler may map memory or never
// return.
class HeldSignals {
 public:
  HeldSignals();
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals();

 private:
  std::uint64_t before_ = 0;
};

// The right to change the books.
class ChangingPages {
 public:
  ChangingPages() = default;
  ChangingPages(const ChangingPages&) = delete;
  ChangingPages& operator=(const ChangingPages&) = delete;

 private:
  HeldSignals signals_;
  Doing doing_{Activity::in_recorder};
  Locked locked_{page_books.mutex};
};

}  // namespace cairn::guest
