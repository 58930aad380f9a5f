#include "guest/native/allocators/sanitizers.h"

#include <utility>

#include "guest/base/loaded_object.h"
#include "guest/base/relocations.h"
#include "guest/base/system.h"
#include "guest/native/recorder/code_map.h"
#include "guest/native/recorder/recorder.h"

namespace cairn::guest {
namespace {

using IgnoreLeak = void(const void*);
constinit IgnoreLeak* ignore_leak = nullptr;

}  // namespace

void bind_string_functions_to_libc() {
  const link_map& library = LoadedObject::recorder();
  const LoadedObject libc(LoadedObject::libc());
  for_each_relocation(library, [&](const Relocation& relocation) {
    const auto begins = [name = relocation.name](const char* with) {
      return name[0] == with[0] && name[1] == with[1] && name[2] == with[2];
    };
    const std::uintptr_t own = begins("mem") || begins("str") ? libc.address(relocation.name) : 0;
    // If the page stays read-only, the recorder calls the program's function, which does the same.
    if (own != 0 && own != relocation.word &&
        sys(SYS_mprotect, address_of(&relocation.word) & -cpu::page_bytes(), cpu::page_bytes(),
            PROT_READ | PROT_WRITE) == 0) {
      relocation.word = own;
    }
  });
}

void start_address_sanitizer() {
  void (*start)() = nullptr;
  find_next(start, "__asan_init");
  if (start == nullptr) return;
  auto& library = const_cast<link_map&>(LoadedObject::recorder());
  char* const name = std::exchange(library.l_name, library.l_next->l_name);
  start();
  library.l_name = name;
}

bool find_leak_checker() {
  constexpr const char* kName = "__lsan_ignore_object";
  const link_map* owner = first_to_define(_r_debug.r_map, kName);
  if (owner == nullptr) return false;
  ignore_leak = reinterpret_cast<IgnoreLeak*>(LoadedObject(*owner).address(kName));
  return true;
}

void excuse_loaders_block(const void* block, std::uintptr_t caller) {
  if (ignore_leak != nullptr && block != nullptr && recorder.code.is_loader(caller))
    ignore_leak(block);
}

}  // namespace cairn::guest
