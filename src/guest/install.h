#pragma once

#include "ledger/header.h"

namespace cairn::guest {

struct Allocators {
  ledger::Allocator kind = ledger::Allocator::glibc;
  std::uint32_t has_unseen = 0;  // A set of ledger::Unseen.
  bool are_blocks_32_bytes_apart = true;
  bool is_loader_unwatched = false;
};

// Finds the functions that the hooks stand in for. It comes first, and allocates nothing.
void find_next_functions();

// Fits the hooks to the allocators that this program has.
Allocators install_hooks(bool is_recording);

}  // namespace cairn::guest
