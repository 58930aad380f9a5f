#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "guest/arch/cpu.h"
#include "guest/base/loaded_object.h"
#include "guest/base/private_library.h"

namespace cairn::guest {

// Sends the calls of a function to cairn_dispatch, by a jump written over its first instructions.
// It lies within reach of that jump, and becomes executable before the jump is written.
struct Detour {
  std::array<std::uint8_t, 16> entrance;
  // The displaced instructions and a jump to the rest: calling this calls the function unobserved.
  std::array<std::uint8_t, 64> original;
  const void* context;
  std::uintptr_t thunk;
  // Where in `original` the instruction is that began so many bytes into the function; or 0.
  std::array<std::uint8_t, 5> moved;
};

// Zeroed, writable memory within reach of an object's code; or null.
void* map_near(AddressRange object, std::size_t bytes);

// For such memory, once it has its code. Returns 0 or -errno.
long make_executable(void* memory, std::size_t bytes);

// Makes a function that only returns jump to another. It needs no decoder. False if it cannot.
bool replace_empty_function(const LoadedObject& object, std::uintptr_t function,
                            void (*replacement)());

class DetourBuilder {
 public:
  DetourBuilder();
  bool has_decoder() const { return has_decoder_; }

  // False if the function cannot be detoured safely. `keeps_abi` says that its callers assume no
  // more than the calling convention does.
  bool build(AddressRange function, bool keeps_abi, const void* context, Detour& detour) const;
  // Where a function that is a single jump leads, or 0.
  std::uintptr_t forwards_to(AddressRange function) const;
  // Whether a function uses no variable and calls nothing.
  bool is_self_contained(AddressRange function) const;
  // Whether code is a slot of the procedure linkage table.
  static bool is_import(std::uintptr_t code);

  // Sends the calls straight to a function of the same signature instead.
  static void bypass_dispatch(Detour& detour, std::uintptr_t hook);
  // The function's new first bytes.
  static cpu::NearJump jump_to(const Detour& detour, std::uintptr_t function);

 private:
  bool has_decoder_ = false;

  // For a processor whose instructions take a library to decode.
  struct Instruction;
  class Writer;

  bool decode(std::uintptr_t address, std::uintptr_t end, Instruction& instruction) const;
  std::uintptr_t displace(AddressRange function, Detour& detour) const;

  std::optional<PrivateLibrary> library_;
  std::array<std::uintptr_t, 2> entries_{};  // To start a decoder, and to decode.
};

}  // namespace cairn::guest
