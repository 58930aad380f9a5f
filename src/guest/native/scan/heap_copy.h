#pragma once

#include <cstdint>

#include "ledger/heap_copy.h"

namespace cairn::guest {

inline constinit ledger::HeapCopy heap_copy{};

// Call it once in each program, where the loader's lock may be taken.
void find_own_thread_locals();
// For each new ledger.
void offer_heap_copies();

// Forks a copy that the program never sees, and returns its pid or -errno. It takes no lock, since
// the other threads are stopped. `held_block` counts as being in a register.
long make_heap_copy(std::uintptr_t held_block, bool is_exit);

}  // namespace cairn::guest
