#pragma once

#include <sys/syscall.h>

#include <cerrno>
#include "guest/base/loaded_object.h"
#include "guest/base/system.h"

// The one hook of libc's syscall(). To see a system call that is made through it, pass its number
// to `hook_system_call`. All others go straight to the kernel.
namespace cairn::guest {

// Runs in place of syscall(), with its arguments, and so makes the call itself and sets errno.
// Calls that return on another stack, or twice, cannot have one: clone, vfork, rt_sigreturn.
using SystemCallHook = long(long number, long a, long b, long c, long d, long e, long f);

// A number has one hook. False if libc cannot be patched. Only for use with a single thread.
[[nodiscard]] bool hook_system_call(long number, SystemCallHook* hook);

// Makes one of libc's system call wrappers jump to a replacement that makes the call itself.
// Unlike interposing, this also catches libc's own calls. Only for use with a single thread.
template <class Function>
bool replace_libc_function(const char* name, Function* replacement,
                           const link_map& part_of_libc = LoadedObject::libc()) {
  const LoadedObject libc(part_of_libc);
  const ElfW(Sym)* symbol = libc.find(name);
  return symbol != nullptr && symbol->st_size >= sizeof(cpu::AbsoluteJump) &&
         libc.overwrite(libc.address(name), cpu::AbsoluteJump{.target = address_of(replacement)});
}

// What libc's wrappers return for a result of the kernel's.
inline long with_errno(long result) {
  constexpr long kLastError = 4095;
  if (result >= 0 || result < -kLastError) return result;
  errno = static_cast<int>(-result);
  return -1;
}

}  // namespace cairn::guest
