#pragma once

#include <link.h>

#include <cstdint>

#include "guest/allocators/hooked_call.h"

namespace cairn::guest {

enum class Arrival : std::uint8_t { at_start, as_plug_in };

struct Patched {
  bool has_allocator = false;
  bool has_own_operators = false;
  bool is_loader_unwatched = false;
  bool has_unseen = false;
};

// Hooks the allocation functions that an object defines, by patching their entries: interposing
// misses an executable's, and exporting names like mallocx would fool programs that look for them.
// None of the object's code may be running. The caller is the only thread, or has the loader's
// lock.
Patched patch_allocators(const link_map& map, Arrival arrival);

// The hook of a function that was patched, or null.
const Hook* hook_at(std::uintptr_t function);

// Frees what was made for objects for which `is_loaded` is false.
void drop_patches(bool (*is_loaded)(const link_map*));

}  // namespace cairn::guest
