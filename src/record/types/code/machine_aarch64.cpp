#include <bit>

#include "record/symbols/byte_reader.h"
#include "record/types/code/machine.h"

// The masks and fields are those of the Arm Architecture Reference Manual, chapter C4.
namespace cairn::types {
namespace {

constexpr std::size_t kSp = 31;
constexpr std::size_t kFirstVector = 32;

struct A64Bits {
  std::uint32_t bits = 0;

  bool matches(std::uint32_t mask, std::uint32_t value) const { return (bits & mask) == value; }
  std::uint32_t field(unsigned first, unsigned width) const {
    return bits >> first & ((1U << width) - 1);
  }
  bool bit(unsigned number) const { return field(number, 1) != 0; }
  // It wraps around if it is negative.
  std::uint64_t signed_field(unsigned first, unsigned width) const {
    return static_cast<std::uint64_t>(
        std::int64_t{static_cast<std::int32_t>(bits << (32 - first - width)) >> (32 - width)});
  }

  bool is_call() const { return matches(0xfc000000, 0x94000000); }
  // Of adr or adrp.
  std::uint64_t address_taken(std::uint64_t at) const {
    const std::uint64_t distance = signed_field(5, 19) * 4 + field(29, 2);
    return bit(31) ? at / 4096 * 4096 + distance * 4096 : at + distance;
  }
};

A64Bits instruction_at(const Image& image, std::uint64_t address) {
  return {static_cast<std::uint32_t>(ByteReader(image.bytes_at(address)).number(4))};
}

class A64Executor : Executor, A64Bits {
 public:
  A64Executor(Machine& machine, State& state) : Executor(machine, state) {}

  Step run(std::uint64_t address) {
    if (address % 4 != 0 || machine_.image().bytes_at(address).size() < 4) return {};
    bits = instruction_at(machine_.image(), address).bits;
    address_ = address;
    step_ = {Step::Flow::next, address + 4};
    if (matches(0x1c000000, 0x14000000)) {
      transfer_control();
    } else if (matches(0x1c000000, 0x10000000)) {
      compute_with_number();
    } else if (matches(0x0e000000, 0x0a000000)) {
      compute_with_registers();
    } else if (matches(0x0a000000, 0x08000000)) {
      load_or_store();
    } else if (matches(0x0e000000, 0x0e000000)) {
      move_vector();
    } else if (field(16, 16) == 0) {
      step_.flow = Step::Flow::stop;  // udf
    }
    return step_;
  }

 private:
  // Number 31 is the stack pointer in some instructions, and zero in the others.
  Value general(unsigned first, bool may_be_sp = false) {
    const std::size_t number = field(first, 5);
    return number == kSp && !may_be_sp ? Value{} : read_register(number);
  }
  Value operand(unsigned first, bool may_be_sp = false) {
    const Value value = general(first, may_be_sp);
    return bit(31) ? value : low_half(value);
  }
  void set_general(std::size_t number, Value value, bool may_be_sp = false) {
    if (number != kSp || may_be_sp) write_register(number, value);
  }
  void set_result(Value value, bool may_be_sp = false) {
    if (!bit(31) && value.is_constant()) value.offset &= UINT32_MAX;
    set_general(field(0, 5), value, may_be_sp);
  }
  // Compilers take vector registers from the bottom or from the top, so those are followed.
  std::size_t vector(unsigned first) const {
    const std::size_t number = field(first, 5);
    if (number < 8) return kFirstVector + number;
    return number >= 24 ? kFirstVector + number - 16 : Processor::kMostRegisters;
  }

  void transfer_control() {
    const auto go = [&](Step::Flow flow, unsigned first, unsigned width) {
      step_.flow = flow;
      step_.target = machine_.image().function_at(address_ + signed_field(first, width) * 4);
    };
    // The block is not null, so a test of it goes one way.
    const auto decide = [&](bool is_known, bool is_taken) {
      if (is_known) step_.flow = is_taken ? Step::Flow::jump : Step::Flow::next;
    };
    if (matches(0x7c000000, 0x14000000)) {
      go(is_call() ? Step::Flow::call : Step::Flow::jump, 0, 26);
    } else if (matches(0x7e000000, 0x34000000)) {  // cbz, cbnz
      go(Step::Flow::branch, 5, 19);
      decide(operand(0) == kBlock, bit(24));
    } else if (matches(0x7e000000, 0x36000000)) {  // tbz, tbnz
      go(Step::Flow::branch, 5, 14);
    } else if (matches(0xff000000, 0x54000000)) {
      go(Step::Flow::branch, 5, 19);
      decide(state_.block_was_tested && field(1, 3) == 0, bit(0));
    } else if (matches(0xfe000000, 0xd6000000)) {  // br, blr, ret
      constexpr std::array kFlows = {Step::Flow::jump, Step::Flow::call, Step::Flow::leave,
                                     Step::Flow::stop};
      step_.flow = kFlows[field(21, 2)];
    } else if (matches(0xffe00000, 0xd4200000)) {  // brk
      step_.flow = Step::Flow::stop;
    } else if (matches(0xfff00000, 0xd5300000)) {  // mrs
      set_result(machine_.fresh_value());
    }
  }

  // Also cmp, which is a subtraction that sets the flags.
  void add_or_subtract(Value left, Value right, bool may_be_sp) {
    const bool sets_flags = bit(29);
    if (sets_flags) state_.block_was_tested = bit(30) && left == kBlock && right == Value{};
    if (sets_flags && field(0, 5) == kSp) return;
    set_result(sum(left, bit(30) ? times(right, -1ULL) : right), may_be_sp);
  }

  // A run of ones, rotated, and repeated to fill the word.
  std::uint64_t logical_number() const {
    const unsigned size = std::bit_floor(field(22, 1) << 6 | (~field(10, 6) & 63));
    if (size < 2) return 0;
    const std::uint64_t ones = ~std::uint64_t{0} >> (63 - field(10, 6) % size);
    std::uint64_t pattern = 0;
    for (unsigned shift = 0; shift < 64; shift += size) pattern |= ones << shift;
    return std::rotr(pattern, static_cast<int>(field(16, 6) % size));
  }

  void compute_with_number() {
    const unsigned width = bit(31) ? 64 : 32;
    if (matches(0x1f000000, 0x10000000)) {
      set_general(field(0, 5), Value{} + address_taken(address_));
    } else if (matches(0x1f800000, 0x11000000)) {
      add_or_subtract(operand(5, true), Value{} + (field(10, 12) << (bit(22) ? 12 : 0)), true);
    } else if (matches(0x7f800000, 0x32000000)) {  // orr
      set_result(with_bits(operand(5), logical_number()), true);
    } else if (matches(0x1f800000, 0x12800000)) {
      move_number();
    } else if (matches(0x3f800000, 0x13000000) && field(10, 6) < field(16, 6)) {  // lsl, sbfiz
      set_result(times(low_half(general(5)), std::uint64_t{1} << (width - field(16, 6)) % 64));
    } else if (matches(0x3fbffc00, 0x13007c00)) {  // sxtw
      set_result(low_half(general(5)));
    } else {
      if (matches(0x7f800000, 0x72000000)) state_.block_was_tested = false;  // tst
      set_result(machine_.fresh_value());
    }
  }

  // movn, movz, movk
  void move_number() {
    const unsigned shift = field(21, 2) * 16;
    const std::uint64_t number = std::uint64_t{field(5, 16)} << shift;
    if (field(29, 2) != 3) return set_result(Value{} + (bit(30) ? number : ~number));
    const Value old = general(0);
    set_result(old.is_constant() ? Value{} + ((old.offset & ~(0xffffULL << shift)) | number)
                                 : machine_.fresh_value());
  }

  void compute_with_registers() {
    const auto shifted = [&] {
      return field(22, 2) == 0 ? times(operand(16), std::uint64_t{1} << field(10, 6))
                               : machine_.fresh_value();
    };
    if (matches(0x7f2003e0, 0x2a0003e0)) {  // mov
      set_result(shifted());
    } else if (matches(0x1f200000, 0x0b000000)) {
      add_or_subtract(operand(5), shifted(), false);
    } else if (matches(0x1f200000, 0x0b200000)) {  // The second operand is extended.
      const Value index = field(13, 2) == 3 ? general(16) : low_half(general(16));
      add_or_subtract(operand(5, true), times(index, 1U << field(10, 3)), true);
    } else if (matches(0x7fe00c00, 0x1a800000)) {  // csel
      set_result(machine_.either(operand(5), operand(16)));
    } else if (matches(0x7fff0c00, 0x5a9f0000)) {  // csinv, of zero
      set_result(machine_.either(operand(5), Value{} + UINT64_MAX));
    } else if (matches(0x7f400000, 0x1b000000)) {  // madd, msub and their long forms
      const Value term = product(operand(5), operand(16));
      set_result(sum(operand(10), bit(15) ? times(term, -1ULL) : term));
    } else if (matches(0x1fe00000, 0x1a400000)) {  // ccmp
      state_.block_was_tested = false;
    } else {
      if (bit(29)) state_.block_was_tested = false;
      set_result(machine_.fresh_value());
    }
  }

  // Between memory and the register that is named from bit `first` on.
  void transfer(bool is_load, unsigned first, Value address, std::uint64_t bytes) {
    const bool is_vector = bit(26);
    const auto cut = [&](Value value) {
      if (bytes < 4) return machine_.fresh_value();
      return bytes < 8 ? low_half(value) : value;
    };
    if (!is_load) {
      return store(
          {address, cut(is_vector ? read_register(vector(first)) : general(first)), bytes});
    }
    const Value value = bytes < 4 ? machine_.fresh_value() : cut(load(address));
    is_vector ? write_register(vector(first), value) : set_general(field(first, 5), value);
  }

  void load_or_store() {
    if (matches(0x3a000000, 0x28000000)) return load_or_store_pair();
    if (!matches(0x38000000, 0x38000000) || matches(0x01200c00, 0x00200000)) {
      // A literal, an atomic operation or several vectors.
      const bool loads = bit(22) || matches(0x3b000000, 0x18000000) || field(28, 2) == 3;
      if (loads && bit(26)) write_register(vector(0), machine_.fresh_value());
      if (loads && !bit(26)) set_general(field(0, 5), machine_.fresh_value());
      return;
    }
    if (matches(0xc4c00000, 0xc0800000)) return;  // prfm
    const unsigned scale = bit(26) && bit(23) ? 4 : field(30, 2);
    const bool is_load = bit(26) ? bit(22) : field(22, 2) != 0;
    const Value base = general(5, true);
    Value address = base + (bit(24) ? field(10, 12) << scale : signed_field(12, 9));
    if (!bit(24) && bit(21)) {
      address = sum(base, times(general(16), bit(12) ? 1U << scale : 1));
    } else if (!bit(24) && bit(10)) {
      set_general(field(5, 5), address, true);
      if (!bit(11)) address = base;
    }
    transfer(is_load, 0, address, 1U << scale);
  }

  void load_or_store_pair() {
    const std::uint64_t bytes = 4U << (bit(26) ? field(30, 2) : field(31, 1));
    const Value base = general(5, true);
    const Value moved = base + signed_field(15, 7) * bytes;
    const Value address = field(23, 2) == 1 ? base : moved;
    transfer(bit(22), 0, address, bytes);
    transfer(bit(22), 10, address + bytes, bytes);
    if (bit(23)) set_general(field(5, 5), moved, true);
  }

  void move_vector() {
    if (matches(0xfffffc00, 0x9e670000) || matches(0xffeffc00, 0x4e080c00) ||
        matches(0xfffffc00, 0x4e081c00)) {  // fmov, dup or ins, to the low half
      write_register(vector(0), general(5));
    } else if (matches(0xfffffc00, 0x9e660000) || matches(0xfffffc00, 0x4e083c00)) {  // From it.
      set_general(field(0, 5), read_register(vector(5)));
    } else if (matches(0xbfe0fc00, 0x0ea01c00) && field(5, 5) == field(16, 5)) {  // mov
      write_register(vector(0), read_register(vector(5)));
    } else if (matches(0xbfe0ec00, 0x0e002c00) ||  // smov, umov
               (matches(0x5f20fc00, 0x1e200000) && field(17, 2) != 1 && field(16, 3) != 7)) {
      set_general(field(0, 5), machine_.fresh_value());
    } else if (matches(0x5f203c00, 0x1e202000)) {  // fcmp
      state_.block_was_tested = false;
    } else if (!matches(0xfffffc00, 0x4e181c00) && !matches(0xffff8400, 0x6e180400)) {
      // All but ins to the high half.
      write_register(vector(0), machine_.fresh_value());
    }
  }

  std::uint64_t address_ = 0;
};

// adrp x16, and ldr x17 from there; perhaps after bti.
std::optional<std::uint64_t> a64_slot_of_stub(const Image& image, std::uint64_t address) {
  if (instruction_at(image, address).matches(0xffffff3f, 0xd503241f)) address += 4;
  const A64Bits page = instruction_at(image, address);
  const A64Bits load = instruction_at(image, address + 4);
  if (!page.matches(0x9f00001f, 0x90000010) || !load.matches(0xffc003ff, 0xf9400211)) {
    return std::nullopt;
  }
  return page.address_taken(address) + std::uint64_t{load.field(10, 12)} * 8;
}

std::optional<Processor::Call> a64_call_before(const Image& image, std::uint64_t return_address) {
  const A64Bits call = instruction_at(image, return_address - 4);
  if (!call.is_call()) return std::nullopt;
  return Processor::Call{return_address - 4 + call.signed_field(0, 26) * 4, false};
}

}  // namespace

const Processor& aarch64() {
  static constexpr Processor kProcessor = {
      .general_registers = kFirstVector,
      .registers = Processor::kMostRegisters,
      .frame_pointer = 29,
      .stack_pointer = kSp,
      .arguments = {0, 1, 2, 3, 4, 5},
      .preserved = 0x7ffULL << 19 | 1ULL << kSp,
      .relative_relocation = R_AARCH64_RELATIVE,
      .symbol_relocations = {R_AARCH64_ABS64, R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT},
      .slot_of_stub = a64_slot_of_stub,
      .call_before = a64_call_before,
      .step = [](Machine& machine, std::uint64_t address, State& state) {
        return A64Executor(machine, state).run(address);
      }};
  return kProcessor;
}

}  // namespace cairn::types
