#include "guest/hooks/install.h"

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
  }
  const link_map& recorder = LoadedObject::recorder();
  const bool is_malloc_hooked = first_to_define(_r_debug.r_map, "malloc") == &recorder;
  const bool is_libc_malloc = first_to_define(recorder.l_next, "malloc") == &LoadedObject::libc();
  const NewOwner new_owner = install_operator_hooks(is_malloc_hooked);
  const bool is_glibc = is_malloc_hooked && is_libc_malloc && new_owner != NewOwner::allocator;
  return {is_glibc ? ledger::Allocator::glibc : ledger::Allocator::size_classes, !is_malloc_hooked};
}

}  // namespace cairn::guest
