#include "guest/native/unwind/eh_frame.h"

#include <algorithm>

#include "guest/base/find_object.h"

namespace cairn::guest {
namespace {

// Searches .eh_frame_hdr, in the one encoding that linkers write.
const std::uint8_t* last_entry_starting_by(const std::uint8_t* header, std::uintptr_t address) {
  struct Row {
    std::int32_t start;
    std::int32_t entry;
  };
  if (header[0] != 1 || header[2] == DW_EH_PE_omit ||
      header[3] != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
    return nullptr;
  }
  DwarfCursor cursor{header + 4};
  cursor.encoded(header[1]);
  const std::uint64_t count = cursor.encoded(header[2]);
  const auto* rows = reinterpret_cast<const Row*>(cursor.at);
  const auto wanted = static_cast<std::int64_t>(address - address_of(header));
  const Row* after =
      std::partition_point(rows, rows + count, [&](const Row& row) { return row.start <= wanted; });
  return after == rows ? nullptr : header + after[-1].entry;
}

DwarfCursor open_entry(const std::uint8_t* entry) {
  DwarfCursor cursor{entry};
  std::uint64_t length = cursor.fixed<std::uint32_t>();
  if (length == UINT32_MAX) length = cursor.fixed<std::uint64_t>();
  cursor.end = cursor.at + length;
  return cursor;
}

// Returns whether the CIE's entries carry augmentation data.
bool read_common_entry(const std::uint8_t* entry, FrameDescription& description) {
  DwarfCursor cursor = open_entry(entry);
  cursor.fixed<std::uint32_t>();
  const std::uint8_t version = cursor.byte();
  const auto* augmentation = reinterpret_cast<const char*>(cursor.at);
  cursor.at += std::strlen(augmentation) + 1;
  if (version == 4) cursor.at += 2;  // The sizes of an address and a segment.
  description.code_factor = cursor.unsigned_leb();
  description.data_factor = cursor.signed_leb();
  description.return_column = version == 1 ? cursor.byte() : cursor.unsigned_leb();

  const bool has_data = *augmentation == 'z';
  if (has_data) {
    DwarfCursor data = cursor.block();
    while (*++augmentation != '\0') {
      switch (*augmentation) {
        case 'R': description.address_encoding = data.byte(); break;
        case 'P': data.encoded(data.byte()); break;
        case 'L': data.byte(); break;
        case 'S': description.is_signal_frame = true; break;
        default: break;
      }
    }
  }
  description.common_program = cursor;
  return has_data;
}

}  // namespace

std::optional<FrameDescription> find_frame_description(std::uintptr_t address) {
  const auto* const header = static_cast<const std::uint8_t*>(find_object(address).unwind_header);
  const std::uint8_t* entry = header == nullptr ? nullptr : last_entry_starting_by(header, address);
  if (entry == nullptr) return std::nullopt;

  FrameDescription description;
  DwarfCursor cursor = open_entry(entry);
  const std::uint8_t* link = cursor.at;
  const bool has_data = read_common_entry(link - cursor.fixed<std::uint32_t>(), description);
  description.start = cursor.encoded(description.address_encoding);
  const std::uint64_t bytes = cursor.encoded(description.address_encoding & 0x0f);
  if (address - description.start >= bytes) return std::nullopt;
  if (has_data) cursor.block();
  description.program = cursor;
  return description;
}

std::optional<FrameDescription> find_in_debug_frame(std::span<const std::uint8_t> section,
                                                    std::uint64_t address) {
  constexpr std::uint32_t kShortestEntry = 12;
  const auto is_entry = [&](std::uint64_t offset) {
    if (offset + kShortestEntry > section.size()) return false;
    const auto length = DwarfCursor{&section[offset]}.fixed<std::uint32_t>();
    return length >= kShortestEntry - 4 && length <= section.size() - offset - 4;
  };
  for (std::uint64_t offset = 0; is_entry(offset);) {
    DwarfCursor cursor = open_entry(&section[offset]);
    offset = static_cast<std::uint64_t>(cursor.end - section.data());
    // A CIE has all ones here, which is no offset.
    const auto common = cursor.fixed<std::uint32_t>();
    if (!is_entry(common) || cursor.end - cursor.at < 16) continue;
    FrameDescription description{.start = cursor.fixed<std::uint64_t>()};
    // The linker leaves a function that it dropped at address 0.
    if (address - description.start >= cursor.fixed<std::uint64_t>() || description.start == 0)
      continue;
    if (read_common_entry(&section[common], description)) cursor.block();
    description.program = cursor;
    return description;
  }
  return std::nullopt;
}

}  // namespace cairn::guest
