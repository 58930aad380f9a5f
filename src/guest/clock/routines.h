#pragma once

#include <cstdint>

#include "guest/clock/thread.h"

// See routines.S.
#pragma GCC visibility push(hidden)
extern "C" {

void cairn_clock_leave_cache();
void cairn_clock_resuming();
void cairn_clock_system_call();
void cairn_clock_after_system_call();
void cairn_clock_after_sigreturn();
void cairn_clock_signal_entry();

[[noreturn]] void cairn_clock_sigreturn(std::uintptr_t context);
[[noreturn]] void cairn_clock_exit_thread(std::uint32_t* is_taken, std::uint64_t status);
// Returns only in the parent. The child goes on in cairn_clock_begin_child.
long cairn_clock_clone(const std::uint64_t* registers, cairn::guest::clock::Thread* child);

// The linker's: this library's code lies between them.
extern const char __ehdr_start[];  // NOLINT(bugprone-dynamic-static-initializers)
extern const char __etext[];       // NOLINT(bugprone-dynamic-static-initializers)
}
#pragma GCC visibility pop
