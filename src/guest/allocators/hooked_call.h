#pragma once

#include <array>
#include <cstdint>

#include "guest/allocators/pools.h"
#include "guest/allocators/signatures.h"

namespace cairn::guest {

using CallArguments = std::array<std::uintptr_t, 6>;

// One function of an allocator, and how to observe it.
struct Hook {
  const Signature* signature = nullptr;
  std::uintptr_t original = 0;  // Does the work, unobserved.
  Pool pool = Pool::shadow;
  // An operator new or delete that may be built on malloc, or on memory that came from it.
  bool may_use_heap = false;
  bool is_also_delete = false;    // A `free` that operator delete is another name for.
  std::uintptr_t visit_heap = 0;  // mi_heap_visit_blocks, for the hook of mi_heap_destroy.
};

// Calls the function and records what it did. For one that returns nothing, `result` is left alone.
void observe_call(const Hook& hook, const CallArguments& with, Anchor anchor,
                  std::uintptr_t& result);

}  // namespace cairn::guest
