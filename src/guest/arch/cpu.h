#pragma once

// All that the guest asks of a processor. The build picks the folder arch/CPU, which has:
//
//   cpu_inline.h  the constants and inline functions that are listed below
//   native/       the definitions of what allocators/detour.h declares, of patch_client_requests,
//                 and of the entry points in assembly that the hooks declare
//   jvm/          the definition of FrameWalker

#include <array>
#include <cstdint>
#include <string_view>

#include "cpu_inline.h"

namespace cairn::guest::cpu {

// cpu_inline.h gives these constants:
//   kPageBytes, kAddressBits     the size of a page, and of the program's address space
//   kAuditArch                   how seccomp filters name the processor
//   kVdsoClockGettime            the vDSO's name for clock_gettime
//   kRelativeRelocation, kSymbolRelocations   the kinds that PrivateLibrary has to apply
//   kFramePointer, kStackPointer, kReturnAddress, kRegisterCount   DWARF's numbers of registers
//   kSignalFp, kSignalSp, kSignalPc   where a signal frame keeps those, in words from its start
// and two types: AbsoluteJump, the bytes of a jump to its member `target` from anywhere, and
// Registers, an array of kRegisterCount words.

// NOLINTBEGIN(readability-redundant-declaration): these state the contract for every CPU.

// Returns -errno on failure. Unlike libc's wrappers it leaves errno alone, is no cancellation
// point, and cannot be interposed.
inline long system_call(long number, long a, long b, long c, long d, long e, long f);
// Whether some machine code seems to make system calls itself.
inline bool has_system_call_instruction(std::string_view code);
// Whether a function that begins with this code keeps a frame pointer.
inline bool sets_up_frame_pointer(std::string_view code);

// The cycle counter, read after every earlier load. Without that, events that the program itself
// ordered could come out swapped.
inline std::uint64_t ordered_cycles();
// For the body of a spin loop.
inline void relax();
// Replaces a word that no other thread uses. Its first access is a write, so that a fresh page
// faults once and not twice.
inline std::uint32_t swap_unlocked(std::uint32_t& word, std::uint32_t value);

// Stores the registers that calls preserve, and an address at which they had these values.
inline void capture_registers(Registers& registers);

// The instruction clock's words for this thread. They are used only if its library has loaded.
template <int offset>
std::uint64_t clock_word();
template <int offset>
void add_to_clock_word(std::uint64_t added);

// NOLINTEND(readability-redundant-declaration)

}  // namespace cairn::guest::cpu
