#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace cairn::types {

class Image;
class Machine;
struct State;
struct Step;

// What reading one processor's code takes. A profile may come from another than cairn runs on.
struct Processor {
  // Registers have DWARF's numbers. The low halves of some vector registers follow the general
  // ones.
  static constexpr std::size_t kResult = 0;
  static constexpr std::size_t kMostRegisters = 48;
  std::size_t general_registers;
  std::size_t registers;
  std::size_t frame_pointer;
  std::size_t stack_pointer;
  std::array<std::size_t, 6> arguments;
  std::uint64_t preserved;  // A bit for each register that a call leaves alone.

  std::uint32_t relative_relocation;
  std::array<std::uint32_t, 3> symbol_relocations;

  // If the code at `address` only jumps through a word of a table, the address of that word.
  std::optional<std::uint64_t> (*slot_of_stub)(const Image& image, std::uint64_t address);

  // Of the call that ends at an address: its target, or that of the word which has it.
  struct Call {
    std::uint64_t address;
    bool is_indirect;
  };
  std::optional<Call> (*call_before)(const Image& image, std::uint64_t return_address);

  Step (*step)(Machine& machine, std::uint64_t address, State& state);
};

const Processor& x86_64();
const Processor& aarch64();

// For an ELF header's e_machine; null if it is neither.
const Processor* processor_of(std::uint16_t machine);

}  // namespace cairn::types
