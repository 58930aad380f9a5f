#include <Zydis/Decoder.h>
#include <dlfcn.h>

#include <algorithm>

#include "base/own_files.h"
#include "record/symbols/byte_reader.h"
#include "record/types/code/machine.h"

namespace cairn::types {
namespace {

constexpr std::size_t kRbp = 6, kRsp = 7, kGeneralCount = 16, kCount = 32;

// Zydis is loaded only when there is code to decode, as it is in the recorder.
class Decoder {
 public:
  Decoder() {
    void* library = ::dlopen(guest_library("libZydis.so").c_str(), RTLD_LAZY);
    if (library == nullptr) return;
    reinterpret_cast<decltype(&ZydisDecoderInit)>(::dlsym(library, "ZydisDecoderInit"))(
        &decoder_, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    decode_ = reinterpret_cast<decltype(decode_)>(::dlsym(library, "ZydisDecoderDecodeFull"));
  }

  bool decode(std::string_view code, ZydisDecodedInstruction& instruction,
              ZydisDecodedOperand* operands) const {
    return decode_ != nullptr && !code.empty() &&
           ZYAN_SUCCESS(decode_(&decoder_, code.data(), code.size(), &instruction, operands));
  }

 private:
  ZydisDecoder decoder_{};
  decltype(&ZydisDecoderDecodeFull) decode_ = nullptr;
};

// kCount for a register that is not followed.
std::size_t number_of(ZydisRegister name) {
  constexpr std::array<std::size_t, 16> kByEncoding = {0, 2, 1,  3,  7,  6,  4,  5,
                                                       8, 9, 10, 11, 12, 13, 14, 15};
  const auto is_among = [&](ZydisRegister first, int count) {
    return name >= first && name < first + count;
  };
  if (is_among(ZYDIS_REGISTER_AL, 4)) return kByEncoding[name - ZYDIS_REGISTER_AL];
  for (const ZydisRegister first :
       {ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_EAX, ZYDIS_REGISTER_AX, ZYDIS_REGISTER_AH}) {
    if (is_among(first, 16)) return kByEncoding[name - first];
  }
  for (const ZydisRegister first :
       {ZYDIS_REGISTER_XMM0, ZYDIS_REGISTER_YMM0, ZYDIS_REGISTER_ZMM0}) {
    if (is_among(first, 16)) return kGeneralCount + (name - first);
  }
  return kCount;
}

class X86Executor : Executor {
 public:
  X86Executor(Machine& machine, State& state) : Executor(machine, state) {}

  Step run(std::uint64_t address) {
    static const Decoder decoder;
    if (!decoder.decode(machine_.image().bytes_at(address), instruction_, operands_.data())) {
      return {};
    }
    step_ = {Step::Flow::next, address + instruction_.length};
    if (transfer_control()) return step_;
    if (instruction_.cpu_flags != nullptr && instruction_.cpu_flags->modified != 0) {
      state_.block_was_tested = false;
    }
    if (!move() && !compute()) {
      for (std::size_t index = 0; index < instruction_.operand_count; ++index) {
        if ((operands_[index].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) == 0) continue;
        write(index, machine_.fresh_value());
      }
    }
    return step_;
  }

 private:
  bool transfer_control() {
    switch (instruction_.meta.category) {
      case ZYDIS_CATEGORY_CALL: step_.flow = Step::Flow::call; break;
      case ZYDIS_CATEGORY_UNCOND_BR: step_.flow = Step::Flow::jump; break;
      case ZYDIS_CATEGORY_COND_BR: step_.flow = Step::Flow::branch; break;
      case ZYDIS_CATEGORY_RET: step_.flow = Step::Flow::leave; return true;
      case ZYDIS_CATEGORY_NOP:
      case ZYDIS_CATEGORY_WIDENOP:
      case ZYDIS_CATEGORY_CET:
        step_.is_padding = instruction_.length > 1;  // GCC puts lone ones in unoptimized code.
        return true;
      default:
        if (instruction_.mnemonic != ZYDIS_MNEMONIC_UD2 &&
            instruction_.mnemonic != ZYDIS_MNEMONIC_INT3) {
          return false;
        }
        step_.flow = Step::Flow::stop;
        return true;
    }
    const ZydisDecodedOperand& operand = operands_[0];
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
      const std::uint64_t target = step_.next + operand.imm.value.u;
      step_.target = machine_.image().function_at(target);
    } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
               operand.mem.base == ZYDIS_REGISTER_RIP) {
      const std::uint64_t slot = address_of(0).offset;
      if (machine_.image().is_constant(slot)) step_.target = machine_.image().pointer_at(slot);
    }
    if (state_.block_was_tested && instruction_.mnemonic == ZYDIS_MNEMONIC_JZ) {
      step_.flow = Step::Flow::next;
    } else if (state_.block_was_tested && instruction_.mnemonic == ZYDIS_MNEMONIC_JNZ) {
      step_.flow = Step::Flow::jump;
    }
    return true;
  }

  bool move() {
    Value& stack = state_.registers[kRsp];
    switch (instruction_.mnemonic) {
        // clang-format off
      case ZYDIS_MNEMONIC_MOV: case ZYDIS_MNEMONIC_MOVSXD: case ZYDIS_MNEMONIC_CDQE:
      case ZYDIS_MNEMONIC_MOVQ: case ZYDIS_MNEMONIC_VMOVQ:
      case ZYDIS_MNEMONIC_MOVUPS: case ZYDIS_MNEMONIC_VMOVUPS:
      case ZYDIS_MNEMONIC_MOVAPS: case ZYDIS_MNEMONIC_VMOVAPS:
      case ZYDIS_MNEMONIC_MOVDQU: case ZYDIS_MNEMONIC_VMOVDQU:
      case ZYDIS_MNEMONIC_MOVDQA: case ZYDIS_MNEMONIC_VMOVDQA:
      case ZYDIS_MNEMONIC_MOVDDUP: case ZYDIS_MNEMONIC_VMOVDDUP:
      // These take the low half from their first source.
      case ZYDIS_MNEMONIC_VPUNPCKLQDQ: case ZYDIS_MNEMONIC_VMOVLHPS:
        // clang-format on
        write(0, read(1));
        return true;
      case ZYDIS_MNEMONIC_VPINSRQ:
        write(0, read(operands_[3].imm.value.u == 1 ? 1 : 2));
        return true;
      case ZYDIS_MNEMONIC_PUNPCKLQDQ:
      case ZYDIS_MNEMONIC_MOVLHPS: return true;
      case ZYDIS_MNEMONIC_MOVHPS: return operands_[0].type == ZYDIS_OPERAND_TYPE_REGISTER;
      case ZYDIS_MNEMONIC_PUSH:
        store({stack + -8ULL, read(0)});
        stack.offset -= 8;
        return true;
      case ZYDIS_MNEMONIC_POP:
        write(0, load(stack));
        stack.offset += 8;
        return true;
      case ZYDIS_MNEMONIC_LEAVE:
        stack = state_.registers[kRbp] + 8;
        state_.registers[kRbp] = machine_.fresh_value();
        return true;
      default: return false;
    }
  }

  bool compute() {
    const bool has_same_operands = operands_[0].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                                   operands_[1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                                   operands_[0].reg.value == operands_[1].reg.value;
    if (instruction_.meta.category == ZYDIS_CATEGORY_CMOV) {
      write(0, machine_.either(read(0), read(1)));
      return true;
    }
    switch (instruction_.mnemonic) {
      case ZYDIS_MNEMONIC_LEA: write(0, address_of(1)); return true;
      case ZYDIS_MNEMONIC_ADD: write(0, sum(read(0), read(1))); return true;
      case ZYDIS_MNEMONIC_SUB: write(0, sum(read(0), times(read(1), -1ULL))); return true;
      case ZYDIS_MNEMONIC_OR:
        if (operands_[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return false;
        write(0, with_bits(read(0), operands_[1].imm.value.u));
        return true;
      case ZYDIS_MNEMONIC_XOR:
        if (has_same_operands) write(0, {});
        return has_same_operands;
      case ZYDIS_MNEMONIC_SHL:
        if (operands_[1].type != ZYDIS_OPERAND_TYPE_IMMEDIATE) return false;
        write(0, times(read(0), 1ULL << operands_[1].imm.value.u % 64));
        return true;
      case ZYDIS_MNEMONIC_IMUL: {
        const std::size_t count = instruction_.operand_count_visible;
        if (count > 1) write(0, product(read(count - 2), read(count - 1)));
        return count > 1;
      }
      case ZYDIS_MNEMONIC_MUL:  // Its hidden operands are rax, then rdx.
        if (operands_[0].size != 64) return false;
        write(1, product(read(0), read(1)));
        write(2, machine_.fresh_value());
        return true;
      case ZYDIS_MNEMONIC_TEST:
        state_.block_was_tested = has_same_operands && read(0) == kBlock;
        return true;
      case ZYDIS_MNEMONIC_CMP:
        state_.block_was_tested = read(0) == kBlock && read(1) == Value{};
        return true;
      default: return false;
    }
  }

  Value read_named(ZydisRegister name) {
    if (name == ZYDIS_REGISTER_NONE) return {};
    if (name == ZYDIS_REGISTER_RIP) return {Unknown::none, step_.next};
    return read_register(number_of(name));
  }

  Value address_of(std::size_t index) {
    const ZydisDecodedOperandMem& memory = operands_[index].mem;
    if (memory.segment == ZYDIS_REGISTER_FS) return machine_.fresh_value();
    return sum(read_named(memory.base) + static_cast<std::uint64_t>(memory.disp.value),
               times(read_named(memory.index), memory.scale));
  }

  Value read(std::size_t index) {
    const ZydisDecodedOperand& operand = operands_[index];
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return {Unknown::none, operand.imm.value.u};
    if (operand.size < 32) return machine_.fresh_value();
    const Value value = operand.type == ZYDIS_OPERAND_TYPE_REGISTER ? read_named(operand.reg.value)
                                                                    : load(address_of(index));
    return operand.size < 64 ? low_half(value) : value;
  }

  void write(std::size_t index, Value value) {
    const ZydisDecodedOperand& operand = operands_[index];
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      store({address_of(index), value, operand.size / 8U});
    } else {
      write_register(number_of(operand.reg.value),
                     operand.size < 32 ? machine_.fresh_value() : value);
    }
  }

  ZydisDecodedInstruction instruction_;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands_;
};

std::optional<std::uint64_t> x86_slot_of_stub(const Image& image, std::uint64_t address) {
  const std::string_view code = image.bytes_at(address);
  ByteReader reader(code);
  // endbr64, mold's mov to r11d, and the bnd prefix.
  if (reader.rest().starts_with("\xf3\x0f\x1e\xfa")) reader.take(4);
  if (reader.rest().starts_with("\x41\xbb")) reader.take(6);
  if (reader.rest().starts_with("\xf2")) reader.take(1);
  if (reader.take(2) != "\xff\x25") return std::nullopt;
  const auto distance = static_cast<std::int32_t>(reader.number(4));
  return address + (code.size() - reader.size()) + distance;
}

std::optional<Processor::Call> x86_call_before(const Image& image, std::uint64_t return_address) {
  ByteReader reader(image.bytes_at(return_address - 6));
  const std::string_view opcode = reader.take(2);
  const std::uint64_t target = return_address + static_cast<std::int32_t>(reader.number(4));
  if (opcode != "\xff\x15" && !opcode.ends_with('\xe8')) return std::nullopt;
  return Processor::Call{target, opcode == "\xff\x15"};
}

}  // namespace

const Processor& x86_64() {
  static constexpr Processor kProcessor = {
      .general_registers = kGeneralCount,
      .registers = kCount,
      .frame_pointer = kRbp,
      .stack_pointer = kRsp,
      .arguments = {5, 4, 1, 2, 8, 9},
      .preserved = 1 << 3 | 1 << kRbp | 1 << kRsp | 0xf << 12,
      .relative_relocation = R_X86_64_RELATIVE,
      .symbol_relocations = {R_X86_64_64, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT},
      .slot_of_stub = x86_slot_of_stub,
      .call_before = x86_call_before,
      .step = [](Machine& machine, std::uint64_t address, State& state) {
        return X86Executor(machine, state).run(address);
      }};
  return kProcessor;
}

}  // namespace cairn::types
