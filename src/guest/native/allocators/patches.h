#pragma once

#include <link.h>

#include <cstdint>

#include "guest/base/object_file.h"
#include "guest/native/allocators/hooked_call.h"

namespace cairn::guest {

enum class Arrival : std::uint8_t { at_start, as_plug_in };

struct Patched {
  bool has_allocator = false;
  bool has_own_operators = false;
  bool has_pools = false;
  bool is_loader_unwatched = false;
};

// Hooks the allocation functions that an object defines, by patching their entries: interposing
// misses an executable's, and exporting names like mallocx would fool programs that look for them.
// None of the object's code may be running, unless cairn is to write the patches. The caller is the
// only thread, or has the loader's lock.
Patched patch_allocators(const link_map& map, const ObjectFile& file, Arrival arrival);

// Whether the object has a malloc or the like. It is not changed.
bool defines_allocator(const link_map& map);

// The hook of a function that was patched, or null.
const Hook* hook_at(std::uintptr_t function);

// Frees what was made for objects for which `is_loaded` is false. If the thread `can_record`, so
// are the blocks that lay in them.
void drop_patches(bool (*is_loaded)(const link_map*), bool can_record);

}  // namespace cairn::guest
