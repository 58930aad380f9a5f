#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "record/symbols/elf_file.h"

namespace cairn {

class Decompressor;

struct Unmapper {
  std::size_t size = 0;
  void operator()(char* start) const;
};
using ZeroPages = std::unique_ptr<char, Unmapper>;
// Memory that costs nothing until it is written. Null, with errno set, if there is none.
ZeroPages map_zero_pages(std::size_t size);

// The contents of a section. A compressed one is unpacked only as far as it is read: unpacking
// the whole of libc's debug file would cost more than all the rest of a short recording.
class SectionData {
 public:
  explicit SectionData(const ElfFile::Section* section);  // Null makes it empty.
  SectionData(const SectionData&) = delete;
  SectionData& operator=(const SectionData&) = delete;
  ~SectionData();

  std::size_t size() const { return size_; }  // When unpacked.
  // Keeps the contents in these size() bytes of whole zero pages. Call it before reading any.
  void store_at(char* pages);

  // At least the first `size` bytes, or as many as there are.
  std::string_view prefix(std::uint64_t size);
  std::string_view all() { return prefix(UINT64_MAX); }
  // The DWARF unit that starts at the offset, with its length field. Empty if it is cut short.
  std::string_view unit_at(std::uint64_t offset);

  // Why the section could not be unpacked. Empty if nothing has failed.
  const std::string& problem() const { return problem_; }

 private:
  void unpack(std::uint64_t size);
  void fail(std::string_view why);

  std::string_view name_;
  std::size_t size_ = 0;
  std::string_view ready_;  // What can be read so far.
  char* buffer_ = nullptr;  // Where it is unpacked.
  ZeroPages own_buffer_;
  std::unique_ptr<Decompressor> decompressor_;  // Null once no more will come.
  std::string problem_;
};

}  // namespace cairn
