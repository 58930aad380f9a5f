#include "guest/native/pages/pages.h"
#include <array>
#include <utility>
#include "guest/native/process/mapping_list.h"
#include "guest/native/recorder/record.h"
#include "guest/native/recorder/thread.h"
#include "ledger/gaps.h"
#include "ledger/rows.h"

namespace cairn::guest {

bool match_kernel_view(PageMap& pages, std::uint32_t site) {
  constexpr std::uintptr_t kTop = std::uintptr_t{1} << 63;
  std::uintptr_t matched = 0;
  const bool is_read = for_each_mapping([&](AddressRange mapping, bool is_own) {
    if (is_own) return;
    pages.remove({matched, mapping.begin});
    matched = mapping.begin + mapping.bytes;
    pages.fill({mapping.begin, matched}, site);
  });
  if (is_read) pages.remove({matched, kTop});
  return is_read;
}

namespace {

bool attach_for_pages() {
  recorder.threads.attach();
  return this_process.status == Status::recording;
}

std::uint32_t site_of_unseen_mappings() { return site_of_frame(ledger::kUnseenMappingFrame); }

}  // namespace

std::uint32_t site_of_frame(std::uintptr_t address) {
  const std::array<std::uintptr_t, 3> anchor = {0, address + 1, 0};
  return find_site(anchor.data());
}

bool should_record_pages() {
  ensure_started();
  if (this_process.status != Status::recording) return false;
  if (this_thread.activity == Activity::in_recorder) {
    ledger::increment(recorder.file.header().gaps.interrupted_calls);
    return false;
  }
  if (this_thread.attached != nullptr) return true;
  const HeldSignals held;
  const ScopedActivity scope(Activity::in_recorder);
  return attach_for_pages();
}

void start_pages() {
  // In the child of a fork, another thread may have left these half changed.
  page_state.mutex = {};
  page_state.map = {};
  page_state.spans_for_child = {};
  if (!attach_for_pages()) return;
  if (!install_page_hooks()) {
    recorder.file.header().gaps.unseen_allocator =
        static_cast<std::uint32_t>(ledger::Unseen::code_is_locked);
  }

  const ChangingPages changing;
  const std::uint32_t site = site_of_unseen_mappings();
  if (!match_kernel_view(page_state.map, site)) recorder.file.header().gaps.unseen_inheritance = 1;
  page_state.loaded.start(page_state.map, site);
  page_state.heap_end = static_cast<std::uintptr_t>(sys(SYS_brk, 0));
}

void note_loader_free_in_pages(const void* block, Anchor anchor) {
  if (!should_record_pages()) return;
  const ChangingPages changing;
  recorder.code.on_loader_free(block);
  page_state.loaded.on_loader_free(page_state.map, block, anchor);
}

void fork_pages(void (*copy_ledger)()) {
  const ChangingPages changing;
  if (page_state.map.spans().copy_to(page_state.spans_for_child)) copy_ledger();
}

void resume_pages_in_parent() { page_state.spans_for_child.release(); }

void resume_pages_in_child() {
  page_state.mutex = {};
  // With other threads, the old rows may have been on the move.
  if (is_single_threaded()) page_state.map.spans().release();
  page_state.map.spans() = std::exchange(page_state.spans_for_child, {});
  if (is_single_threaded() || !attach_for_pages()) return;

  const ChangingPages changing;
  if (!match_kernel_view(page_state.map, site_of_unseen_mappings())) {
    recorder.file.header().gaps.unseen_inheritance = 1;
  }
  page_state.heap_end = static_cast<std::uintptr_t>(sys(SYS_brk, 0));
}

}  // namespace cairn::guest
