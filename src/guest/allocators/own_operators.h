#pragma once

#include <cstddef>

#include "guest/allocators/hooked_call.h"
#include "guest/base/loaded_object.h"

// A program's own operator new may pass on a block from malloc, with or without a header, or carve
// one out of a pool. Which it did shows only from what it asked of malloc meanwhile.
namespace cairn::guest {

// For a block that was allocated within another allocation, and so was not recorded.
void note_inner_allocation(void* block, std::size_t size, Pool pool = Pool::shadow);

// A block from malloc that is at most this much larger than another holds nothing else.
inline constexpr std::size_t kMostWrapping = 256;

// The block that the heap last gave to another allocator in this thread.
inline constinit thread_local AddressRange last_inner_heap_block;

void* observe_own_new(const Hook& hook, const CallArguments& with, Anchor anchor);
// False if the block is not one that is counted.
bool observe_own_delete(const Hook& hook, void* block);

}  // namespace cairn::guest
