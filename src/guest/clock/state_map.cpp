#include "guest/clock/state_map.h"

#include <algorithm>

namespace cairn::guest::clock {
namespace {

constexpr std::array<std::uint8_t, 8> kRegisterByNumber = {REG_RAX, REG_RCX, REG_RDX, REG_RBX,
                                                           REG_RSP, REG_RBP, REG_RSI, REG_RDI};

std::uint64_t with_saved_flags(std::uint64_t flags, std::uint64_t ax) {
  constexpr std::uint64_t kInAh = 0xd5;
  constexpr std::uint64_t kOverflow = 0x800;
  // While the flags are being restored, %al has had 0x7f added.
  const bool has_overflow = (ax & 0xff) == 1 || (ax & 0xff) == 0x80;
  return (flags & ~(kInAh | kOverflow)) | (ax >> 8 & kInAh) | (has_overflow ? kOverflow : 0);
}

}  // namespace

bool is_uncounted_callee(std::uintptr_t address) {
  return !recorder_link->recorder.contains(address) &&
         std::ranges::count(recorder_link->counted_callees, address) == 0;
}

std::uintptr_t restore(Thread& thread, Registers& registers, StateMap state_map,
                       std::uintptr_t pc) {
  thread.count(state_map.owed);
  registers[REG_RSP] += std::uint64_t{state_map.words} * 8;
  const auto* pushed = reinterpret_cast<const std::uint64_t*>(registers[REG_RSP]);
  const auto take = [&](StateMap::Saved part, std::uint64_t behind_gs, std::uint64_t& into) {
    if ((state_map.saved & part) == 0) return;
    into = (state_map.saved & StateMap::kOnStack) != 0 ? *--pushed : behind_gs;
  };
  if ((state_map.saved & StateMap::kFlags) != 0) {
    registers[REG_EFL] = with_saved_flags(registers[REG_EFL], registers[REG_RAX]);
  }
  take(StateMap::kPc, thread.target, pc);
  take(StateMap::kRcx, thread.saved_rcx, registers[REG_RCX]);
  take(StateMap::kScratch, thread.saved_scratch, registers[kRegisterByNumber[state_map.scratch]]);

  registers[REG_RIP] = is_from_recorder(pc) ? ~pc : pc;
  if (is_from_recorder(pc) && is_uncounted_callee(~pc)) {
    registers[REG_R11] = std::exchange(registers[REG_RIP], recorder_link->uncounted_call.begin);
  }
  return pc;
}

}  // namespace cairn::guest::clock
