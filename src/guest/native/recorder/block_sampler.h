#pragma once

// Picks the blocks whose sizes and lifetimes `cairn churn` shows.
//
// Each thread counts down a geometric number of allocations, so every one has the same chance, of
// one in the mean gap, which is the sample's weight. The first few hundred of a process are all
// picked. The gap then grows, so that N allocations give about 4 * sqrt(N) samples.
//
// A small table lets `free` recognise a sampled block. When a new sample needs a place there, one
// of two older ones is dropped, with a chance in proportion to the other's weight, and the other
// then stands for both. So long lifetimes have fewer samples, but no estimate is biased.

#include <array>
#include <cstdint>

#include "ledger/event.h"
#include "ledger/shared_word.h"

namespace cairn::guest {

struct Thread;

// A thread's part of the sampler.
struct SampleCountdown {
  std::uint32_t allocations_left = 1;
  std::uint32_t weight = 1;  // Of its next sample.
  std::uint64_t random = 0;
};

// Any number of threads may use it at once, and none waits.
class BlockSampler {
 public:
  // For a new ledger.
  void start();
  void release();

  // When the thread's countdown has ended.
  void pick(Thread& thread, std::uintptr_t address, std::uint64_t size, std::uint32_t site);

  [[gnu::always_inline]] bool may_follow(std::uintptr_t address) const {
    const Pair& pair = followed_[pair_of(address)];
    const auto tag = static_cast<std::uint32_t>(address);
    return __builtin_expect(tag_of(pair[0]) == tag || tag_of(pair[1]) == tag, 0);
  }
  // `new_size` is 0 unless the block was resized.
  void note_freed(const Thread& thread, std::uintptr_t address, std::uint32_t site,
                  std::uint64_t new_size);

 private:
  static constexpr unsigned kPairBits = 9;

  struct alignas(8) Followed {
    std::uint32_t tag;     // The low half of the block's address.
    std::uint32_t sample;  // From 1.
  };
  using Pair = std::array<Followed, 2>;

  static std::uint32_t pair_of(std::uintptr_t address) {
    return static_cast<std::uint32_t>(address) * 0x9e3779b1 >> (32 - kPairBits);
  }
  static std::uint32_t tag_of(const Followed& followed) {
    return __atomic_load_n(&followed.tag, __ATOMIC_RELAXED);
  }

  void follow(std::uintptr_t address, std::uint32_t sample, std::uint64_t random);
  std::uint64_t nanoseconds_between(std::uint64_t start, std::uint64_t end);

  alignas(64) std::array<Pair, 1 << kPairBits> followed_{};
  bool has_followed_ = false;
  std::uint64_t first_cycles_ = 0;
  std::uint64_t calibrated_cycles_ = 0;      // Over how many the rate below was measured.
  std::uint64_t nanoseconds_per_cycle_ = 0;  // With 32 bits after the point.
};

}  // namespace cairn::guest
