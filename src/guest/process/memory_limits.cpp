#include "guest/process/memory_limits.h"

#include <sys/resource.h>

#include "guest/base/own_memory.h"
#include "guest/base/replace_x86_64.h"
#include "guest/base/syscall_hook.h"
#include "guest/recorder/release.h"

namespace cairn::guest {
namespace {

// The loader's mappings and the growth of the stack cannot be tried again, so this is kept free.
constexpr std::size_t kHeadroomBytes = 8 << 20;

bool has_limit(int resource) {
  rlimit limit{};
  return sys(SYS_prlimit64, 0, resource, 0, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

void keep_headroom() {
  if (headroom_bytes != 0 && holds_recorder_memory() && !has_room_for(headroom_bytes)) {
    release_recorder_memory();
  }
}

// The most that a call adds to the address space, or 0.
std::size_t bytes_wanted(long number, const SystemCallArguments& with) {
  const auto argument = [&](std::size_t index) { return static_cast<std::size_t>(with[index]); };
  const auto excess = [](std::size_t now, std::size_t before) {
    return now - std::min(now, before);
  };
  switch (number) {
    case SYS_mmap:
    case SYS_mprotect: return argument(1);
    case SYS_mremap: return excess(argument(2), argument(1));
    case SYS_brk: return excess(argument(0), address_of(__curbrk));
    default: return 0;
  }
}

// A request that would fail without cairn too is no reason to stop recording.
bool would_fit_without_recorder(std::size_t bytes) {
  // Other threads may be probing for headroom just now.
  const std::size_t held = own_mapped_bytes + 4 * kHeadroomBytes;
  return bytes <= held || has_room_for(bytes - held);
}

template <class... Arguments>
long hook_growth(long number, Arguments... arguments) {
  return with_errno(call_within_memory_limits(number, {as_argument(arguments)...}));
}

long limited_mmap(void* at, size_t bytes, int protection, unsigned flags, int file, off_t offset) {
  return hook_growth(SYS_mmap, at, bytes, protection, flags, file, offset);
}

long limited_mremap(void* at, size_t old_bytes, size_t bytes, int flags, void* to) {
  const bool has_target = (flags & (MREMAP_FIXED | MREMAP_DONTUNMAP)) != 0;
  return hook_growth(SYS_mremap, at, old_bytes, bytes, flags, has_target ? to : nullptr);
}

long limited_mprotect(void* at, size_t bytes, int protection) {
  return hook_growth(SYS_mprotect, at, bytes, protection);
}

long limited_brk(void* end) {
  __curbrk = reinterpret_cast<void*>(hook_growth(SYS_brk, end));
  return with_errno(address_of(__curbrk) < address_of(end) ? -ENOMEM : 0);
}

long hook_limit_call(long number, long a, long b, long c, long d, long /*e*/ = 0, long /*f*/ = 0) {
  const long result = sys_for_program(number, a, b, c, d);
  const auto resource = static_cast<int>(number == SYS_setrlimit ? a : b);
  if (result == 0 && (resource == RLIMIT_AS || resource == RLIMIT_DATA)) {
    read_memory_limits();
    keep_headroom();
  }
  return with_errno(result);
}

long hook_prlimit(int pid, int resource, long wanted, long before) {
  return hook_limit_call(SYS_prlimit64, pid, resource, wanted, before);
}

long hook_setrlimit(int resource, long wanted) { return hook_prlimit(0, resource, wanted, 0); }

}  // namespace

void read_memory_limits() {
  headroom_bytes = has_limit(RLIMIT_AS) || has_limit(RLIMIT_DATA) ? kHeadroomBytes : 0;
}

bool install_memory_limit_hooks() {
  // tcmalloc maps its memory through syscall().
  SystemCallHook* const raw_growth = hook_growth<long, long, long, long, long, long>;
  return replace_libc_function("mmap", limited_mmap) &&
         replace_libc_function("mremap", limited_mremap) &&
         replace_libc_function("mprotect", limited_mprotect) &&
         replace_libc_function("brk", limited_brk) &&
         replace_libc_function("setrlimit", hook_setrlimit) &&
         replace_libc_function("prlimit", hook_prlimit) && hook_system_call(SYS_mmap, raw_growth) &&
         hook_system_call(SYS_mremap, raw_growth) &&
         hook_system_call(SYS_setrlimit, hook_limit_call) &&
         hook_system_call(SYS_prlimit64, hook_limit_call);
}

long call_within_memory_limits(long number, const SystemCallArguments& with) {
  const bool can_release = holds_recorder_memory();
  const long result = call_kernel(number, with);
  const std::size_t bytes = bytes_wanted(number, with);
  if (!can_release || bytes == 0) return result;
  if (number == SYS_brk ? result >= with[0] : result != -ENOMEM) {
    keep_headroom();
    return result;
  }
  // Another process may have set a limit meanwhile.
  read_memory_limits();
  if (headroom_bytes == 0 || !would_fit_without_recorder(bytes)) return result;
  release_recorder_memory();
  return call_kernel(number, with);
}

}  // namespace cairn::guest
