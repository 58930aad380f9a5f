#pragma once

#include <dwarf.h>

#include <cstdint>
#include <cstring>

#include "guest/base/system.h"

namespace cairn::guest {

// Reads the encodings of .eh_frame from memory.
struct DwarfCursor {
  const std::uint8_t* at = nullptr;
  const std::uint8_t* end = nullptr;

  bool done() const { return at >= end; }

  template <class Value>
  Value fixed() {
    Value value;
    std::memcpy(&value, at, sizeof value);
    at += sizeof value;
    return value;
  }
  std::uint8_t byte() { return *at++; }

  std::uint64_t unsigned_leb() { return leb(false); }
  std::int64_t signed_leb() { return static_cast<std::int64_t>(leb(true)); }

  // A length, and then so many bytes.
  DwarfCursor block() {
    const std::uint64_t length = unsigned_leb();
    at += length;
    return {at - length, at};
  }

  std::uint64_t encoded(std::uint8_t encoding) {
    const std::uintptr_t origin = (encoding & 0x70) == DW_EH_PE_pcrel ? address_of(at) : 0;
    switch (encoding & 0x0f) {
      case DW_EH_PE_uleb128: return origin + leb(false);
      case DW_EH_PE_sleb128: return origin + leb(true);
      case DW_EH_PE_udata2: return origin + fixed<std::uint16_t>();
      case DW_EH_PE_sdata2: return origin + static_cast<std::uint64_t>(fixed<std::int16_t>());
      case DW_EH_PE_udata4: return origin + fixed<std::uint32_t>();
      case DW_EH_PE_sdata4: return origin + static_cast<std::uint64_t>(fixed<std::int32_t>());
      default: return origin + fixed<std::uint64_t>();
    }
  }

 private:
  std::uint64_t leb(bool is_signed) {
    std::uint64_t value = 0;
    unsigned shift = 0;
    std::uint8_t part = 0;
    do {
      part = byte();
      if (shift < 64) value |= std::uint64_t{part & 0x7fU} << shift;
      shift += 7;
    } while ((part & 0x80) != 0);
    if (is_signed && shift < 64 && (part & 0x40) != 0) value |= ~std::uint64_t{0} << shift;
    return value;
  }
};

}  // namespace cairn::guest
