#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace cairn::guest::clock {

// The ways into the translation of an address.
enum class Entry : std::uint8_t {
  // Through a table. These check that they are the one that was meant.
  indirect_jump,
  indirect_call,
  ret,

  call,  // Drops the cache's return address, which was pushed only for the processor's predictor.
  body,
  // The one translation of a call instruction, whose callee can so return to the predicted place.
  call_site,
};
inline constexpr std::size_t kTableCount = 3;

// Finds translations. One thread at a time may change it, while any number read it.
class Entries {
 public:
  struct Row {
    std::uintptr_t pc;
    std::uintptr_t translation;
    std::uint32_t next;
    Entry entry;
    std::int8_t counted_inside;  // By a call site.
  };

  bool start(std::size_t capacity);
  bool has_room() const;

  const Row* find(std::uintptr_t pc, Entry entry) const;
  // It hides any that was there.
  void add(Row row);
  // Nobody may be reading.
  void clear();

  // Translated code looks an indirect branch's target up in a table, at an address of 32 bits. A
  // slot is one word, and holds the translation of any of the targets that share it.
  static constexpr std::uint32_t kTableSlots = 1 << 16;
  // The bits of a target that choose its slot. Functions are aligned, and calls are seldom within
  // four bytes of each other. Returns have the most targets, and the last table is twice as long.
  static constexpr std::array<std::uint32_t, kTableCount> kSlotBits = {
      kTableSlots - 1, (kTableSlots - 1) * 8, (2 * kTableSlots - 1) * 4};
  static constexpr std::uint32_t slot_bits(Entry entry) {
    return kSlotBits[static_cast<std::size_t>(entry)];
  }
  std::uint32_t table(Entry entry) const;
  void put_in_table(const Row& row) const;
  void fill_table(Entry entry, std::uintptr_t translation) const;

 private:
  static constexpr std::size_t kBuckets = 1 << 19;

  // Most searches find nothing, and each row of a chain is a cache miss.
  struct Bucket {
    std::uint32_t first;
    std::uint32_t tags;  // Of all its rows.
  };
  Bucket& bucket(std::uintptr_t pc) const { return buckets_[pc / 8 % kBuckets]; }
  static std::uint32_t tag(std::uintptr_t pc, Entry entry) {
    return 1U << ((pc * 8 + static_cast<std::uintptr_t>(entry)) * 0x9e3779b97f4a7c15 >> 59);
  }

  std::span<std::uintptr_t> slots(Entry entry) const;

  std::uintptr_t* tables_ = nullptr;
  Bucket* buckets_ = nullptr;
  Row* rows_ = nullptr;
  std::uint32_t count_ = 1;
  std::size_t capacity_ = 0;
};

}  // namespace cairn::guest::clock
