#pragma once

#include "guest/native/allocators/patches.h"
#include "ledger/header.h"

namespace cairn::guest {

// Hooks the allocators of the objects that are loaded now, and of those that will be. Returns what
// it found in the first.
Patched watch_loaded_objects();

struct Allocators {
  ledger::Allocator kind = ledger::Allocator::glibc;
  std::uint32_t has_unseen = 0;  // A set of ledger::Unseen.
  // Then blocks start at least 32 bytes apart, and the allocator calls no hooked function.
  bool is_glibc_alone = true;
  bool is_loader_unwatched = false;
};

// Finds the functions that the hooks stand in for. It comes first, and allocates nothing.
void find_next_functions();

// Fits the hooks to the allocators that this program has.
Allocators install_allocator_hooks(bool is_recording);

}  // namespace cairn::guest
