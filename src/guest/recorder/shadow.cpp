#include "guest/recorder/shadow.h"

namespace cairn::guest {

bool Shadow::start(bool blocks_are_32_bytes_apart) {
  *this = {};
  plane_mask_ = blocks_are_32_bytes_apart ? 0 : 24;
  // One more, for the size of a block at the very top.
  leaves_ = map_private<std::uint32_t*>((std::size_t{1} << (cpu::kAddressBits - kLeafBits)) + 1);
  return leaves_ != nullptr;
}

[[gnu::noinline]] bool Shadow::add_leaf(std::uintptr_t address) {
  const std::size_t words = std::size_t{plane_mask_ == 0 ? 1U : 4U} << kPlaneBits;
  auto* leaf = map_private<std::uint32_t>(words);
  if (leaf == nullptr) return false;
  std::uint32_t* none = nullptr;
  if (!std::atomic_ref(leaves_[address >> kLeafBits]).compare_exchange_strong(none, leaf)) {
    unmap(leaf, words);
  }
  return true;
}

}  // namespace cairn::guest
