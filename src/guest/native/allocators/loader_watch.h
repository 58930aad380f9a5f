#pragma once

#include <optional>

#include "guest/native/allocators/patches.h"
#include "ledger/header.h"

namespace cairn::guest {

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
// The same for `cairn attach`, under the loader's lock. Nothing, if malloc cannot be hooked.
std::optional<Allocators> list_allocator_hooks();

}  // namespace cairn::guest
