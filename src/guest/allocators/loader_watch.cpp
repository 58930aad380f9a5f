#include "guest/allocators/loader_watch.h"

#include <sys/single_threaded.h>

#include <utility>

#include "guest/allocators/client_requests.h"
#include "guest/allocators/detour.h"
#include "guest/allocators/malloc_family.h"
#include "guest/allocators/operator_new.h"
#include "guest/allocators/requests.h"
#include "guest/allocators/unseen.h"
#include "guest/recorder/code_map.h"

// The loader tells debuggers of every change to its lists by calling an empty function, with its
// lock held and before any code of the new objects runs. That function is made to jump here.
namespace cairn::guest {
namespace {

constinit const r_debug_extended* first_namespace = nullptr;
constinit const link_map* loader_map = nullptr;
// New objects are added at the end of a namespace's list. glibc has 16 namespaces.
constinit std::array<std::size_t, 16> objects_seen{};
constinit bool has_redirected_libc = false;
constinit bool is_redirection_refused = false;
constinit bool is_loader_unwatched = false;

const r_debug_extended* next_namespace(const r_debug_extended* space) {
  return first_namespace->base.r_version < 2 ? nullptr : space->r_next;
}

bool is_still_loaded(const link_map* wanted) {
  for (const auto* space = first_namespace; space != nullptr; space = next_namespace(space)) {
    for (const link_map* map = space->base.r_map; map != nullptr; map = map->l_next) {
      if (map == wanted) return true;
    }
  }
  return false;
}

// Every namespace lists the loader.
bool is_loader_itself(const link_map& map) {
  return map.l_ld == nullptr || map.l_ld == loader_map->l_ld;
}

Patched hook_object(const link_map& map, Arrival arrival) {
  const LoadedObject object(map);
  if (is_cxx_runtime(map) || object.file_name() == "linux-vdso.so.1") return {};
  accept_requests_from(map);
  const ObjectFile file(map);
  if (!object.is_libc()) patch_client_requests(map, file);
  return patch_allocators(map, file, arrival);
}

void admit_plug_in(const link_map& map) {
  if (is_loader_itself(map)) return;
  // The threads that a second libc starts are unknown to the first.
  if (LoadedObject(map).is_libc()) __libc_single_threaded = 0;
  // If it was loaded with RTLD_DEEPBIND, which cannot be told, its calls go straight to libc.
  if (is_redirection_refused) note_unseen(Unseen::code_is_locked);
  hook_object(map, Arrival::as_plug_in);
  code_map.note_loaded(map);
}

void on_loader_event() {
  ensure_started();
  if (this_process.status != Status::recording || activity == Activity::in_recorder) return;
  const bool can_record = should_record_free();
  const Doing doing(Activity::in_recorder);
  if (!std::exchange(has_redirected_libc, true)) {
    is_redirection_refused = !redirect_libc_malloc_family();
  }

  const r_debug_extended* space = first_namespace;
  for (std::size_t& seen : objects_seen) {
    if (space->base.r_state == r_debug::RT_CONSISTENT) {
      std::size_t count = 0;
      for (const link_map* map = space->base.r_map; map != nullptr; map = map->l_next) {
        if (++count > seen) admit_plug_in(*map);
      }
      if (count < std::exchange(seen, count)) drop_patches(is_still_loaded, can_record);
    }
    space = next_namespace(space);
    if (space == nullptr) break;
  }
}

// Without the loader's hook, a plug-in's allocator cannot be counted. It can still be found.
[[gnu::destructor]] void look_for_missed_plug_ins() {
  if (!is_loader_unwatched) return;
  ensure_started();
  if (this_process.status != Status::recording || activity == Activity::in_recorder) return;
  const Doing doing(Activity::in_recorder);
  // The loader's lists do not change while its callback runs.
  dl_iterate_phdr(
      [](dl_phdr_info*, std::size_t, void*) {
        std::size_t count = 0;
        for (const auto* space = first_namespace; space != nullptr; space = next_namespace(space)) {
          for (const link_map* map = space->base.r_map; map != nullptr; map = map->l_next) {
            if (++count <= objects_seen[0] || is_loader_itself(*map)) continue;
            if (is_redirection_refused || (!is_cxx_runtime(*map) && defines_allocator(*map))) {
              note_unseen(Unseen::loader_unwatched);
            }
          }
        }
        return 1;
      },
      nullptr);
}

}  // namespace

Patched watch_loaded_objects() {
  // An executable that mentions _r_debug has a copy of it, which the loader does not update.
  loader_map = LoadedObject::containing(_r_debug.r_brk);
  const LoadedObject loader(*loader_map);
  first_namespace = reinterpret_cast<const r_debug_extended*>(loader.address("_r_debug"));

  Patched all;
  const link_map* const recorder = &LoadedObject::recorder();
  for (const link_map* map = _r_debug.r_map; map != nullptr; map = map->l_next) {
    ++objects_seen[0];
    if (map == recorder || is_loader_itself(*map) || LoadedObject(*map).is_libc()) continue;
    const Patched patched = hook_object(*map, Arrival::at_start);
    all.has_allocator |= patched.has_allocator;
    all.has_own_operators |= patched.has_own_operators;
  }
  is_loader_unwatched = !replace_empty_function(loader, _r_debug.r_brk, on_loader_event);
  if (is_loader_unwatched) is_redirection_refused = !redirect_libc_malloc_family();
  all.is_loader_unwatched = is_loader_unwatched;
  return all;
}

}  // namespace cairn::guest
