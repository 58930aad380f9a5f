#include "guest/native/recorder/stack_check.h"

#include <dlfcn.h>

#include <algorithm>
#include <bit>

#include "guest/native/recorder/code_map.h"
#include "guest/native/recorder/recorder.h"
#include "guest/native/recorder/state.h"
#include "guest/native/unwind/row.h"
#include "guest/session/ledger_file.h"
#include "guest/session/session_link.h"

namespace cairn::guest {
namespace {

// Compares addresses, so that nothing cached about them can hide a difference.
bool is_same_call(const ledger::Frame& frame, std::uintptr_t address) {
  const link_map* map = LoadedObject::containing(address);
  return frame.offset == address - (map == nullptr ? 0 : map->l_addr);
}

bool agrees(std::uint32_t node, std::span<void* const> returns) {
  std::uint32_t depth = 0;
  bool was_signal = false;
  bool was_outermost = false;
  for (void* const returned_to : returns) {
    const std::uintptr_t address =
        cpu::without_signature(address_of(returned_to)) - (was_signal ? 0 : 1);
    // Beyond code with no unwind information, libunwind guesses.
    if (was_outermost || depth == recorder.settings().depth) break;
    const Rule rule = recorder.code.place_of(address).rule;
    was_signal = rule.kind() == Rule::signal;
    was_outermost = rule.kind() == Rule::outermost || rule.kind() == Rule::unknown;
    if (rule.kind() == Rule::cgo_call) return true;  // The other unwinder does not know Go.
    if (rule.is_hidden()) continue;
    const ledger::Node& row = recorder.file.rows<ledger::Node>(ledger::kNodes)[node];
    if (node == 0 ||
        !is_same_call(recorder.file.rows<ledger::Frame>(ledger::kFrames)[row.frame], address)) {
      return node == 0 && recorder.file.header().gaps.shortened_stacks != 0;
    }
    if (is_in_linkers_stub(address)) return true;  // The other unwinder gets no further.
    node = row.caller;
    ++depth;
  }
  return node == 0;
}

}  // namespace

void StackCheck::start() {
  const ScopedActivity doing(Activity::in_allocator);
  // Before glibc 2.34, only a program that is linked with libdl has these.
  decltype(&dlopen) open = nullptr;
  decltype(&dlsym) find = nullptr;
  find_next(open, "dlopen");
  find_next(find, "dlsym");
  void* const library =
      open == nullptr ? nullptr : open(cpu::kReferenceLibrary, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return;
  const auto backtrace =
      reinterpret_cast<decltype(backtrace_)>(find(library, cpu::kReferenceBacktrace));
  // The first call may load another library.
  void* first = nullptr;
  if (backtrace != nullptr && backtrace(&first, 1) == 1) backtrace_ = backtrace;
}

[[gnu::noinline]] void StackCheck::check(std::uint32_t site, Anchor anchor) const {
  const ScopedActivity doing(Activity::in_allocator);
  const int saved_errno = errno;
  const std::uint32_t most = recorder.settings().depth + 16;
  auto* addresses = static_cast<void**>(__builtin_alloca(most * sizeof(void*)));
  void** const end = addresses + backtrace_(addresses, static_cast<int>(most));
  void** const caller =
      std::find(addresses, end, reinterpret_cast<void*>(cpu::without_signature(anchor[1])));
  errno = saved_errno;

  ledger::increment(recorder.file.header().stacks_checked);
  const std::uint32_t row = recorder.inheritance.row_of(site);
  if (!agrees(recorder.file.rows<ledger::SiteKey>(ledger::kSiteKeys)[row].node, {caller, end})) {
    ledger::increment(recorder.file.header().stacks_wrong);
  }
}

}  // namespace cairn::guest
