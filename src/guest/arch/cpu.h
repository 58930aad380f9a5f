#pragma once

// All that the guest asks of a processor. The build picks the folder arch/CPU, which has:
//
//   cpu_inline.h  the constants and inline functions that are listed below
//   native/       the definitions of what allocators/detour.h declares, of patch_client_request,
//                 and of the entry points in assembly that the hooks declare
//   jvm/          the definition of FrameWalker

#include <array>
#include <csignal>
#include <cstdint>
#include <optional>
#include <string_view>

#include "cpu_inline.h"

namespace cairn::guest::cpu {

// cpu_inline.h gives these constants:
//   kLargestPage, kAddressBits   the most that a page, and the program's address space, can have
//   kImpossibleBit               a bit that no return address or frame pointer has set
//   kBranchReach                 how far the jump at the start of a Detour reaches
//   kRegisterArguments           how many words a call passes in registers
//   kHasLinkRegister             whether a call leaves its return address in a register
//   kHasClock, kWalksJavaFrames  whether it has the instruction clock, and a real FrameWalker
//   kGoroutineDepth              see goroutine_word
//   kAuditArch                   how seccomp filters name the processor
//   kVdsoClockGettime            the vDSO's name for clock_gettime
//   kReferenceLibrary, kReferenceBacktrace    the unwinder that --check-stacks compares with
//   kClientRequest               the instructions of a request to Valgrind
//   kRelativeRelocation, kSymbolRelocations   the kinds that PrivateLibrary has to apply
//   kFramePointer, kStackPointer, kReturnAddress, kProgramCounter, kRegisterCount
//                                DWARF's numbers of registers
//   kSignalFp, kSignalSp, kSignalPc   where a signal frame keeps those, in words from its start
// three types: AbsoluteJump, the bytes of a jump to its member `target` from anywhere; NearJump,
// those of a jump within reach; and Registers, an array of kRegisterCount words;
// and the macro CAIRN_ANCHOR, which gives the calling function's Anchor for one expression.

// Whatever can be read lies in pieces of at least this size, and no code lies below it.
inline constexpr std::uintptr_t kSmallestPage = 4096;

// NOLINTBEGIN(readability-redundant-declaration): these state the contract for every CPU.

inline std::uintptr_t page_bytes();

// Returns -errno on failure. Unlike libc's wrappers it leaves errno alone, is no cancellation
// point, and cannot be interposed.
inline long system_call(long number, long a, long b, long c, long d, long e, long f);
// Whether some machine code seems to make system calls itself.
inline bool has_system_call_instruction(std::string_view code);
// Whether a function that begins with this code keeps a frame pointer, at the top of its frame.
inline bool sets_up_frame_pointer(std::string_view code);
// If this is the code to which C returns in Go's runtime.asmcgocall: which word of the stack holds
// the goroutine. The depth of its stack is in the word kGoroutineDepth from there.
inline std::optional<std::uint32_t> goroutine_word(std::string_view code);
// Whether these eight bytes begin the code to which a signal handler returns, and unwind
// information cannot be relied on to say so.
inline bool is_undescribed_signal_return(std::uint64_t code);

// Whether this is an entry of a PLT that has no unwind information, and leaves the stack alone.
inline bool is_undescribed_stub(const std::array<std::uint32_t, 4>& code);

// Mends a signal handler's arguments, where the kernel passes them only under SA_SIGINFO. `stack`
// and `returns_to` are as they were when the handler began.
inline void find_signal_arguments(void* stack, const void* returns_to, siginfo_t*& info,
                                  ucontext_t*& context);

// The stack pointer of the function to which an anchor returns.
inline const std::uintptr_t* stack_of(const std::uintptr_t* anchor);
// A return address without its signature, if it has one.
inline std::uintptr_t without_signature(std::uintptr_t address);
// The bits of a word of the stack that a check compares.
inline std::uintptr_t compared_bits(std::uintptr_t word);

// The cycle counter, read after every earlier load. Without that, events that the program itself
// ordered could come out swapped.
inline std::uint64_t ordered_cycles();
// For the body of a spin loop.
inline void relax();
// Replaces a word that no other thread uses. Where it can, its first access is a write, so that a
// fresh page faults once and not twice.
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
