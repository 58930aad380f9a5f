#pragma once

#include <cstdint>

#include "guest/clock/thread.h"

namespace cairn::guest::clock {

// How to get the program's own state from the processor's, at one point in translated code.
struct StateMap {
  enum Saved : std::uint8_t {
    kRcx = 1,
    kScratch = 2,
    kFlags = 4,     // They are in %ax, as lahf and seto leave them.
    kPc = 8,        // A branch is under way, and its target is the program's next instruction.
    kOnStack = 16,  // The pc, %rcx and the scratch were pushed, in that order. Else, behind %gs.
  };
  std::int8_t owed = 0;          // Instructions that have been executed, less those counted.
  std::uint8_t saved = 0;        // What is not in its place.
  std::uint8_t words : 4 = 0;    // Pushed below the program's stack pointer.
  std::uint8_t scratch : 4 = 0;  // A register's number.
};

// The target of the recorder's indirect branch is inverted, and so has an entry of its own.
constexpr bool is_from_recorder(std::uintptr_t target) {
  constexpr std::uintptr_t kVsyscallPage = 0xffffffffff600000;
  return ~target >> 47 == 0 && ~target >> 16 != 0 && (target & ~0xfffUL) != kVsyscallPage;
}

// Whether the recorder's call of it goes through the link's `uncounted_call`.
bool is_uncounted_callee(std::uintptr_t address);

// Restores the program's state by the map, where `pc` is the address that goes with it. Returns the
// branch's target as the tables know it, or else `pc`.
std::uintptr_t restore(Thread& thread, Registers& registers, StateMap state_map, std::uintptr_t pc);

}  // namespace cairn::guest::clock
