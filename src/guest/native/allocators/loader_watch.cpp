#include "guest/native/allocators/loader_watch.h"
#include <utility>
#include "guest/base/loaded_object.h"
#include "guest/native/allocators/client_requests.h"
#include "guest/native/allocators/detour.h"
#include "guest/native/allocators/header_requests.h"
#include "guest/native/allocators/malloc_family.h"
#include "guest/native/allocators/operator_new.h"
#include "guest/native/allocators/runtimes.h"
#include "guest/native/allocators/sanitizers.h"
#include "guest/native/allocators/unseen.h"
#include "guest/native/recorder/code_map.h"
#include "guest/native/recorder/recorder.h"

namespace cairn::guest {
namespace {

// struct r_debug_extended, which older headers lack. `r_next` is there from version 2.
struct LoaderNamespace {
  r_debug base;
  const LoaderNamespace* r_next;
};

// The loader tells debuggers of every change to its lists by calling an empty function, with its
// lock held and before any code of the new objects runs. That function is made to jump here.
// This lasts for one program.
struct LoaderWatch {
  const LoaderNamespace* first_namespace = nullptr;
  const link_map* loader = nullptr;
  // New objects are added at the end of a namespace's list. glibc has 16 namespaces.
  std::array<std::size_t, 16> objects_seen{};
  bool has_redirected_libc = false;
  bool is_redirection_refused = false;
  bool has_failed = false;
};
constinit LoaderWatch watch;

const LoaderNamespace* next_namespace(const LoaderNamespace* space) {
  return watch.first_namespace->base.r_version < 2 ? nullptr : space->r_next;
}

bool is_still_loaded(const link_map* wanted) {
  for (const auto* space = watch.first_namespace; space != nullptr; space = next_namespace(space)) {
    for (const link_map* map = space->base.r_map; map != nullptr; map = map->l_next) {
      if (map == wanted) return true;
    }
  }
  return false;
}

// Every namespace lists the loader.
bool is_loader_itself(const link_map& map) {
  return map.l_ld == nullptr || map.l_ld == watch.loader->l_ld;
}

Patched hook_object(const link_map& map, Arrival arrival) {
  const LoadedObject object(map);
  if (is_cxx_runtime(map) || object.file_name() == "linux-vdso.so.1") return {};
  note_if_runtime(object);
  accept_requests_from(map);
  const ObjectFile file(map);
  // Searching large files for these would pause a running program for too long.
  if (!object.is_libc() && !is_attached) patch_client_requests(map, file);
  Patched patched = patch_allocators(map, file, arrival);
  patched.has_allocator |= python::note_loaded(map, file);
  return patched;
}

void admit_plug_in(const link_map& map) {
  if (is_loader_itself(map)) return;
  // The threads that a second libc starts are unknown to the first.
  if (LoadedObject(map).is_libc()) *single_threaded_flag = 0;
  // If it was loaded with RTLD_DEEPBIND, which cannot be told, its calls go straight to libc.
  if (watch.is_redirection_refused) note_unseen(Unseen::code_is_locked);
  hook_object(map, Arrival::as_plug_in);
  recorder.code.note_loaded(map);
}

void on_loader_event() {
  ensure_started();
  if (this_process.status != Status::recording || this_thread.activity == Activity::in_recorder)
    return;
  const bool can_record = should_record_free();
  const ScopedActivity scope(Activity::in_recorder);
  if (!is_attached && !std::exchange(watch.has_redirected_libc, true)) {
    watch.is_redirection_refused = !redirect_libc_malloc_family();
  }

  const LoaderNamespace* space = watch.first_namespace;
  for (std::size_t& seen : watch.objects_seen) {
    if (space->base.r_state == r_debug::RT_CONSISTENT) {
      std::size_t count = 0;
      for (const link_map* map = space->base.r_map; map != nullptr; map = map->l_next) {
        if (++count > seen) admit_plug_in(*map);
      }
      if (count < std::exchange(seen, count)) {
        python::forget_if_unloaded(is_still_loaded);
        drop_patches(is_still_loaded, can_record);
      }
    }
    space = next_namespace(space);
    if (space == nullptr) break;
  }
}

// Without the loader's hook, a plug-in's allocator cannot be counted. It can still be found.
[[gnu::destructor]] void look_for_missed_plug_ins() {
  if (!watch.has_failed) return;
  ensure_started();
  if (this_process.status != Status::recording || this_thread.activity == Activity::in_recorder)
    return;
  const ScopedActivity scope(Activity::in_recorder);
  // The loader's lists do not change while its callback runs.
  dl_iterate_phdr(
      [](dl_phdr_info*, std::size_t, void*) {
        std::size_t count = 0;
        for (const auto* space = watch.first_namespace; space != nullptr;
             space = next_namespace(space)) {
          for (const link_map* map = space->base.r_map; map != nullptr; map = map->l_next) {
            if (++count <= watch.objects_seen[0] || is_loader_itself(*map)) continue;
            if (watch.is_redirection_refused ||
                (!is_cxx_runtime(*map) && defines_allocator(*map))) {
              note_unseen(Unseen::loader_unwatched);
            }
          }
        }
        return 1;
      },
      nullptr);
}

void find_loader() {
  // An executable that mentions _r_debug has a copy of it, which the loader does not update.
  watch.loader = LoadedObject::containing(_r_debug.r_brk);
  watch.first_namespace =
      reinterpret_cast<const LoaderNamespace*>(LoadedObject(*watch.loader).address("_r_debug"));
  watch.has_failed =
      !replace_empty_function(LoadedObject(*watch.loader), _r_debug.r_brk, on_loader_event);
  if (watch.has_failed && !is_attached)
    watch.is_redirection_refused = !redirect_libc_malloc_family();
}

// Hooks the allocators of the objects that are loaded now, and of those that will be. Returns what
// it found in the first.
Patched watch_loaded_objects() {
  if (watch.loader == nullptr) find_loader();
  drop_patches(is_still_loaded, false);
  Patched all{.is_loader_unwatched = watch.has_failed};
  watch.objects_seen = {};
  for (const link_map* map = _r_debug.r_map; map != nullptr; map = map->l_next) {
    ++watch.objects_seen[0];
    const bool is_libc = LoadedObject(*map).is_libc();
    if (map == &LoadedObject::recorder() || is_loader_itself(*map) || (is_libc && !is_attached)) {
      continue;
    }
    const Patched patched = hook_object(*map, Arrival::at_start);
    all.has_allocator |= patched.has_allocator && !is_libc;
    all.has_own_operators |= patched.has_own_operators;
  }
  // Only a program that is running already has loaded anything by dlmopen.
  const LoaderNamespace* space = watch.first_namespace;
  for (std::size_t& seen : std::span(watch.objects_seen).subspan(1)) {
    if (!is_attached || (space = next_namespace(space)) == nullptr) break;
    for (const link_map* map = space->base.r_map; map != nullptr; map = map->l_next, ++seen) {
      admit_plug_in(*map);
    }
  }
  return all;
}

}  // namespace

void find_next_functions() {
  bind_string_functions_to_libc();
  next_malloc_family.find();
}

Allocators install_allocator_hooks(bool is_recording) {
  if (is_recording) register_pool_fork_handlers();
  const link_map& library = LoadedObject::recorder();
  const bool is_malloc_hooked = first_to_define(_r_debug.r_map, "malloc") == &library;
  const bool is_libc_malloc = first_to_define(library.l_next, "malloc") == &LoadedObject::libc();
  const Patched patched = is_recording ? watch_loaded_objects() : Patched{};
  // A leak checker must be told of the loader's blocks, which only `record_watched_block` does.
  if (is_recording && find_leak_checker()) expect_pools();
  next_malloc_family.bypass_patches();
  install_operator_hooks(is_malloc_hooked, patched.has_own_operators);
  const bool is_glibc = is_malloc_hooked && is_libc_malloc && !patched.has_allocator;
  return {is_glibc ? ledger::Allocator::glibc : ledger::Allocator::size_classes, unseen_causes,
          is_glibc && !patched.has_own_operators, patched.is_loader_unwatched};
}

std::optional<Allocators> list_allocator_hooks() {
  const link_map* const owner = first_to_define(_r_debug.r_map, "malloc");
  const Patched patched = watch_loaded_objects();
  next_malloc_family.bypass_patches();
  if (hook_at(LoadedObject(*owner).address("malloc")) == nullptr) return std::nullopt;
  const bool is_glibc = owner == &LoadedObject::libc() && !patched.has_allocator;
  return Allocators{is_glibc ? ledger::Allocator::glibc : ledger::Allocator::size_classes,
                    unseen_causes, is_glibc && !patched.has_own_operators,
                    patched.is_loader_unwatched};
}

}  // namespace cairn::guest
