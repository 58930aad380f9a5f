#include "guest/native/allocators/detour.h"

#include <algorithm>
#include <cstring>
#include <optional>

#include "guest/base/own_memory.h"
#include "guest/native/allocators/client_requests.h"
#include "guest/native/allocators/hooked_call.h"

// See entries.S.
extern "C" {
void cairn_thunk();
void cairn_thunk_saving_vectors();
void cairn_client_request_thunk();
}

namespace cairn::guest {
namespace {

constexpr std::uint32_t kReturn = 0xd65f03c0;
constexpr std::uint32_t kBranch = 0x14000000;

// One instruction, where it was loaded.
struct A64 {
  std::uintptr_t address;
  std::uint32_t bits = *reinterpret_cast<const std::uint32_t*>(address);

  bool matches(std::uint32_t mask, std::uint32_t value) const { return (bits & mask) == value; }
  bool is_landing_pad() const { return matches(0xffffff3f, 0xd503241f); }
  bool is_jump() const { return matches(0xfc000000, kBranch); }
  bool is_call() const { return matches(0xfc000000, 0x94000000); }
  bool is_computed_branch() const { return matches(0xfe000000, 0xd6000000) && !is_return(); }
  bool is_return() const { return matches(0xffe00000, 0xd6400000); }
  bool takes_address() const { return matches(0x1f000000, 0x10000000); }  // adr, adrp
  bool loads_literal() const { return matches(0x3b000000, 0x18000000); }

  // How many bits of distance a conditional branch has, from bit 5 on; 0 for other instructions.
  unsigned condition_width() const {
    if (matches(0x7e000000, 0x36000000)) return 14;  // tbz, tbnz
    return matches(0x7e000000, 0x34000000) || matches(0xff000000, 0x54000000) ? 19 : 0;
  }
  std::int64_t signed_field(unsigned first, unsigned width) const {
    return static_cast<std::int32_t>(bits << (32 - first - width)) >> (32 - width);
  }
  std::optional<std::uintptr_t> target() const {
    if (is_jump() || is_call()) return address + signed_field(0, 26) * 4;
    if (condition_width() == 0) return std::nullopt;
    return address + signed_field(5, condition_width()) * 4;
  }
  std::uintptr_t address_taken() const {
    const std::int64_t distance = signed_field(5, 19) * 4 + (bits >> 29 & 3);
    return bits >> 31 == 0 ? address + distance : (address & -4096) + distance * 4096;
  }
};

A64 past_landing_pad(std::uintptr_t function) {
  return A64{function}.is_landing_pad() ? A64{function + 4} : A64{function};
}

template <class Test>
bool has_instruction(AddressRange function, const Test& test) {
  for (std::uintptr_t at = function.begin; function.contains(at + 3); at += 4) {
    if (test(A64{at})) return true;
  }
  return false;
}

std::uint32_t branch(std::uintptr_t from, std::uintptr_t to) {
  return kBranch | static_cast<std::uint32_t>((to - from) / 4 & 0x3ffffff);
}

class CodeWriter {
 public:
  explicit CodeWriter(std::span<std::uint8_t> room) : next_(room.data()) {}

  template <class Value>
  void put(Value value) {
    std::memcpy(next_, &value, sizeof value);
    next_ += sizeof value;
  }
  void jump_to(std::uintptr_t target) { put(branch(address_of(next_), target)); }
  void load(std::uint32_t number, const void* word) {
    put(0x58000000 | static_cast<std::uint32_t>((address_of(word) - address_of(next_)) / 4) << 5 |
        number);
  }

 private:
  std::uint8_t* next_;
};

// False if the instruction works only where it is.
bool move_instruction(A64 first, CodeWriter writer) {
  if (first.is_call() || first.loads_literal()) return false;
  if (first.takes_address()) {
    writer.put(0x58000040 | (first.bits & 31));  // ldr xN, .+8
    writer.put(kBranch | 3);
    writer.put(first.address_taken());
  } else if (const unsigned width = first.condition_width()) {
    writer.put((first.bits & ~(((1U << width) - 1) << 5)) | 2 << 5);
  } else if (!first.is_jump()) {
    writer.put(first.bits);
  }
  if (!first.is_jump()) writer.jump_to(first.address + 4);
  if (const auto target = first.target()) writer.jump_to(*target);
  return true;
}

// A call through thread-local storage reaches the recorder from any distance.
constinit thread_local auto* client_request_entry = cairn_client_request_thunk;

}  // namespace

bool replace_empty_function(const LoadedObject& object, std::uintptr_t function,
                            void (*replacement)()) {
  const A64 only = past_landing_pad(function);
  if (only.bits != kReturn) return false;
  auto* const jump =
      static_cast<cpu::AbsoluteJump*>(map_near({function, 8}, sizeof(cpu::AbsoluteJump)));
  if (jump == nullptr) return false;
  *jump = {.target = address_of(replacement)};
  return make_executable(jump, sizeof *jump) == 0 &&
         object.overwrite(only.address, branch(only.address, address_of(jump)));
}

DetourBuilder::DetourBuilder() : has_decoder_(true) {}

bool DetourBuilder::build(AddressRange function, bool keeps_abi, const void* context,
                          Detour& detour) const {
  const auto loops_to_start = [&](A64 each) {
    return !each.is_call() && each.target() == function.begin;
  };
  if (function.bytes < 4 || has_instruction(function, loops_to_start) ||
      !move_instruction(A64{function.begin}, CodeWriter(detour.original))) {
    return false;
  }
  detour.context = context;
  detour.thunk = address_of(keeps_abi ? cairn_thunk : cairn_thunk_saving_vectors);
  CodeWriter entrance(detour.entrance);
  entrance.load(16, &detour.context);
  entrance.load(17, &detour.thunk);
  entrance.put(std::uint32_t{0xd61f0220});  // br x17
  return true;
}

void DetourBuilder::bypass_dispatch(Detour& detour, std::uintptr_t hook) { detour.thunk = hook; }

std::uintptr_t DetourBuilder::forwards_to(AddressRange function) const {
  if (function.bytes == 0) return 0;
  const A64 first = past_landing_pad(function.begin);
  return first.is_jump() ? first.target().value_or(0) : 0;
}

bool DetourBuilder::is_self_contained(AddressRange function) const {
  return function.bytes != 0 && !has_instruction(function, [&](A64 each) {
           const bool asks_system = each.matches(0xffe0001f, 0xd4000001) ||  // svc
                                    each.matches(0xfff00000, 0xd5300000);    // mrs
           return asks_system || each.is_call() || each.is_computed_branch() ||
                  each.takes_address() || each.loads_literal() ||
                  !function.contains(each.target().value_or(function.begin));
         });
}

bool DetourBuilder::is_import(std::uintptr_t code) {
  if (!is_readable(code) || !is_readable(code + 4)) return false;
  const A64 first = past_landing_pad(code);
  return first.matches(0x9f00001f, 0x90000010) &&                 // adrp x16
         A64{first.address + 4}.matches(0xffc003ff, 0xf9400211);  // ldr x17, [x16, ...]
}

cpu::NearJump DetourBuilder::jump_to(const Detour& detour, std::uintptr_t function) {
  return branch(function, address_of(detour.entrance.data()));
}

bool patch_client_request(const LoadedObject& object, std::uintptr_t address) {
  const std::uintptr_t words =
      (address_of(&client_request_entry) - address_of(__builtin_thread_pointer())) / 8;
  const std::array<std::uint32_t, 5> call = {
      0xa9bf7bf0,                                            // stp x16, x30, [sp, #-16]!
      0xd53bd050,                                            // mrs x16, tpidr_el0
      0xf9400210 | static_cast<std::uint32_t>(words << 10),  // ldr x16, [x16, #offset]
      0xd63f0200,                                            // blr x16
      0xa8c17bf0,                                            // ldp x16, x30, [sp], #16
  };
  static_assert(sizeof call == cpu::kClientRequest.size());
  return words < 4096 && object.overwrite(address, call);
}

// The stack as entries.S leaves it.
struct SavedRegisters {
  std::array<std::uintptr_t, 20> x;
  std::uintptr_t frame_pointer;
  std::uintptr_t return_address;
};

extern "C" [[gnu::used]] void cairn_dispatch(SavedRegisters& saved) {
  const std::array anchor = {saved.frame_pointer, saved.return_address, address_of(&saved + 1)};
  CallArguments arguments;
  std::copy_n(saved.x.begin(), arguments.size(), arguments.begin());
  observe_detoured_call(*reinterpret_cast<const Hook*>(saved.x[16]), arguments, anchor.data(),
                        saved.x[0], saved.x[1]);
}

extern "C" [[gnu::used]] void cairn_serve_client_request(const SavedRegisters& saved) {
  // The patch has pushed two words.
  const std::array anchor = {saved.frame_pointer, saved.return_address,
                             address_of(&saved + 1) + 16};
  record_client_request(*reinterpret_cast<const ClientRequest*>(saved.x[4]), anchor.data());
}

}  // namespace cairn::guest
