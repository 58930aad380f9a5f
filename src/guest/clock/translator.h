#pragma once

#include <cstdint>

#include "guest/clock/arena.h"
#include "guest/clock/code_ranges.h"
#include "guest/clock/entries.h"

// The caller holds the code cache's lock, has made room, and keeps the vector registers.
namespace cairn::guest::clock {

// Adds that entry for `pc`, which may be the inverted target of a branch of the recorder's.
void translate(Arena& arena, Entries& entries, const CodeRange& code, std::uintptr_t pc,
               Entry entry);

// For code that has changed since `body`, its entry in that arena, was made.
void translate_again(Arena& arena, Entries& entries, CodeRange code, std::uintptr_t pc,
                     std::uintptr_t body);

}  // namespace cairn::guest::clock
