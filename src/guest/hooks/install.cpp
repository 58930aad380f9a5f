#include "guest/hooks/install.h"

#include <utility>

#include "guest/allocators/loader_watch.h"
#include "guest/base/loaded_object.h"
#include "guest/hooks/exec.h"
#include "guest/hooks/exit.h"
#include "guest/hooks/malloc_family.h"
#include "guest/hooks/operator_new.h"
#include "guest/hooks/wait.h"

namespace cairn::guest {

void find_next_functions() {
  next_malloc_family.find();
  find_next_wait_functions();
}

Allocators install_hooks(bool is_recording) {
  if (is_recording) {
    install_exec_hook();
    install_exit_hook();
    register_pool_fork_handlers();
  }
  const link_map& recorder = LoadedObject::recorder();
  const bool is_malloc_hooked = first_to_define(_r_debug.r_map, "malloc") == &recorder;
  const bool is_libc_malloc = first_to_define(recorder.l_next, "malloc") == &LoadedObject::libc();
  const Patched patched = is_recording ? watch_loaded_objects() : Patched{};
  next_malloc_family.bypass_patches();
  install_operator_hooks(is_malloc_hooked, patched.has_own_operators);
  const bool is_glibc = is_malloc_hooked && is_libc_malloc && !patched.has_allocator;
  return {is_glibc ? ledger::Allocator::glibc : ledger::Allocator::size_classes, patched.has_unseen,
          is_glibc && !patched.has_own_operators};
}

void start_address_sanitizer() {
  auto& recorder = const_cast<link_map&>(LoadedObject::recorder());
  // First of all, since even a strcmp may start it.
  char* const name = std::exchange(recorder.l_name, recorder.l_next->l_name);
  void (*start)() = nullptr;
  find_next(start, "__asan_init");
  if (start != nullptr) start();
  recorder.l_name = name;
}

}  // namespace cairn::guest
