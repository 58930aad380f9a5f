#include <Zydis/Decoder.h>
#include <cpuid.h>

#include <bit>
#include <cstring>

#include "guest/base/own_memory.h"
#include "guest/native/allocators/client_requests.h"
#include "guest/native/allocators/detour.h"
#include "guest/native/allocators/hooked_call.h"
#include "guest/native/allocators/sanitizers.h"

// See thunks.S.
extern "C" {
void cairn_thunk();
void cairn_thunk_saving_vectors();
void cairn_client_request_thunk();
[[gnu::used]] constinit std::uint64_t cairn_vector_bytes = 0;
[[gnu::used]] constinit std::uint32_t cairn_xsave_mask = 0;
}

namespace cairn::guest {
namespace {

constexpr std::size_t kJumpBytes = 5;

std::uintptr_t past_landing_pad(std::uintptr_t function) {
  const bool has_pad = std::memcmp(reinterpret_cast<void*>(function), "\xf3\x0f\x1e\xfa", 4) == 0;
  return has_pad ? function + 4 : function;
}

bool is_in_reach(std::uintptr_t from, std::uintptr_t to) {
  return static_cast<std::int64_t>(to - from) == static_cast<std::int32_t>(to - from);
}

// Treats every byte as if it could end a branch instruction: cautious, and far quicker than
// decoding.
bool may_branch_into(AddressRange function, AddressRange target) {
  for (std::uintptr_t end = function.begin + 2; function.contains(end - 1); ++end) {
    std::int32_t distance = 0;
    if (end - function.begin > 4) std::memcpy(&distance, reinterpret_cast<void*>(end - 4), 4);
    const std::int8_t short_distance = *reinterpret_cast<const std::int8_t*>(end - 1);
    if (target.contains(end + short_distance) || target.contains(end + distance)) return true;
  }
  return false;
}

}  // namespace

struct DetourBuilder::Instruction : ZydisDecodedInstruction {
  std::uintptr_t address;

  const std::uint8_t* bytes() const { return reinterpret_cast<const std::uint8_t*>(address); }
  std::uintptr_t end() const { return address + length; }
  bool is_direct_branch() const { return raw.imm[0].is_relative != 0; }
  std::uintptr_t target() const { return end() + raw.imm[0].value.u; }
  bool has_relative_operand() const {
    return (attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 && raw.modrm.mod == 0 && raw.modrm.rm == 5;
  }
};

class DetourBuilder::Writer {
 public:
  explicit Writer(std::span<std::uint8_t> room) : next_(room.data()) {}

  const std::uint8_t* next() const { return next_; }
  bool is_good() const { return is_good_; }
  void put(std::initializer_list<std::uint8_t> bytes) { put(bytes.begin(), bytes.size()); }
  // An instruction that ends in its distance to `target`.
  void put_relative(std::initializer_list<std::uint8_t> opcode, std::uintptr_t target) {
    put(opcode);
    next_ += 4;
    aim(next_ - 4, target);
  }

  void relocate(const Instruction& instruction) {
    const bool is_call = instruction.mnemonic == ZYDIS_MNEMONIC_CALL;
    const std::uintptr_t operand = instruction.end() + instruction.raw.disp.value;
    if (is_call) push(instruction.end());
    if (instruction.is_direct_branch()) {
      const bool is_conditional = instruction.opcode_map == ZYDIS_OPCODE_MAP_DEFAULT
                                      ? instruction.opcode >> 4 == 7
                                      : instruction.opcode >> 4 == 8;
      is_good_ &= is_conditional || is_call || instruction.mnemonic == ZYDIS_MNEMONIC_JMP;
      const auto condition = static_cast<std::uint8_t>(0x80 | (instruction.opcode & 0xf));
      if (is_conditional) return put_relative({0x0f, condition}, instruction.target());
      put_relative({0xe9}, instruction.target());
    } else if (is_call) {
      is_good_ &= instruction.has_relative_operand();
      put_relative({0xff, 0x25}, operand);  // jmp *operand(%rip)
    } else {
      put(instruction.bytes(), instruction.length);
      if (instruction.has_relative_operand()) {
        aim(next_ - instruction.length + instruction.raw.disp.offset, operand);
      }
    }
  }

 private:
  void put(const void* bytes, std::size_t count) {
    std::memcpy(next_, bytes, count);
    next_ += count;
  }
  void aim(std::uint8_t* field, std::uintptr_t target) {
    is_good_ &= is_in_reach(address_of(next_), target);
    const auto distance = static_cast<std::uint32_t>(target - address_of(next_));
    std::memcpy(field, &distance, sizeof distance);
  }
  // A displaced call returns into the function itself, where there is unwind information.
  void push(std::uintptr_t value) {
    put({0xff, 0x35, 2, 0, 0, 0, 0xeb, 8});  // push 2(%rip); jmp .+10
    put(&value, sizeof value);
  }

  std::uint8_t* next_;
  bool is_good_ = true;
};

// Prepares the thunks that save the vector registers.
static void measure_vector_state() {
  constexpr std::uint32_t kSseAndAvx = 0x06;
  constexpr std::uint32_t kAvx512 = 0xe0;
  if (cairn_vector_bytes != 0) return;
  cairn_vector_bytes = 576;  // The legacy area and the header.
  std::uint32_t a = 0;
  std::uint32_t b = 0;
  std::uint32_t c = 0;
  std::uint32_t d = 0;
  __cpuid(1, a, b, c, d);
  if ((c & bit_OSXSAVE) == 0) return;
  asm("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
  if ((a & kSseAndAvx) != kSseAndAvx) return;
  cairn_xsave_mask = a & (kSseAndAvx | kAvx512);
  __cpuid_count(0xd, std::bit_width(cairn_xsave_mask) - 1, a, b, c, d);
  cairn_vector_bytes = a + b;  // The last component's size and offset.
}

bool replace_empty_function(const LoadedObject& object, std::uintptr_t function,
                            void (*replacement)()) {
  struct [[gnu::packed]] Jump {
    std::array<std::uint8_t, 2> load = {0x48, 0xb8};  // mov $target, %rax
    std::uintptr_t target;
    std::array<std::uint8_t, 2> jump = {0xff, 0xe0};  // jmp *%rax
  };
  // A return, and then padding up to the next function: a long nop, or int3.
  const auto* code = reinterpret_cast<const std::uint8_t*>(past_landing_pad(function));
  const bool is_empty = code[0] == 0xc3 && (code[1] == 0x66 || code[1] == 0xcc) &&
                        address_of(code) % 16 + sizeof(Jump) <= 16;
  return is_empty && object.overwrite(address_of(code), Jump{.target = address_of(replacement)});
}

DetourBuilder::DetourBuilder() : library_(kZydisFileName) {
  entries_ = {library_->address("ZydisDecoderInit"),
              library_->address("ZydisDecoderDecodeInstruction")};
  has_decoder_ = entries_[0] != 0 && entries_[1] != 0;
}

bool DetourBuilder::decode(std::uintptr_t address, std::uintptr_t end,
                           Instruction& instruction) const {
  if (!has_decoder()) return false;
  ZydisDecoder decoder;
  reinterpret_cast<decltype(&ZydisDecoderInit)>(entries_[0])(&decoder, ZYDIS_MACHINE_MODE_LONG_64,
                                                             ZYDIS_STACK_WIDTH_64);
  instruction.address = address;
  return ZYAN_SUCCESS(reinterpret_cast<decltype(&ZydisDecoderDecodeInstruction)>(entries_[1])(
      &decoder, nullptr, reinterpret_cast<void*>(address), end - address, &instruction));
}

// Returns where the displaced bytes end, or 0.
std::uintptr_t DetourBuilder::displace(AddressRange function, Detour& detour) const {
  Writer writer(detour.original);
  const std::uintptr_t end = function.begin + function.bytes;
  const std::uintptr_t padded_end = (end + 15) & ~std::uintptr_t{15};
  Instruction instruction{};
  std::uintptr_t at = function.begin;
  for (; at < function.begin + kJumpBytes; at = instruction.end()) {
    if (!decode(at, at < end ? end : padded_end, instruction)) return 0;
    if (at < end) {
      detour.moved[at - function.begin] =
          static_cast<std::uint8_t>(writer.next() - detour.original.data());
      writer.relocate(instruction);
    } else if (instruction.mnemonic != ZYDIS_MNEMONIC_NOP &&
               instruction.mnemonic != ZYDIS_MNEMONIC_INT3) {
      return 0;
    }
  }
  writer.put_relative({0xe9}, at);
  return writer.is_good() ? at : 0;
}

bool DetourBuilder::build(AddressRange function, bool keeps_abi, const void* context,
                          Detour& detour) const {
  const std::uintptr_t displaced_end = function.bytes == 0 ? 0 : displace(function, detour);
  if (displaced_end == 0) return false;

  const AddressRange displaced{function.begin, displaced_end - function.begin};
  Instruction instruction{};
  const bool is_in_doubt = !keeps_abi || may_branch_into(function, displaced);
  for (auto at = function.begin; is_in_doubt && function.contains(at); at = instruction.end()) {
    if (!decode(at, function.begin + function.bytes, instruction)) return false;
    const bool is_call = instruction.mnemonic == ZYDIS_MNEMONIC_CALL;
    if (instruction.is_direct_branch()) {
      if (displaced.contains(instruction.target()) && !is_call) return false;
      // If the function calls code that the compiler has not seen, its callers can assume no
      // more than the calling convention.
      keeps_abi = keeps_abi ||
                  (!function.contains(instruction.target()) && is_import(instruction.target()));
    } else {
      keeps_abi = keeps_abi || is_call;
    }
  }

  if (!keeps_abi) measure_vector_state();
  detour.context = context;
  detour.thunk = address_of(keeps_abi ? cairn_thunk : cairn_thunk_saving_vectors);
  Writer entrance(detour.entrance);
  entrance.put({0x55, 0x48, 0x89, 0xe5});                            // push %rbp; mov %rsp, %rbp
  entrance.put_relative({0xff, 0x35}, address_of(&detour.context));  // push context(%rip)
  entrance.put_relative({0xff, 0x25}, address_of(&detour.thunk));    // jmp *thunk(%rip)
  return true;
}

void DetourBuilder::bypass_dispatch(Detour& detour, std::uintptr_t hook) {
  detour.thunk = hook;
  Writer(detour.entrance).put_relative({0xff, 0x25}, address_of(&detour.thunk));
}

std::uintptr_t DetourBuilder::forwards_to(AddressRange function) const {
  Instruction instruction{};
  return decode(past_landing_pad(function.begin), function.begin + function.bytes, instruction) &&
                 instruction.mnemonic == ZYDIS_MNEMONIC_JMP && instruction.is_direct_branch()
             ? instruction.target()
             : 0;
}

bool DetourBuilder::is_self_contained(AddressRange function) const {
  Instruction instruction{};
  for (auto at = function.begin; function.contains(at); at = instruction.end()) {
    if (!decode(at, function.begin + function.bytes, instruction)) return false;
    const bool leaves = instruction.is_direct_branch()
                            ? !function.contains(instruction.target())
                            : instruction.mnemonic == ZYDIS_MNEMONIC_CALL ||
                                  instruction.mnemonic == ZYDIS_MNEMONIC_JMP ||
                                  instruction.mnemonic == ZYDIS_MNEMONIC_SYSCALL;
    if (leaves || instruction.has_relative_operand() ||
        (instruction.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS) != 0) {
      return false;
    }
  }
  return function.bytes != 0;
}

bool DetourBuilder::is_import(std::uintptr_t code) {
  if (!is_readable(code)) return false;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(past_landing_pad(code));
  if (*bytes == 0xf2) ++bytes;  // bnd
  return bytes[0] == 0xff && bytes[1] == 0x25;
}

cpu::NearJump DetourBuilder::jump_to(const Detour& detour, std::uintptr_t function) {
  std::array<std::uint8_t, kJumpBytes> jump{0xe9};
  const auto distance =
      static_cast<std::uint32_t>(address_of(detour.entrance.data()) - (function + kJumpBytes));
  std::memcpy(&jump[1], &distance, sizeof distance);
  return jump;
}

// The stack as thunks.S leaves it.
struct HookedCall {
  CallArguments arguments;
  std::array<std::uintptr_t, 2> scratch;
  std::uintptr_t result;
  const Hook* hook;
  std::array<std::uintptr_t, 2> anchor;
};

extern "C" [[gnu::used]] void cairn_dispatch(HookedCall& call) {
  // The thunk restores %rdx, the second half of a result, from the third argument.
  observe_detoured_call(*call.hook, call.arguments, call.anchor.data(), call.result,
                        call.arguments[2]);
}

bool patch_client_request(const LoadedObject& object, std::uintptr_t address) {
  struct [[gnu::packed]] RequestCall {
    std::array<std::uint8_t, 6> nop = {0x66, 0x0f, 0x1f, 0x44, 0, 0};
    std::array<std::uint8_t, 5> skip_red_zone = {0x48, 0x8d, 0x64, 0x24, 0x80};  // lea -128(%rsp)
    std::array<std::uint8_t, 4> call = {0x64, 0xff, 0x14, 0x25};                 // call *%fs:offset
    std::uint32_t offset;
  };
  static_assert(sizeof(RequestCall) == cpu::kClientRequest.size());
  // A call through thread-local storage reaches the recorder from any distance.
  static constinit thread_local auto* entry = cairn_client_request_thunk;
  const auto offset =
      static_cast<std::uint32_t>(address_of(&entry) - address_of(__builtin_thread_pointer()));
  measure_vector_state();
  return object.overwrite(address, RequestCall{.offset = offset});
}

// The stack as cairn_client_request_thunk leaves it.
struct ClientRequestFrame {
  std::array<std::uintptr_t, 8> scratch;
  const ClientRequest* request;
  std::array<std::uintptr_t, 2> frame_pointer_and_return;
  std::array<std::uintptr_t, 14> red_zone;
  std::array<std::uintptr_t, 2> red_zone_top;
};

extern "C" [[gnu::used]] void cairn_serve_client_request(ClientRequestFrame& frame) {
  const ClientRequest request = *frame.request;  // The argument array may lie in the red zone.
  // The unwinder wants the anchor where a call would have put it, which is in the red zone.
  const auto borrowed = std::exchange(frame.red_zone_top, frame.frame_pointer_and_return);
  record_client_request(request, frame.red_zone_top.data());
  frame.red_zone_top = borrowed;
}

}  // namespace cairn::guest
