#include "guest/clock/recipe.h"

#include <algorithm>

namespace cairn::guest::clock {
namespace {

constexpr std::array<std::uint8_t, 8> kRegisterByNumber = {REG_RAX, REG_RCX, REG_RDX, REG_RBX,
                                                           REG_RSP, REG_RBP, REG_RSI, REG_RDI};

std::uint64_t with_saved_flags(std::uint64_t flags, std::uint64_t ax) {
  constexpr std::uint64_t kInAh = 0xd5;
  constexpr std::uint64_t kOverflow = 0x800;
  // On the way back, %al has had 0x7f added.
  const bool has_overflow = (ax & 0xff) == 1 || (ax & 0xff) == 0x80;
  return (flags & ~(kInAh | kOverflow)) | (ax >> 8 & kInAh) | (has_overflow ? kOverflow : 0);
}

}  // namespace

bool is_uncounted_callee(std::uintptr_t address) {
  return !recorder_link->recorder.contains(address) &&
         std::ranges::count(recorder_link->counted_callees, address) == 0;
}

std::uintptr_t restore(Thread& thread, Registers& registers, Recipe recipe, std::uintptr_t pc) {
  thread.count(recipe.owed);
  registers[REG_RSP] += std::uint64_t{recipe.words} * 8;
  const auto* pushed = reinterpret_cast<const std::uint64_t*>(registers[REG_RSP]);
  const auto take = [&](Recipe::Saved part, std::uint64_t behind_gs, std::uint64_t& into) {
    if ((recipe.saved & part) == 0) return;
    into = (recipe.saved & Recipe::kOnStack) != 0 ? *--pushed : behind_gs;
  };
  if ((recipe.saved & Recipe::kFlags) != 0) {
    registers[REG_EFL] = with_saved_flags(registers[REG_EFL], registers[REG_RAX]);
  }
  take(Recipe::kPc, thread.target, pc);
  take(Recipe::kRcx, thread.saved_rcx, registers[REG_RCX]);
  take(Recipe::kScratch, thread.saved_scratch, registers[kRegisterByNumber[recipe.scratch]]);

  registers[REG_RIP] = is_from_recorder(pc) ? ~pc : pc;
  if (is_from_recorder(pc) && is_uncounted_callee(~pc)) {
    registers[REG_R11] = std::exchange(registers[REG_RIP], recorder_link->uncounted_call.begin);
  }
  return pc;
}

}  // namespace cairn::guest::clock
