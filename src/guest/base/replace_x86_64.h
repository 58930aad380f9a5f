#pragma once

#include <array>
#include <cstdint>

#include "guest/base/loaded_object.h"
#include "guest/base/system.h"

namespace cairn::guest {

// Makes one of libc's system call wrappers jump to a replacement that makes the call itself.
// Unlike interposing, this also catches libc's own calls. Only for use with a single thread.
template <class Function>
bool replace_libc_function(const char* name, Function* replacement) {
  struct [[gnu::packed]] Jump {
    std::array<std::uint8_t, 4> landing_pad = {0xf3, 0x0f, 0x1e, 0xfa};  // endbr64
    std::array<std::uint8_t, 2> load = {0x49, 0xbb};                     // mov $target, %r11
    std::uintptr_t target;
    std::array<std::uint8_t, 3> jump = {0x41, 0xff, 0xe3};  // jmp *%r11
  };
  const LoadedObject libc(LoadedObject::libc());
  const ElfW(Sym)* symbol = libc.find(name);
  return symbol != nullptr && symbol->st_size >= sizeof(Jump) &&
         libc.overwrite(libc.address(name), Jump{.target = address_of(replacement)});
}

}  // namespace cairn::guest
