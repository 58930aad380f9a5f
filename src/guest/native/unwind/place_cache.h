#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>

#include "guest/native/unwind/rule.h"

namespace cairn::guest {

// Address to Place, shared by all threads without a lock. A slot stores its address xor its
// place, so one that is read half written does not match.
class PlaceCache {
 public:
  bool find(std::uintptr_t address, Place& place) const {
    const Slot& slot = slots_[slot_of(address)];
    const std::uint64_t bits = slot.place.load(std::memory_order_acquire);
    place = std::bit_cast<Place>(bits);
    return (slot.proof.load(std::memory_order_relaxed) ^ scrambled(bits)) == address && bits != 0;
  }

  void store(std::uintptr_t address, Place place) {
    Slot& slot = slots_[slot_of(address)];
    const auto bits = std::bit_cast<std::uint64_t>(place);
    slot.proof.store(address ^ scrambled(bits), std::memory_order_relaxed);
    slot.place.store(bits, std::memory_order_release);
  }

  void clear() {
    for (Slot& slot : slots_) {
      if (slot.place.load(std::memory_order_relaxed) != 0) slot.place = 0;
    }
  }

 private:
  struct Slot {
    std::atomic<std::uint64_t> proof;
    std::atomic<std::uint64_t> place;
  };
  static constexpr unsigned kSlotBits = 14;

  static std::uint64_t scrambled(std::uint64_t bits) { return bits * 0x9e3779b97f4a7c15; }
  static std::size_t slot_of(std::uintptr_t address) {
    return scrambled(address) >> (64 - kSlotBits);
  }

  std::array<Slot, 1 << kSlotBits> slots_{};
};

}  // namespace cairn::guest
