#pragma once

// `cairn run --sample`. Each allocation is picked by a random number of its own, with a probability
// of exactly 1 / W, where W is ledger::blocks_per_sample. A picked block counts as W blocks of its
// size, so every sum is unbiased. All of it is integer arithmetic, since the program may have
// changed how floating point rounds or traps.

#include <array>
#include <cstddef>
#include <cstdint>

#include "guest/native/recorder/state.h"
#include "ledger/event.h"
#include "ledger/session.h"
#include "ledger/shared_word.h"

namespace cairn::guest {

// The site of a block that was not picked, but has to be known: with pools, one block can stop
// another from counting. No ledger has so many sites, and its events are dropped.
inline constexpr std::uint32_t kUnpickedSite = (1 << 24) - 1;

class Sampler {
 public:
  // `may_skip_hooks` says that the allocator calls no hooked function itself. Otherwise a hook has
  // to mark the thread as in the allocator, or one block would get two chances.
  void start(const ledger::Settings& settings, std::uint32_t ledger_number, bool may_skip_hooks);
  void seed_this_thread();
  void release();

  bool is_on() const { return sample_bytes_ != 0; }

  // True if a hook may pass this call straight on. It is never true of a block that would be
  // picked, and `picks` then uses the same random number.
  [[gnu::always_inline]] static bool skips_allocation(std::size_t size) {
    const std::uint64_t half_interval = ledger::load(this_process.half_sample_bytes);
    return half_interval != 0 && this_thread.activity == Activity::in_program &&
           passes_over(size, half_interval);
  }
  // The same for a block that a hook has already got from an allocator.
  [[gnu::always_inline]] bool skips_block(std::size_t size) const {
    return is_on() && !tracks_every_block() && passes_over(size, sample_bytes_ / 2);
  }
  [[gnu::always_inline]] bool skips_free(std::uintptr_t address) const {
    return ledger::load(this_process.half_sample_bytes) != 0 && count_at(address) == 0;
  }

  bool picks(std::size_t size) const;

  // From now on, blocks that are not picked get kUnpickedSite. Any thread may call it.
  void track_every_block();
  bool tracks_every_block() const { return ledger::load(tracks_every_block_); }

  // A count of the picked blocks in each page, shared among many pages, which spares most frees a
  // miss in the cache.
  void add(std::uintptr_t address) { change_count(address, 1); }
  void remove(std::uintptr_t address) { change_count(address, -1); }
  bool may_have(std::uintptr_t address) const {
    return count_at(address) != 0 || tracks_every_block();
  }

 private:
  static constexpr unsigned kFilterBits = 15;

  [[gnu::always_inline]] static bool passes_over(std::size_t size, std::uint64_t half_interval) {
    const std::uint64_t number = next_random();
    if (scaled(number, half_interval) <= (size | ledger::kLeastSampledBytes)) return false;
    this_thread.random = number;
    return true;
  }

  // Knuth's MMIX generator. Only its high bits are used, which are the good ones.
  static std::uint64_t next_random() {
    return this_thread.random * 6364136223846793005 + 1442695040888963407;
  }
  // Maps a random number evenly to those below `bound`.
  static std::uint64_t scaled(std::uint64_t number, std::uint64_t bound) {
    return static_cast<std::uint64_t>(static_cast<__uint128_t>(number) * bound >> 64);
  }
  // By page, so that the frees of neighbouring blocks read the same cache line. The second term
  // keeps apart the threads' arenas, which are aligned alike.
  static std::size_t slot_of(std::uintptr_t address) {
    return ((address >> 12) + (address >> 26) * 1237) % (1 << kFilterBits);
  }
  std::uint8_t count_at(std::uintptr_t address) const {
    return ledger::load(counts_[slot_of(address)]);
  }
  void change_count(std::uintptr_t address, int change);

  std::uint32_t sample_bytes_ = 0;
  bool tracks_every_block_ = false;
  std::uint64_t next_seed_ = 0;
  alignas(64) std::array<std::uint8_t, 1 << kFilterBits> counts_{};
};

}  // namespace cairn::guest
