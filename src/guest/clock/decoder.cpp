#include <Zydis/Decoder.h>

#include "guest/clock/decoder.h"
#include "guest/clock/thread.h"

namespace cairn::guest::clock {
namespace {

using Kind = Instruction::Kind;

constinit ZydisDecoder zydis{};

bool touches_gs(const ZydisDecodedInstruction& raw) {
  constexpr std::uint8_t kGs = 5;
  switch (raw.mnemonic) {
    case ZYDIS_MNEMONIC_RDGSBASE:
    case ZYDIS_MNEMONIC_WRGSBASE:
    case ZYDIS_MNEMONIC_LGS: return true;
    case ZYDIS_MNEMONIC_POP: return raw.opcode == 0xa9;
    case ZYDIS_MNEMONIC_MOV: return raw.opcode == 0x8e && raw.raw.modrm.reg == kGs;
    default: return false;
  }
}

Kind kind_of(const ZydisDecodedInstruction& raw, std::uintptr_t address) {
  // The recorder reads the count there.
  if (touches_gs(raw) || ((raw.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_GS) != 0 &&
                          !recorder_link->recorder.contains(address))) {
    return Kind::uses_gs;
  }
  if (raw.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR) return Kind::unknown;
  const bool is_direct = raw.raw.imm[0].is_relative != 0;
  switch (raw.mnemonic) {
    case ZYDIS_MNEMONIC_JMP: return is_direct ? Kind::jump : Kind::indirect_jump;
    case ZYDIS_MNEMONIC_CALL: return is_direct ? Kind::call : Kind::indirect_call;
    case ZYDIS_MNEMONIC_RET: return Kind::ret;
    case ZYDIS_MNEMONIC_SYSCALL: return Kind::system_call;
    case ZYDIS_MNEMONIC_XBEGIN: return Kind::transaction;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
    case ZYDIS_MNEMONIC_INT:
    case ZYDIS_MNEMONIC_INT1:
    case ZYDIS_MNEMONIC_INT3: return Kind::trap;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_SYSENTER: return Kind::unknown;
    default: return !is_direct ? Kind::plain : raw.opcode >= 0xe0 ? Kind::loop : Kind::branch;
  }
}

// With a count of 0, shifts and repeated comparisons leave the flags as they were.
bool may_keep_flags(const ZydisDecodedInstruction& raw) {
  if (raw.meta.category == ZYDIS_CATEGORY_STRINGOP) return true;
  if (raw.meta.category != ZYDIS_CATEGORY_SHIFT && raw.meta.category != ZYDIS_CATEGORY_ROTATE) {
    return false;
  }
  const bool is_by_one = raw.opcode == 0xd0 || raw.opcode == 0xd1;
  return !is_by_one && (raw.raw.imm[0].value.u & 31) == 0;
}

bool may_set_stack_pointer(const ZydisDecodedInstruction& raw) {
  constexpr std::uint8_t kRsp = 4;
  return raw.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY && raw.raw.rex.W != 0 &&
         ((raw.raw.modrm.reg == kRsp && raw.raw.rex.R == 0) ||
          (raw.raw.modrm.mod == 3 && raw.raw.modrm.rm == kRsp && raw.raw.rex.B == 0));
}

void note_prefixes(const ZydisDecodedInstruction& raw, Instruction& instruction) {
  const auto note_long_prefix = [&](const auto& prefix, bool has_base_extension) {
    instruction.extra_register = prefix.vvvv & 7;
    if (has_base_extension) instruction.base_extension_offset = prefix.offset + 2;
  };
  if ((raw.attributes & ZYDIS_ATTRIB_HAS_VEX) != 0) {
    note_long_prefix(raw.raw.vex, raw.raw.vex.size == 3);
  } else if ((raw.attributes & ZYDIS_ATTRIB_HAS_EVEX) != 0) {
    note_long_prefix(raw.raw.evex, true);
  } else if ((raw.attributes & ZYDIS_ATTRIB_HAS_XOP) != 0) {
    note_long_prefix(raw.raw.xop, true);
  } else if ((raw.attributes & ZYDIS_ATTRIB_HAS_REX) != 0) {
    instruction.rex = instruction.bytes()[raw.raw.rex.offset];
    instruction.base_extension_offset = raw.raw.rex.offset + 1;
  }
  instruction.has_fs = (raw.attributes & ZYDIS_ATTRIB_HAS_SEGMENT_FS) != 0;
  instruction.has_short_address = raw.address_width == 32;
}

}  // namespace

void start_decoder() {
  reinterpret_cast<decltype(&ZydisDecoderInit)>(recorder_link->initialize_decoder)(
      &zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

Instruction decode(std::uintptr_t address, std::uintptr_t limit) {
  Instruction instruction{.address = address, .flags_read = kStatusFlags, .kind = Kind::unknown};
  ZydisDecodedInstruction raw;
  if (address >= limit ||
      !ZYAN_SUCCESS(reinterpret_cast<decltype(&ZydisDecoderDecodeInstruction)>(
          recorder_link->decode)(&zydis, nullptr, instruction.bytes(), limit - address, &raw))) {
    return instruction;
  }
  instruction.kind = kind_of(raw, address);
  instruction.length = raw.length;
  // The dispatcher counts a system call once it is made, and runs none of the later kinds.
  if (instruction.kind >= Kind::system_call) return instruction;
  instruction.weight = 1;
  instruction.opcode = raw.opcode;
  instruction.modrm_offset = raw.raw.modrm.offset;
  instruction.is_relative = (raw.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 &&
                            raw.raw.modrm.mod == 0 && raw.raw.modrm.rm == 5;
  instruction.target = instruction.kind == Kind::ret ? raw.raw.imm[0].value.u
                       : instruction.is_relative
                           ? instruction.end() + static_cast<std::uintptr_t>(raw.raw.disp.value)
                           : instruction.end() + raw.raw.imm[0].value.u;
  instruction.may_set_stack_pointer = may_set_stack_pointer(raw);
  note_prefixes(raw, instruction);
  if (instruction.kind == Kind::trap) return instruction;

  const ZydisAccessedFlags& flags = *raw.cpu_flags;
  instruction.flags_read = flags.tested & kStatusFlags;
  if (!may_keep_flags(raw)) {
    instruction.flags_written =
        (flags.modified | flags.set_0 | flags.set_1 | flags.undefined) & kStatusFlags;
  }
  return instruction;
}

}  // namespace cairn::guest::clock
