#include "guest/native/process/memory_limits.h"
#include <sys/resource.h>
#include <optional>
#include "guest/base/mutex.h"
#include "guest/base/own_memory.h"
#include "guest/base/syscall_hook.h"
#include "guest/native/process/mapping_list.h"
#include "guest/native/recorder/recorder.h"
#include "guest/native/recorder/state.h"

namespace cairn::guest {
namespace {

// This much address space is kept free for the loader's mappings and the growth of the stack, since
// those cannot be retried after they have failed.
constexpr std::size_t kHeadroomBytes = 8 << 20;

bool has_limit(int resource) {
  rlimit limit{};
  return sys(SYS_prlimit64, 0, resource, 0, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

void keep_headroom() {
  if (own_memory.headroom_bytes != 0 && recorder.holds_memory() &&
      !has_room_for(own_memory.headroom_bytes)) {
    recorder.release_memory();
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
  const std::size_t held = own_memory.mapped_bytes + 4 * kHeadroomBytes;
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
  own_memory.headroom_bytes = has_limit(RLIMIT_AS) || has_limit(RLIMIT_DATA) ? kHeadroomBytes : 0;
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
  const bool can_release = recorder.holds_memory();
  const long result = call_kernel(number, with);
  const std::size_t bytes = bytes_wanted(number, with);
  if (!can_release || bytes == 0) return result;
  if (number == SYS_brk ? result >= with[0] : result != -ENOMEM) {
    keep_headroom();
    return result;
  }
  // Another process may have set a limit meanwhile.
  read_memory_limits();
  if (own_memory.headroom_bytes == 0 || !would_fit_without_recorder(bytes)) return result;
  recorder.release_memory();
  return call_kernel(number, with);
}

namespace {

constinit Mutex locking_mutex;

// As mlockall, for the program's mappings alone. Nothing, if that cannot be tried.
std::optional<long> lock_programs_mappings(int flags) {
  const ScopedActivity scope(Activity::in_recorder);
  const Locked locked(locking_mutex);
  rlimit limit{};
  std::size_t bytes = 0;
  const auto add = [&](AddressRange mapping, bool is_own) { bytes += is_own ? 0 : mapping.bytes; };
  if (sys(SYS_prlimit64, 0, RLIMIT_MEMLOCK, 0, &limit) != 0 || !for_each_mapping(add)) return {};
  if (bytes > limit.rlim_cur) return -ENOMEM;

  bool is_locked = (flags & MCL_FUTURE) == 0 || sys(SYS_mlockall, flags & ~MCL_CURRENT) == 0;
  const auto lock = [&](AddressRange mapping, bool is_own) {
    if (is_own) return;
    const long result = (flags & MCL_ONFAULT) != 0
                            ? sys(SYS_mlock2, mapping.begin, mapping.bytes, MLOCK_ONFAULT)
                            : sys(SYS_mlock, mapping.begin, mapping.bytes);
    // Like mlockall, this passes over pages that cannot be read in, such as a stack's guard.
    is_locked &= result != -EPERM;
  };
  return for_each_mapping(lock) && is_locked ? std::optional<long>(0) : std::nullopt;
}

void unlock_own_mappings() {
  const ScopedActivity scope(Activity::in_recorder);
  const Locked locked(locking_mutex);
  for_each_mapping([](AddressRange mapping, bool is_own) {
    if (is_own) sys(SYS_munlock, mapping.begin, mapping.bytes);
  });
}

long lock_all(int flags) {
  // Set the flag first, since another thread's event may map memory at any moment.
  if ((flags & MCL_FUTURE) != 0) own_memory.is_locked = true;
  const long result = sys_for_program(SYS_mlockall, flags);
  if (result == 0 && (flags & MCL_CURRENT) != 0) unlock_own_mappings();
  if (result != -ENOMEM) return result;
  if (const std::optional<long> alone = lock_programs_mappings(flags)) return *alone;
  recorder.release_memory();
  return sys_for_program(SYS_mlockall, flags);
}

long hook_mlockall(int flags) { return with_errno(lock_all(flags)); }

long hook_raw_mlockall(long /*number*/, long flags, long, long, long, long, long) {
  return hook_mlockall(static_cast<int>(flags));
}

}  // namespace

bool install_memory_lock_hooks() {
  return replace_libc_function("mlockall", hook_mlockall) &&
         hook_system_call(SYS_mlockall, hook_raw_mlockall);
}

}  // namespace cairn::guest
