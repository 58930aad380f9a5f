#include "guest/native/allocators/client_requests.h"

#include <algorithm>

#include "guest/base/loaded_object.h"
#include "guest/native/allocators/pools.h"
#include "guest/native/recorder/recorder.h"
#include "guest/native/recorder/thread.h"
#include "guest/session/session_link.h"
#include "ledger/gaps.h"

namespace cairn::guest {
namespace {

// Inside a hooked function, such as an operator new, a block is that function's.
bool may_announce() { return is_plain_call() || should_record_allocation(); }

void announce_block(Pool pool, std::uintptr_t address, std::size_t size, Anchor anchor) {
  auto* const block = reinterpret_cast<void*>(address);
  if (!pools.are_expected) expect_pools();
  // The index of chunks lacks small ones, such as a block that a wrapper puts a header on.
  if (!withdraw_chunk_around(pool, block)) {
    withdraw_heap_block_if_around(this_thread.attached->newest_block, block);
  }
  record_allocation_in(pool, block, size, anchor);
}

// Massif counts a chunk as well as the blocks in it. Any number of those may share an address, and
// the newest is freed first. So in the table each address is a pool, whose blocks are numbered.
std::uintptr_t pool_at(std::uintptr_t address) { return address | std::uintptr_t{1} << 62; }

void record_announced(ledger::Event::Kind kind, std::uintptr_t address, Block block) {
  record_event({address, block.size, block.site, kind, 0, /*is_announced=*/1});
}

void push_block_for_massif(std::uintptr_t address, std::size_t size, Anchor anchor) {
  const Block added{find_site(anchor), size};
  const ChangingPools changing;
  const std::uintptr_t pool = pool_at(address);
  if (add_to_table(static_cast<Pool>(pool), pools.table.next_in(pool) + 1, added)) {
    record_announced(ledger::Event::allocation, address, added);
  }
}

bool pop_block_for_massif(std::uintptr_t address) {
  const ChangingPools changing;
  const Block freed = pools.table.take(pool_at(address), pools.table.next_in(pool_at(address)));
  if (freed.site != 0) record_announced(ledger::Event::release, address, freed);
  return freed.site != 0;
}

void record_malloc_like(std::uintptr_t block, std::size_t size, Anchor anchor) {
  if (block == 0 || !may_announce()) return;
  if (recorder.settings().journal) return push_block_for_massif(block, size, anchor);
  announce_block(Pool::client_requests, block, size, anchor);
}

void record_free_like(std::uintptr_t address) {
  if (address == 0) return;
  auto* const block = reinterpret_cast<void*>(address);
  const bool was_announced = recorder.settings().journal
                                 ? pop_block_for_massif(address)
                                 : record_free_in(Pool::client_requests, block);
  if (!was_announced) record_free_in(Pool::shadow, block);
}

// A pool that the MEMPOOL requests describe.
//
// If it has the flag AUTO_FREE, its blocks are superblocks: freeing one frees the MALLOCLIKE blocks
// in it. By then the superblock no longer counts, so its size is kept under a second key.
class Mempool {
 public:
  explicit Mempool(std::uintptr_t name)
      : pool_(static_cast<Pool>(name % kSuperblocksBit)),
        superblocks_(static_cast<Pool>(key_of(pool_) | kSuperblocksBit)) {}

  void create(std::uintptr_t flags) const {
    constexpr std::uintptr_t kAutoFree = 1;
    if ((flags & kAutoFree) == 0) return;
    const ChangingPools changing;
    note_superblock({kAutoFreeMark, 0});
  }

  void destroy() const {
    record_clearing(pool_);
    const ChangingPools changing;
    for_each_block_in(superblocks_, [&](std::uintptr_t block) { release_superblock(block); });
  }

  void allocate(AddressRange block, Anchor anchor) const {
    if (block.begin == 0 || !may_announce()) return;
    announce_block(pool_, block.begin, block.bytes, anchor);
    const ChangingPools changing;
    if (pools.table.find(key_of(superblocks_), kAutoFreeMark).site != 0) note_superblock(block);
  }

  void release(std::uintptr_t block) const {
    const ChangingPools changing;
    release_from_table(pool_, block);
    release_superblock(block);
  }

  // Frees the blocks outside of a range, and cuts those that are partly in it.
  void trim(AddressRange kept) const {
    const ChangingPools changing;
    for_each_block_in(pool_, [&](std::uintptr_t address) {
      const Block block = pools.table.find(key_of(pool_), address);
      const std::uintptr_t begin = std::max(address, kept.begin);
      const std::uintptr_t end = std::min(address + block.size, kept.begin + kept.bytes);
      if (begin == address && end == address + block.size) return;
      release_from_table(pool_, address);
      if (begin >= end) return;
      const Block rest{block.site, end - begin};
      if (add_to_table(pool_, begin, rest)) {
        record_event(event_of(ledger::Event::allocation, begin, rest));
      }
    });
  }

  void move_to(const Mempool& other) const {
    if (other.pool_ == pool_) return;
    const ChangingPools changing;
    for_each_block_in(pool_, [&](std::uintptr_t address) {
      add_to_table(other.pool_, address, pools.table.take(key_of(pool_), address));
    });
    for_each_block_in(superblocks_, [&](std::uintptr_t address) {
      other.note_superblock({address, pools.table.take(key_of(superblocks_), address).size});
    });
  }

  void change(std::uintptr_t old_address, AddressRange block, Anchor anchor) const {
    if (!may_announce()) return;
    auto* const old_block = reinterpret_cast<void*>(old_address);
    if (const Block old = begin_resize_in(pool_, old_block); old.site != 0) {
      finish_resize_in(pool_, old_block, old, reinterpret_cast<void*>(block.begin), block.bytes,
                       anchor);
    }
    const ChangingPools changing;
    if (pools.table.take(key_of(superblocks_), old_address).site != 0) note_superblock(block);
  }

 private:
  static constexpr std::uintptr_t kSuperblocksBit = std::uintptr_t{1} << 61;
  static constexpr std::uintptr_t kAutoFreeMark = 1;  // An address that no superblock has.

  void note_superblock(AddressRange range) const {
    Block row{.site = 1, .size = range.bytes};  // The table takes a site of 0 for no row.
    if (range.begin != 0 && !pools.table.exchange(key_of(superblocks_), range.begin, row)) {
      stop_recording(ledger::StopReason::no_memory);
    }
  }

  void release_superblock(std::uintptr_t address) const {
    const AddressRange range{address, pools.table.take(key_of(superblocks_), address).size};
    if (range.bytes == 0) return;
    for_each_block_in(Pool::client_requests, [&](std::uintptr_t block) {
      if (range.contains(block)) release_from_table(Pool::client_requests, block);
    });
  }

  Pool pool_;
  Pool superblocks_;
};

void record_mempool_request(const ClientRequest& request, Anchor anchor) {
  const auto& with = request.arguments;
  const Mempool pool(with[0]);
  switch (request.kind) {
    case ClientRequest::create_mempool: return pool.create(with[3]);
    case ClientRequest::destroy_mempool: return pool.destroy();
    case ClientRequest::mempool_alloc: return pool.allocate({with[1], with[2]}, anchor);
    case ClientRequest::mempool_free: return pool.release(with[1]);
    case ClientRequest::mempool_trim: return pool.trim({with[1], with[2]});
    case ClientRequest::move_mempool: return pool.move_to(Mempool(with[1]));
    case ClientRequest::mempool_change: return pool.change(with[1], {with[2], with[3]}, anchor);
    default: return;
  }
}

}  // namespace

void record_client_request(const ClientRequest& request, Anchor anchor) {
  if (!is_plain_call() && !should_record_free()) return;
  const auto& with = request.arguments;
  switch (request.kind) {
    case ClientRequest::malloc_like: return record_malloc_like(with[0], with[1], anchor);
    case ClientRequest::free_like: return record_free_like(with[0]);
    case ClientRequest::resize_in_place:
      record_free_like(with[0]);
      return record_malloc_like(with[0], with[2], anchor);
    default:
      // Massif ignores mempools, and counts their chunks.
      if (!recorder.settings().journal) record_mempool_request(request, anchor);
  }
}

}  // namespace cairn::guest
