#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace cairn {

// Reads the little-endian encodings of ELF and DWARF. Reading past the end yields zeros and
// leaves the reader empty and failed, so a parser need only check once in a while.
class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes, std::uint64_t offset = 0)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()) {
    take(offset);
  }

  bool empty() const { return next_ == end_; }
  bool failed() const { return failed_; }
  std::size_t size() const { return static_cast<std::size_t>(end_ - next_); }
  std::string_view rest() const { return {next_, size()}; }

  void fail() {
    next_ = end_;
    failed_ = true;
  }

  std::string_view take(std::uint64_t count) {
    if (count > size()) {
      fail();
      return {};
    }
    next_ += count;
    return {next_ - count, count};
  }

  std::uint8_t byte() {
    if (!empty()) return static_cast<std::uint8_t>(*next_++);
    fail();
    return 0;
  }

  std::uint64_t number(std::size_t width) {
    std::uint64_t value = 0;
    const std::string_view bytes = take(width);
    if (!bytes.empty() && width <= sizeof value) std::memcpy(&value, bytes.data(), width);
    return value;
  }

  std::uint64_t unsigned_leb() { return leb(false); }
  // In two's complement, so that adding it wraps and cannot overflow.
  std::uint64_t signed_leb() { return leb(true); }

  std::string_view c_string() {
    const std::string_view text = take(rest().find('\0'));
    byte();
    return text;
  }

  // The length that opens a DWARF unit. Its encoding tells the size of the unit's offsets.
  struct UnitLength {
    std::uint64_t bytes;
    std::size_t offset_size;
    std::size_t own_size() const { return offset_size == 4 ? 4 : 12; }
  };
  UnitLength unit_length() {
    const std::uint64_t length = number(4);
    return length == UINT32_MAX ? UnitLength{number(8), 8} : UnitLength{length, 4};
  }

 private:
  std::uint64_t leb(bool is_signed) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64;) {
      const std::uint64_t part = byte();
      value |= (part & 0x7f) << shift;
      shift += 7;
      if ((part & 0x80) != 0) continue;
      if (is_signed && (part & 0x40) != 0 && shift < 64) value |= UINT64_MAX << shift;
      return value;
    }
    fail();
    return 0;
  }

  const char* next_;
  const char* end_;
  bool failed_ = false;
};

}  // namespace cairn
