#include "guest/native/pages/pages.h"

#include <sys/shm.h>

#include <array>
#include <bit>
#include <utility>

#include "guest/base/syscall_hook.h"
#include "guest/native/process/memory_limits.h"
#include "guest/native/recorder/record.h"
#include "guest/session/session_link.h"
#include "ledger/rows.h"

namespace cairn::guest {
namespace {

using MappingArguments = std::array<std::uintptr_t, 6>;

long call_for_program(long number, const MappingArguments& with) {
  return call_within_memory_limits(number, std::bit_cast<SystemCallArguments>(with));
}

void note_remap(const MappingArguments& with, std::uintptr_t result, Anchor anchor) {
  const bool old_stays = with[1] == 0 || (with[3] & MREMAP_DONTUNMAP) != 0;
  page_state.map.move(old_stays ? PageRange{} : PageRange::around(with[0], with[1]),
                      PageRange::around(result, with[2]), find_site(anchor));
}

void note_heap_end(std::uintptr_t end, Anchor anchor) {
  const std::uintptr_t before = whole_pages(std::exchange(page_state.heap_end, end));
  if (whole_pages(end) > before) page_state.map.add({before, whole_pages(end)}, find_site(anchor));
  page_state.map.remove({whole_pages(end), before});
}

std::uintptr_t segment_bytes(std::uintptr_t id) {
  shmid_ds segment{};
  if (sys(SYS_shmctl, id, IPC_STAT, &segment) != 0)
    stop_recording(ledger::StopReason::forbidden_call);
  return segment.shm_segsz;
}

// In glibc only malloc reserves inaccessible memory without swap space: a thread's arena. Massif
// blames it on the call, and so does `cairn massif`.
bool is_thread_arena(const MappingArguments& with, Anchor anchor) {
  const std::uintptr_t wrappers_caller = cpu::stack_of(anchor)[1];
  return with[2] == PROT_NONE && (with[3] & MAP_NORESERVE) != 0 && !recorder.settings().journal &&
         page_state.libc.contains(wrappers_caller);
}

long map_recorded(long number, const MappingArguments& with, Anchor anchor) {
  // Call mmap without the lock: filling pages can take long, and no other thread knows their
  // address yet.
  const long result = call_for_program(number, with);
  if (result < 0) return result;
  const std::uintptr_t bytes = number == SYS_mmap ? with[1] : segment_bytes(with[0]);
  const ChangingPages changing;
  const bool is_arena = number == SYS_mmap && is_thread_arena(with, anchor);
  page_state.map.add(PageRange::around(static_cast<std::uintptr_t>(result), bytes),
                     is_arena ? site_of_frame(ledger::kThreadArenaFrame) : find_site(anchor));
  return result;
}

// The kernel's result.
long call_recorded(long number, const MappingArguments& with, Anchor anchor) {
  if (!should_record_pages()) return call_for_program(number, with);
  if (number == SYS_mmap || number == SYS_shmat) return map_recorded(number, with, anchor);

  // Another thread may get the freed addresses at once, and must record that after this.
  const ChangingPages changing;
  const long result = call_for_program(number, with);
  if (result < 0) return result;
  switch (number) {
    case SYS_munmap: page_state.map.remove(PageRange::around(with[0], with[1])); break;
    case SYS_shmdt: page_state.map.remove_mapping_at(with[0]); break;
    case SYS_mremap: note_remap(with, static_cast<std::uintptr_t>(result), anchor); break;
    default: note_heap_end(static_cast<std::uintptr_t>(result), anchor); break;
  }
  return result;
}

// Inlined, so that the anchor is the hook's frame. It must not become a tail call.
template <class... Arguments>
[[gnu::always_inline]] inline long hook_mapping(long number, Arguments... arguments) {
  return with_errno(call_recorded(number, {static_cast<std::uintptr_t>(as_argument(arguments))...},
                                  CAIRN_ANCHOR));
}

}  // namespace

// page_wrappers.S calls cairn_hook_NAME from cairn_enter_NAME, with cairn_wrapper_NAME as the
// address that seems to have called.
#define CAIRN_PAGE_HOOK(name)                                      \
  [[gnu::used]] constinit std::uintptr_t cairn_wrapper_##name = 0; \
  void cairn_enter_##name();                                       \
  [[gnu::used]] long cairn_hook_##name

extern "C" {

CAIRN_PAGE_HOOK(mmap)(void* at, size_t bytes, int protection, int flags, int file, off_t offset) {
  return hook_mapping(SYS_mmap, at, bytes, protection, static_cast<unsigned>(flags), file, offset);
}

CAIRN_PAGE_HOOK(munmap)(void* at, size_t bytes) { return hook_mapping(SYS_munmap, at, bytes); }

CAIRN_PAGE_HOOK(mremap)(void* at, size_t old_bytes, size_t bytes, int flags, void* to) {
  const bool has_target = (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0;
  return hook_mapping(SYS_mremap, at, old_bytes, bytes, flags, has_target ? to : nullptr);
}

CAIRN_PAGE_HOOK(brk)(void* end) {
  const long reached = hook_mapping(SYS_brk, end);
  __curbrk = reinterpret_cast<void*>(reached);
  return with_errno(address_of(__curbrk) < address_of(end) ? -ENOMEM : 0);
}

CAIRN_PAGE_HOOK(shmat)(int id, void* at, int flags) {
  return hook_mapping(SYS_shmat, id, at, flags);
}

CAIRN_PAGE_HOOK(shmdt)(void* at) { return hook_mapping(SYS_shmdt, at); }

// tcmalloc maps its memory through this. If the seventh argument is on the stack, two return
// addresses lie before it.
CAIRN_PAGE_HOOK(syscall)(long number, long a, long b, long c, long d, long e, long f) {
  if (cpu::kRegisterArguments < 7) f = static_cast<long>(cpu::stack_of(CAIRN_ANCHOR)[2]);
  return hook_mapping(number, a, b, c, d, e, f);
}

}  // extern "C"

bool install_page_hooks() {
  LoadedObject::containing(LoadedObject(LoadedObject::libc()).address("mmap"), &page_state.libc);
  const auto install = [](const char* name, std::uintptr_t& wrapper, void (*entry)()) {
    // As a return address, it stands for the function's first byte.
    wrapper = LoadedObject(LoadedObject::libc()).address(name) + 1;
    return replace_libc_function(name, entry);
  };
  cairn_wrapper_syscall = LoadedObject(LoadedObject::libc()).address("syscall") + 1;
  for (const long number : {SYS_mmap, SYS_munmap, SYS_mremap, SYS_brk, SYS_shmat, SYS_shmdt}) {
    if (!hook_system_call(number, reinterpret_cast<SystemCallHook*>(cairn_enter_syscall))) {
      return false;
    }
  }
  return install("mmap", cairn_wrapper_mmap, cairn_enter_mmap) &&
         install("munmap", cairn_wrapper_munmap, cairn_enter_munmap) &&
         install("mremap", cairn_wrapper_mremap, cairn_enter_mremap) &&
         install("brk", cairn_wrapper_brk, cairn_enter_brk) &&
         install("shmat", cairn_wrapper_shmat, cairn_enter_shmat) &&
         install("shmdt", cairn_wrapper_shmdt, cairn_enter_shmdt);
}

}  // namespace cairn::guest
