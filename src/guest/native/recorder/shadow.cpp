#include "guest/native/recorder/shadow.h"
#include <span>
#include <utility>
#include "guest/base/own_memory.h"
#include "guest/native/recorder/state.h"

namespace cairn::guest {

std::size_t BlockTable::home_of(std::uintptr_t address) const {
  return (address * 0x9e3779b97f4a7c15 >> 32) & (capacity_ - 1);
}

// The address's slot, or the empty one where it belongs.
std::size_t BlockTable::slot_of(std::uintptr_t address) const {
  std::size_t slot = home_of(address);
  while (slots_[slot].block.site != 0 && slots_[slot].address != address) {
    slot = (slot + 1) & (capacity_ - 1);
  }
  return slot;
}

bool BlockTable::exchange(std::uintptr_t address, Block& block) {
  const UninterruptedLock locked(mutex_);
  if (count_ >= capacity_ / 4 * 3 && !grow()) return false;
  Slot& slot = slots_[slot_of(address)];
  slot.address = address;
  std::swap(slot.block, block);
  if (block.site == 0) ++count_;
  return true;
}

Block BlockTable::take(std::uintptr_t address) {
  const UninterruptedLock locked(mutex_);
  if (count_ == 0) return {};
  std::size_t hole = slot_of(address);
  const Block taken = slots_[hole].block;
  if (taken.site == 0) return taken;
  --count_;
  // Later slots of the run move up, unless that would put them before their home.
  const std::size_t mask = capacity_ - 1;
  for (std::size_t next = (hole + 1) & mask; slots_[next].block.site != 0;
       next = (next + 1) & mask) {
    if (((next - home_of(slots_[next].address)) & mask) >= ((next - hole) & mask)) {
      slots_[std::exchange(hole, next)] = slots_[next];
    }
  }
  slots_[hole] = {};
  return taken;
}

Block BlockTable::find(std::uintptr_t address) {
  const UninterruptedLock locked(mutex_);
  return count_ == 0 ? Block{} : slots_[slot_of(address)].block;
}

void BlockTable::release() {
  unmap(slots_, capacity_);
  *this = {};
}

bool BlockTable::grow() {
  BlockTable larger;
  larger.capacity_ = capacity_ == 0 ? 512 : capacity_ * 2;
  larger.slots_ = map_private<Slot>(larger.capacity_);
  if (larger.slots_ == nullptr) return false;
  for (std::size_t slot = 0; slot < capacity_; ++slot) {
    if (slots_[slot].block.site != 0)
      larger.slots_[larger.slot_of(slots_[slot].address)] = slots_[slot];
  }
  std::swap(slots_, larger.slots_);
  std::swap(capacity_, larger.capacity_);
  unmap(larger.slots_, larger.capacity_);
  return true;
}

bool Shadow::start(bool blocks_are_32_bytes_apart) {
  odd_blocks_ = {};
  is_group_used_.fill(false);
  plane_mask_ = blocks_are_32_bytes_apart ? 0 : 24;
  leaves_ = map_private<std::uint32_t*>(kLeafCount);
  return leaves_ != nullptr;
}

void Shadow::release() {
  if (leaves_ == nullptr) return;
  for (std::size_t first = 0; first < kLeafCount; first += kLeavesPerGroup) {
    if (!is_group_used_[first / kLeavesPerGroup]) continue;
    for (std::uint32_t* leaf :
         std::span(leaves_ + first, std::min(kLeavesPerGroup, kLeafCount - first))) {
      unmap(leaf, leaf_words());
    }
  }
  unmap(std::exchange(leaves_, nullptr), kLeafCount);
}

Block Shadow::find(std::uintptr_t address) {
  const RecorderScope scope;
  if (!scope.is_recording()) return {};
  if ((address & kOddBits) != 0) return odd_blocks_.find(address);
  const std::uint32_t* word = find_word(address);
  const std::uint32_t value = word == nullptr ? 0 : ledger::load(*word);
  if ((value & 1) == 0) return {};
  const bool has_size = (value >> 1 & kLarge) != kLarge || make_word(address + 64) != nullptr;
  return has_size ? decode(address, value) : Block{};
}

[[gnu::noinline]] bool Shadow::add_leaf(std::uintptr_t address) {
  auto* leaf = map_private<std::uint32_t>(leaf_words());
  if (leaf == nullptr) return false;
  ledger::publish(is_group_used_[(address >> kLeafBits) / kLeavesPerGroup], true);
  std::uint32_t* none = nullptr;
  if (!std::atomic_ref(leaves_[address >> kLeafBits]).compare_exchange_strong(none, leaf)) {
    unmap(leaf, leaf_words());
  }
  return true;
}

}  // namespace cairn::guest
