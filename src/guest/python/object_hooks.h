#pragma once

// Hooks on Python's own allocators, from which its small blocks never get to malloc.

#include <cstddef>
#include <cstdint>

#include "guest/python/object_types.h"

namespace cairn::guest::python {

// How a hook tells the StackFinder, through the recorder, which call is being recorded.
struct Request {
  enum Kind : std::uint8_t { of_malloc, of_memory, of_object };

  Kind kind = of_malloc;
  std::size_t size = 0;
  std::uintptr_t thread_state = 0;  // Not for `of_malloc`.
  TypeGuess type;                   // The answer, for `of_object`.
};
inline constinit thread_local Request this_request;

void hook_allocators();
// False if some other hook has been put over or in place of cairn's, which then stay as they are.
bool unhook_allocators();
// After Python was unloaded.
void forget_allocators();

}  // namespace cairn::guest::python
