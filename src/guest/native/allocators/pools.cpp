#include "guest/native/allocators/pools.h"

#include <pthread.h>

#include <utility>

#include "guest/native/allocators/chunk_index.h"
#include "guest/native/allocators/sanitizers.h"
#include "guest/native/allocators/unseen.h"
#include "guest/native/recorder/recorder.h"
#include "guest/native/recorder/shadow.h"
#include "guest/session/ledger_file.h"

namespace cairn::guest {
namespace {

// Lasts as long as its thread.
struct PoolsOfThread {
  std::size_t expected_chunk_bytes = 0;
  bool holds_mutex_for_fork = false;
};
constinit thread_local PoolsOfThread pools_of_thread;

// For a new block. True if it is the chunk that was expected, and so not to be recorded.
bool note_possible_chunk(Pool pool, void* block, std::size_t size) {
  const std::size_t expected = std::exchange(pools_of_thread.expected_chunk_bytes, 0);
  if (expected != 0 && size >= expected) return true;
  if (block != nullptr && ledger::load(pools.are_expected) &&
      !pools.chunks.add({address_of(block), size, key_of(pool)})) {
    stop_recording(ledger::StopReason::no_memory);
  }
  return false;
}

// A signal handler that forks may have interrupted the holder of the mutex.
void hold_pools() {
  pools_of_thread.holds_mutex_for_fork = this_thread.activity != Activity::in_recorder;
  if (pools_of_thread.holds_mutex_for_fork) pools.mutex.lock();
}

void let_go_of_pools() {
  if (pools_of_thread.holds_mutex_for_fork) pools.mutex.unlock();
}

}  // namespace

bool release_from_table(Pool pool, std::uintptr_t address) {
  const Block freed = pools.table.take(key_of(pool), address);
  if (freed.site != 0) record_event(event_of(ledger::Event::release, address, freed));
  return freed.site != 0;
}

bool add_to_table(Pool pool, std::uintptr_t address, Block block) {
  if (block.site == 0) return false;
  if (!pools.table.exchange(key_of(pool), address, block)) {
    stop_recording(ledger::StopReason::no_memory);
    return false;
  }
  if (block.site == 0) return true;
  if (key_of(pool) >= key_of(Pool::shadow)) {
    ledger::increment(recorder.file.header().gaps.unseen_frees);
  }
  record_event(event_of(ledger::Event::release, address, block));
  return true;
}

Pool new_private_pool() {
  return static_cast<Pool>(key_of(Pool::operator_new) + ++pools.private_count);
}

void expect_pools() {
  // Several threads may be announcing their first blocks.
  const ChangingPools changing;
  if (pools.are_expected) return;
  if (!pools.chunks.start()) return note_unseen(Unseen::no_memory);
  recorder.sampler.track_every_block();
  ledger::publish(pools.are_expected, true);
  if (this_process.status != Status::recording) return;
  // The first pool may already have its chunks.
  recorder.shadow.for_each_block([](std::uintptr_t start, std::uint64_t size) {
    if (!pools.chunks.add({start, size, key_of(Pool::shadow)})) note_unseen(Unseen::no_memory);
  });
}

void register_pool_fork_handlers() {
  if (pthread_atfork(hold_pools, let_go_of_pools, let_go_of_pools) != 0) {
    note_unseen(Unseen::no_memory);
  }
}

void forget_pools() {
  pools.mutex = {};
  pools.table = {};
}

void release_pools() {
  pools.are_expected = false;
  pools.table.release();
  pools.chunks.release();
}

bool were_pools_changing() {
  if (!pools.mutex.try_lock()) return true;
  pools.mutex.unlock();
  return false;
}

void expect_chunk(std::size_t size) {
  pools_of_thread.expected_chunk_bytes = std::max<std::size_t>(size, 1);
}

[[gnu::noinline]] void record_watched_block(void* block, std::size_t size, Anchor anchor) {
  excuse_loaders_block(block, anchor[1]);
  if (!note_possible_chunk(Pool::shadow, block, size)) record_allocation(block, size, anchor);
}

bool withdraw_chunk_around(Pool pool, void* block) {
  if (!ledger::load(pools.are_expected)) return false;
  return pools.chunks.find(address_of(block), [&](const Chunk& chunk) {
    const auto owner = static_cast<Pool>(chunk.pool);
    // A block that is announced twice must not count as its own chunk.
    if (owner == pool && pool != Pool::shadow && chunk.start == address_of(block)) return false;
    const auto is_live = [&] { return recorder.shadow.find(chunk.start).size == chunk.size; };
    if (owner == Pool::shadow && !is_live()) return false;
    // Several threads may be carving their first blocks.
    const ChangingPools changing;
    if (owner != Pool::shadow) {
      return pools.table.find(chunk.pool, chunk.start).size == chunk.size &&
             release_from_table(owner, chunk.start);
    }
    if (is_live()) record_free(reinterpret_cast<void*>(chunk.start));
    return true;
  });
}

void withdraw_heap_block_if_around(std::uintptr_t heap_block, void* block) {
  if (heap_block != 0 && address_of(block) - heap_block < recorder.shadow.find(heap_block).size) {
    record_free(reinterpret_cast<void*>(heap_block));
  }
}

void record_allocation_in(Pool pool, void* block, std::size_t size, Anchor anchor) {
  if (pool == Pool::shadow) return record_heap_block(block, size, anchor);
  if (note_possible_chunk(pool, block, size) || block == nullptr) return;
  const Block added{find_site(anchor, size), size};
  const ChangingPools changing;
  if (add_to_table(pool, address_of(block), added)) {
    record_event(event_of(ledger::Event::allocation, address_of(block), added));
  }
}

bool record_free_in(Pool pool, void* block) {
  if (pool == Pool::shadow) {
    const bool is_known = recorder.shadow.find(address_of(block)).site != 0;
    if (is_known) record_free(block);
    return is_known;
  }
  const ChangingPools changing;
  return release_from_table(pool, address_of(block));
}

Block begin_resize_in(Pool pool, void* old_block) {
  if (old_block == nullptr) return {};
  if (pool == Pool::shadow) return begin_resize(old_block);
  const ChangingPools changing;
  return pools.table.take(key_of(pool), address_of(old_block));
}

void finish_resize_in(Pool pool, void* old_block, Block old, void* block, std::size_t size,
                      Anchor anchor) {
  excuse_loaders_block(block, anchor[1]);
  if (note_possible_chunk(pool, block, size)) block = nullptr;
  if (pool == Pool::shadow) return finish_resize(old_block, old, block, size, anchor);
  if (old.site == 0) return record_allocation_in(pool, block, size, anchor);
  const ledger::Event from = event_of(ledger::Event::release, address_of(old_block), old);
  if (block == nullptr) return record_event(from);
  const Block added{find_site(anchor, size), size};
  const ChangingPools changing;
  if (add_to_table(pool, address_of(block), added)) {
    record_resize(from, event_of(ledger::Event::allocation, address_of(block), added));
  }
}

void cancel_resize_in(Pool pool, void* old_block, Block old) {
  if (pool == Pool::shadow) return cancel_resize(old_block, old);
  const ChangingPools changing;
  add_to_table(pool, address_of(old_block), old);
}

void record_clearing(Pool pool) {
  const ChangingPools changing;
  for_each_block_in(pool, [&](std::uintptr_t address) { release_from_table(pool, address); });
}

void record_unmapped_blocks(Pool pool) {
  const ChangingPools changing;
  std::uintptr_t page = 0;
  bool is_mapped = false;
  for_each_block_in(pool, [&](std::uintptr_t address) {
    if (page != (address & -cpu::page_bytes())) {
      page = address & -cpu::page_bytes();
      is_mapped = is_readable(page);
    }
    if (!is_mapped) release_from_table(pool, address);
  });
}

bool has_block(Pool pool, void* block) {
  if (pool == Pool::shadow) return recorder.shadow.find(address_of(block)).site != 0;
  const ChangingPools changing;
  return pools.table.find(key_of(pool), address_of(block)).site != 0;
}

}  // namespace cairn::guest
