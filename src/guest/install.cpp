#include "guest/install.h"

#include "guest/allocators/loader_watch.h"
#include "guest/allocators/malloc_family.h"
#include "guest/allocators/operator_new.h"
#include "guest/allocators/sanitizers.h"
#include "guest/allocators/unseen.h"
#include "guest/base/loaded_object.h"
#include "guest/process/exec.h"
#include "guest/process/exit.h"

namespace cairn::guest {

void find_next_functions() {
  bind_string_functions_to_libc();
  next_malloc_family.find();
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
  if (is_recording && find_leak_checker()) expect_pools();  // So that every block is watched.
  next_malloc_family.bypass_patches();
  install_operator_hooks(is_malloc_hooked, patched.has_own_operators);
  const bool is_glibc = is_malloc_hooked && is_libc_malloc && !patched.has_allocator;
  return {is_glibc ? ledger::Allocator::glibc : ledger::Allocator::size_classes, unseen_causes,
          is_glibc && !patched.has_own_operators, patched.is_loader_unwatched};
}

}  // namespace cairn::guest
