#pragma once

#include <cstddef>
#include <cstdint>

#include "guest/recorder/record.h"

// Blocks that the shadow cannot hold, since they may lie anywhere, even inside other blocks. No
// byte counts twice: a block stops counting once another is carved out of it.
namespace cairn::guest {

// A program's own pools are known by addresses. These cannot be among them.
enum class Pool : std::uintptr_t {
  shadow = ~std::uintptr_t{0} - 2,  // Not a pool: where the heap's blocks are.
  operator_new,
  plug_ins,  // Allocators that came too late for the shadow to make room for small blocks.
};

// Until some object is found that may have pools, the heap's blocks need no watching.
inline constinit bool may_have_pools = false;
void expect_pools();
void register_pool_fork_handlers();
// When the ledger starts empty.
void forget_pools();

void expect_chunk(std::size_t size);
// Stops counting the block, if any, that holds this one.
void withdraw_chunk_around(Pool pool, void* block);

void record_watched_block(void* block, std::size_t size, Anchor anchor);

[[gnu::always_inline]] inline void record_heap_block(void* block, std::size_t size, Anchor anchor) {
  if (may_have_pools) [[unlikely]] {
    return record_watched_block(block, size, anchor);
  }
  record_allocation(block, size, anchor);
}

// As in record.h, for any pool. `record_free_in` says whether the pool had the block.
void record_allocation_in(Pool pool, void* block, std::size_t size, Anchor anchor);
bool record_free_in(Pool pool, void* block);
Block begin_resize_in(Pool pool, void* old_block);
void finish_resize_in(Pool pool, void* old_block, Block old, void* block, std::size_t size,
                      Anchor anchor);
void cancel_resize_in(Pool pool, void* old_block, Block old);
void record_clearing(Pool pool);

}  // namespace cairn::guest
