#pragma once

#include <cstdint>

// What the recorder tells cairn about a program's allocators.
namespace cairn::ledger {

// Why some of an allocator's calls are not counted. Gaps::unseen_allocator holds a set of these.
enum class Unseen : std::uint32_t {
  stripped = 1,
  unpatchable = 2,
  cloned_or_inlined = 4,
  code_is_locked = 8,
  no_decoder = 16,
  no_memory = 32,
  folded = 64,
  in_bulk = 128,
  loader_unwatched = 256,
  // Not a cause but a doubt: a file that might hold an allocator could not be searched.
  unreadable_file = 512,
};

// Set in a journal event's address if the block was announced by a Valgrind client request.
// Massif does not round such a block's size up.
inline constexpr std::uint64_t kAnnouncedBit = std::uint64_t{1} << 62;

}  // namespace cairn::ledger
