#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "guest/native/unwind/dwarf_cursor.h"

namespace cairn::guest {

// A function's entry in .eh_frame (an FDE), with what it takes from its CIE.
struct FrameDescription {
  std::uintptr_t start = 0;
  std::uint64_t code_factor = 0;
  std::int64_t data_factor = 0;
  std::uint8_t address_encoding = DW_EH_PE_absptr;
  std::uint64_t return_column = 0;
  bool is_signal_frame = false;
  DwarfCursor common_program;
  DwarfCursor program;
};

// Takes no lock.
std::optional<FrameDescription> find_frame_description(std::uintptr_t address);

// That section has no index, and its addresses are those of the file.
std::optional<FrameDescription> find_in_debug_frame(std::span<const std::uint8_t> section,
                                                    std::uint64_t address);

}  // namespace cairn::guest
