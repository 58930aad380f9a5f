#pragma once

#include <link.h>
#include <cstddef>
#include <cstdint>
#include "guest/base/loaded_object.h"
#include "guest/native/allocators/hooked_call.h"

// See call_new.S.
extern "C" void* cairn_call_new(std::size_t size, std::uintptr_t second, std::uintptr_t third,
                                std::uintptr_t function);

namespace cairn::guest {

// A program's own operator new may pass on a block from malloc, with or without a header, or carve
// one out of a pool. Which it did shows only from what it asked of malloc meanwhile.

struct InnerBlock {
  AddressRange range;
  Pool pool = {};
};

// For a block that was allocated within another allocation, and so was not recorded.
void note_inner_allocation(void* block, std::size_t size, Pool pool = Pool::shadow);

// A block from malloc that is at most this much larger than another holds nothing else.
inline constexpr std::size_t kMostWrapping = 256;

// What one allocator asked of another during this thread's present call.
struct NestedCalls {
  // Besides the block, an operator may allocate a record of it, before or after.
  std::array<InnerBlock, 2> first_and_last{};
  // The block that the heap last gave to another allocator in this thread.
  AddressRange last_heap_block;
  // One form of operator delete tends to call another.
  void* last_deleted = nullptr;
};
inline constinit thread_local NestedCalls nested_calls;

void* observe_own_new(const Hook& hook, const CallArguments& with, Anchor anchor);
// False if the block is not one that is counted.
bool observe_own_delete(const Hook& hook, void* block);

// libstdc++ or libc++, whose operators call malloc and free.
bool is_cxx_runtime(const link_map& map);

// Without a C++ runtime there are no hooks. One that a plug-in loads is seen through malloc.
void install_operator_hooks(bool is_malloc_hooked, bool has_own_operators);

}  // namespace cairn::guest
