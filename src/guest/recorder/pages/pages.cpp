#include "guest/recorder/pages/pages.h"

#include <array>
#include <csignal>
#include <utility>

#include "guest/recorder/pages/kernel_view.h"
#include "guest/recorder/pages/page_books.h"
#include "guest/recorder/pages/page_hooks.h"
#include "guest/recorder/record.h"
#include "guest/recorder/thread.h"
#include "ledger/allocator_notes.h"
#include "ledger/page_frames.h"

namespace cairn::guest {
namespace {

constinit SpanTree spans_for_child;

bool attach_for_pages() {
  if (this_thread == nullptr && !attach_thread()) stop_recording(ledger::Trouble::no_memory);
  return this_process.status == Status::recording;
}

std::uint32_t site_of_unseen_mappings() { return site_of_frame(ledger::kUnseenMappingFrame); }

}  // namespace

std::uint32_t site_of_frame(std::uintptr_t address) {
  const std::array<std::uintptr_t, 2> frame_pointer_and_return_address = {0, address + 1};
  return find_site(frame_pointer_and_return_address.data());
}

HeldSignals::HeldSignals() {
  // A fault, or a sandbox's trap, kills a process that has blocked its signal.
  constexpr std::uint64_t kHeld =
      ~(1ULL << (SIGSEGV - 1) | 1ULL << (SIGBUS - 1) | 1ULL << (SIGSYS - 1));
  sys(SYS_rt_sigprocmask, SIG_BLOCK, &kHeld, &before_, sizeof before_);
}

HeldSignals::~HeldSignals() { sys(SYS_rt_sigprocmask, SIG_SETMASK, &before_, 0, sizeof before_); }

bool should_record_pages() {
  ensure_started();
  if (this_process.status != Status::recording) return false;
  if (activity == Activity::in_recorder) {
    ledger::increment(own_ledger.header().gaps.interrupted_calls);
    return false;
  }
  if (this_thread != nullptr) return true;
  const HeldSignals held;
  const Doing doing(Activity::in_recorder);
  return attach_for_pages();
}

void start_pages() {
  // In the child of a fork, another thread may have left these half changed.
  page_books.mutex = {};
  page_books.map = {};
  spans_for_child = {};
  if (!attach_for_pages()) return;
  if (!install_page_hooks()) {
    own_ledger.header().gaps.unseen_allocator =
        static_cast<std::uint32_t>(ledger::Unseen::code_is_locked);
  }

  const ChangingPages changing;
  const std::uint32_t site = site_of_unseen_mappings();
  if (!match_kernel_view(page_books.map, site)) own_ledger.header().gaps.unseen_inheritance = 1;
  page_books.loaded.start(page_books.map, site);
  page_books.heap_end = static_cast<std::uintptr_t>(sys(SYS_brk, 0));
}

void note_loader_free_in_pages(const void* block, Anchor anchor) {
  if (!should_record_pages()) return;
  const ChangingPages changing;
  code_map.on_loader_free(block);
  page_books.loaded.on_loader_free(page_books.map, block, anchor);
}

void fork_pages(void (*copy_books)()) {
  const ChangingPages changing;
  if (page_books.map.spans().copy_to(spans_for_child)) copy_books();
}

void resume_pages_in_parent() { spans_for_child.release(); }

void resume_pages_in_child() {
  page_books.mutex = {};
  // With other threads, the old rows may have been on the move.
  if (is_single_threaded()) page_books.map.spans().release();
  page_books.map.spans() = std::exchange(spans_for_child, {});
  if (is_single_threaded() || !attach_for_pages()) return;

  const ChangingPages changing;
  if (!match_kernel_view(page_books.map, site_of_unseen_mappings())) {
    own_ledger.header().gaps.unseen_inheritance = 1;
  }
  page_books.heap_end = static_cast<std::uintptr_t>(sys(SYS_brk, 0));
}

}  // namespace cairn::guest
