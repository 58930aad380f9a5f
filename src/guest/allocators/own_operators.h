#pragma once

#include <cstddef>

#include "guest/allocators/hooked_call.h"

// A program's own operator new may pass on a block from malloc, with or without a header, or carve
// one out of a pool. Which it did shows only from what it asked of malloc meanwhile.
namespace cairn::guest {

// For a block that was allocated within another allocation, and so was not recorded.
void note_inner_allocation(void* block, std::size_t size);

void* observe_own_new(const Hook& hook, const CallArguments& with, Anchor anchor);
void observe_own_delete(const Hook& hook, void* block);

}  // namespace cairn::guest
