#include "guest/process/memory_locks.h"

#include <sys/resource.h>

#include <optional>

#include "guest/base/mutex.h"
#include "guest/base/own_memory.h"
#include "guest/base/replace_x86_64.h"
#include "guest/base/syscall_hook.h"
#include "guest/recorder/mapping_list.h"
#include "guest/recorder/release.h"
#include "guest/recorder/state.h"

namespace cairn::guest {
namespace {

constinit Mutex locking_mutex;

// As mlockall, for the program's mappings alone. Nothing, if that cannot be tried.
std::optional<long> lock_programs_mappings(int flags) {
  const Doing doing(Activity::in_recorder);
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
  const Doing doing(Activity::in_recorder);
  const Locked locked(locking_mutex);
  for_each_mapping([](AddressRange mapping, bool is_own) {
    if (is_own) sys(SYS_munlock, mapping.begin, mapping.bytes);
  });
}

long lock_all(int flags) {
  // First, since another thread's event may map memory at any moment.
  if ((flags & MCL_FUTURE) != 0) are_new_mappings_locked = true;
  const long result = sys_for_program(SYS_mlockall, flags);
  if (result == 0 && (flags & MCL_CURRENT) != 0) unlock_own_mappings();
  if (result != -ENOMEM) return result;
  if (const std::optional<long> alone = lock_programs_mappings(flags)) return *alone;
  release_recorder_memory();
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
