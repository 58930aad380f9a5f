#include "guest/recorder/shadow.h"

#include <span>

#include "guest/base/own_memory.h"
#include "guest/recorder/state.h"

namespace cairn::guest {

bool Shadow::start(bool blocks_are_32_bytes_apart) {
  *this = {};
  plane_mask_ = blocks_are_32_bytes_apart ? 0 : 24;
  leaves_ = map_private<std::uint32_t*>(kLeafCount);
  return leaves_ != nullptr;
}

void Shadow::release() {
  if (leaves_ == nullptr) return;
  for (std::uint32_t* leaf : std::span(leaves_, kLeafCount)) unmap(leaf, leaf_words());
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
  std::uint32_t* none = nullptr;
  if (!std::atomic_ref(leaves_[address >> kLeafBits]).compare_exchange_strong(none, leaf)) {
    unmap(leaf, leaf_words());
  }
  return true;
}

}  // namespace cairn::guest
