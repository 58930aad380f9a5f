#include "guest/base/syscall_hook.h"

#include <array>

namespace cairn::guest {

// For syscall_entry.S, which knows the table's size.
extern "C" {
[[gnu::used]] constinit std::array<SystemCallHook*, 512> cairn_system_call_hooks{};
[[gnu::used]] long cairn_system_call_failed(long result) { return with_errno(result); }
void cairn_system_call_entry();
}

bool hook_system_call(long number, SystemCallHook* hook) {
  static constinit bool is_patched = false;
  cairn_system_call_hooks[static_cast<std::size_t>(number)] = hook;
  if (!is_patched) is_patched = replace_libc_function("syscall", cairn_system_call_entry);
  return is_patched;
}

}  // namespace cairn::guest
