#include <Zydis/Decoder.h>
#include <dlfcn.h>

#include <algorithm>
#include <numeric>

#include "base/own_files.h"
#include "record/types/code/machine.h"

namespace cairn::types {
namespace {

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

// reg::kCount for a register that is not followed.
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
    if (is_among(first, 16)) return reg::kGeneralCount + (name - first);
  }
  return reg::kCount;
}

Value times(Value value, std::uint64_t factor) {
  return {value.unknown, value.offset * factor, value.is_constant() ? 1 : value.factor * factor};
}

}  // namespace

class Machine::Executor {
 public:
  Executor(Machine& machine, State& state) : machine_(machine), state_(state) {}

  Step run(std::uint64_t address) {
    static const Decoder decoder;
    if (!decoder.decode(machine_.image_.bytes_at(address), instruction_, operands_.data())) {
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
      step_.target = machine_.image_.function_at(target);
    } else if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY &&
               operand.mem.base == ZYDIS_REGISTER_RIP) {
      const std::uint64_t slot = address_of(0).offset;
      if (machine_.image_.is_constant(slot)) step_.target = machine_.image_.pointer_at(slot);
    }
    if (state_.block_was_tested && instruction_.mnemonic == ZYDIS_MNEMONIC_JZ) {
      step_.flow = Step::Flow::next;
    } else if (state_.block_was_tested && instruction_.mnemonic == ZYDIS_MNEMONIC_JNZ) {
      step_.flow = Step::Flow::jump;
    }
    return true;
  }

  bool move() {
    Value& stack = state_.registers[reg::kStackPointer];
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
        stack = state_.registers[reg::kFramePointer] + 8;
        state_.registers[reg::kFramePointer] = machine_.fresh_value();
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

  Value sum(Value a, Value b) {
    if (a.is_constant()) return b + a.offset;
    if (b.is_constant()) return a + b.offset;
    if (a.unknown == b.unknown) return {a.unknown, a.offset + b.offset, a.factor + b.factor};
    const bool is_in_block = machine_.origin_of(a).is_in_block || machine_.origin_of(b).is_in_block;
    return machine_.fresh_value({Origin::Kind::sum, is_in_block, {a, b}});
  }

  // clang adds this way, when it knows that the bits are clear.
  Value with_bits(Value value, std::uint64_t bits) {
    if (value.is_constant() || bits == UINT64_MAX) return {Unknown::none, value.offset | bits};
    const std::uint64_t used = value.factor | value.offset;
    return (bits < (used & -used) ? value : machine_.fresh_value()) + bits;
  }

  Value product(Value a, Value b) {
    if (a.is_constant()) return times(b, a.offset);
    if (b.is_constant()) return times(a, b.offset);
    return times(machine_.fresh_value(), a.offset == 0 && b.offset == 0 ? a.factor * b.factor : 1);
  }

  Value read_register(ZydisRegister name) {
    if (name == ZYDIS_REGISTER_NONE) return {};
    if (name == ZYDIS_REGISTER_RIP) return {Unknown::none, step_.next};
    const std::size_t number = number_of(name);
    if (number == reg::kCount) return machine_.fresh_value();
    state_.unread &= ~(1U << number);
    return noted(state_.registers[number]);
  }

  Value noted(Value value) {
    step_.used_block = step_.used_block || value.unknown == Unknown::block;
    return value;
  }

  Value address_of(std::size_t index) {
    const ZydisDecodedOperandMem& memory = operands_[index].mem;
    if (memory.segment == ZYDIS_REGISTER_FS) return machine_.fresh_value();
    return sum(read_register(memory.base) + static_cast<std::uint64_t>(memory.disp.value),
               times(read_register(memory.index), memory.scale));
  }

  Value load(Value address) {
    if (const auto known = state_.word_at(address)) return noted(*known);
    if (address.is_constant() && machine_.image_.is_constant(address.offset)) {
      const Image::Target word = machine_.image_.pointer_at(address.offset);
      if (word.address != 0) return {Unknown::none, word.address};
    }
    const Value value = machine_.fresh_value({Origin::Kind::loaded, false, {address}});
    state_.memory.push_back({address, value});
    return value;
  }

  Value read(std::size_t index) {
    const ZydisDecodedOperand& operand = operands_[index];
    if (operand.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) return {Unknown::none, operand.imm.value.u};
    if (operand.size < 32) return machine_.fresh_value();
    const Value value = operand.type == ZYDIS_OPERAND_TYPE_REGISTER
                            ? read_register(operand.reg.value)
                            : load(address_of(index));
    // The low 32 bits of a count are still that count, but those of a pointer are no pointer.
    const bool is_cut = operand.size < 64 && machine_.origin_of(value).is_in_block;
    return is_cut ? machine_.fresh_value() : value;
  }

  void store(const Store& store) {
    std::erase_if(state_.memory, [&](const Store& old) {
      return old.address.unknown == store.address.unknown &&
             old.address.offset + 7 - store.address.offset < store.size + 7;
    });
    if (store.size >= 8) state_.memory.push_back(store);
    step_.store = store;
  }

  void write(std::size_t index, Value value) {
    const ZydisDecodedOperand& operand = operands_[index];
    if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
      store({address_of(index), value, operand.size / 8U});
    } else if (const std::size_t number = number_of(operand.reg.value); number != reg::kCount) {
      state_.registers[number] = operand.size < 32 ? machine_.fresh_value() : value;
      state_.unread |= 1U << number;
    }
  }

  Machine& machine_;
  State& state_;
  ZydisDecodedInstruction instruction_;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands_;
  Step step_;
};

std::optional<Value> State::word_at(Value address) const {
  const auto found = std::ranges::find(memory, address, &Store::address);
  return found == memory.end() ? std::nullopt : std::optional(found->value);
}

Value Machine::fresh_value(const Origin& origin) {
  origins_.push_back(origin);
  return {static_cast<Unknown>(origins_.size() - 1)};
}

Value Machine::either(Value a, Value b) {
  // new[] asks for this many bytes when the size overflows, and gets no block.
  constexpr Value kTooLarge{Unknown::none, UINT64_MAX};
  if (a == b || b == kTooLarge) return a;
  if (a == kTooLarge) return b;
  if (a.is_constant() && b.is_constant()) return fresh_value();
  const auto divisor = [](Value of) {
    return std::gcd(of.is_constant() ? 0 : of.factor, of.offset);
  };
  return {fresh_value().unknown, 0, std::gcd(divisor(a), divisor(b))};
}

State Machine::fresh_state() {
  State state;
  for (Value& value : state.registers) value = fresh_value();
  state.registers[reg::kStackPointer] = {Unknown::stack};
  return state;
}

Step Machine::step(std::uint64_t address, State& state) {
  return Executor(*this, state).run(address);
}

void Machine::return_from_call(State& state) {
  for (std::size_t number = 0; number < reg::kCount; ++number) {
    if (number == reg::kStackPointer || std::ranges::count(reg::kPreserved, number) != 0) continue;
    state.registers[number] = fresh_value();
  }
  state.unread = 0;
  state.block_was_tested = false;
}

}  // namespace cairn::types
