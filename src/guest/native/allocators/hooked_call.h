#pragma once

#include <array>
#include <cstdint>

#include "guest/native/allocators/pools.h"
#include "guest/native/allocators/signatures.h"

namespace cairn::guest {

using CallArguments = std::array<std::uintptr_t, 6>;

// What the hooks of one allocator share.
struct HeapState {
  Pool heap = Pool::shadow;             // Where the blocks of its malloc are.
  Pool operators = Pool::operator_new;  // Where those are that its operator new carves from a pool.
  std::size_t header_bytes = 0;         // What its operator new puts before a block from malloc.
  bool has_carved = false;
};
inline constinit HeapState program_heap;

// One function of an allocator, and how to observe it.
struct Hook {
  const Signature* signature = nullptr;
  std::uintptr_t original = 0;  // Does the work, unobserved.
  Pool pool = Pool::shadow;
  // An operator new or delete that may be built on malloc, or on memory that came from it.
  bool may_use_heap = false;
  bool may_carve = false;       // Its blocks may lie in one that is counted.
  bool is_also_delete = false;  // A `free` that operator delete is another name for.
  bool is_also_new = false;     // Likewise a `malloc`, which may therefore throw.
  bool is_folded = false;       // An unrelated function has the same address.
  HeapState* state = &program_heap;
  std::uintptr_t visit_heap = 0;  // mi_heap_visit_blocks, if it was linked.
};

// Calls the function and records what it did. For one that returns nothing, `result` is left alone.
void observe_call(const Hook& hook, const CallArguments& with, Anchor anchor,
                  std::uintptr_t& result);

// The same for a function whose result may take two registers.
void observe_detoured_call(const Hook& hook, const CallArguments& with, Anchor anchor,
                           std::uintptr_t& result, std::uintptr_t& second_result);

}  // namespace cairn::guest
