#pragma once

#include <link.h>
#include <cstdint>
#include <span>
#include <string_view>

namespace cairn::guest {

// The path of the file that is mapped at an address. It has a mapping of its own, since the
// caller's stack may be small.
class MappedPath {
 public:
  explicit MappedPath(std::uintptr_t address);
  MappedPath(const MappedPath&) = delete;
  MappedPath& operator=(const MappedPath&) = delete;
  ~MappedPath();

  // Empty if it cannot be told. Otherwise a NUL follows it.
  std::string_view text() const { return text_; }

 private:
  char* buffer_;
  std::string_view text_;
};

// An ELF file, mapped for as long as this lives. What is damaged or missing reads as empty.
class ObjectFile {
 public:
  explicit ObjectFile(const char* path) { open(path); }
  // The file that a loaded object came from, unless it has been replaced.
  explicit ObjectFile(const link_map& map);
  ObjectFile(const ObjectFile&) = delete;
  ObjectFile& operator=(const ObjectFile&) = delete;
  ~ObjectFile() { close(); }

  std::span<const ElfW(Phdr)> segments() const;
  std::span<const ElfW(Shdr)> sections() const;
  const ElfW(Shdr) * section_of_type(ElfW(Word) type) const;
  const ElfW(Shdr) * section_named(std::string_view name) const;

  template <class Row>
  std::span<const Row> rows(std::uint64_t offset, std::uint64_t bytes) const {
    if (offset > bytes_.size() || bytes > bytes_.size() - offset || offset % alignof(Row) != 0) {
      return {};
    }
    return {reinterpret_cast<const Row*>(bytes_.data() + offset), bytes / sizeof(Row)};
  }
  template <class Row>
  std::span<const Row> rows(const ElfW(Shdr) & section) const {
    return rows<Row>(section.sh_offset, section.sh_size);
  }
  // A string table, which ends in a NUL.
  std::span<const char> strings(std::size_t section) const;
  // Keeps a part that has been read out of the process's resident memory. It stays readable.
  void drop_pages(std::span<const char> part) const;

 private:
  void open(const char* path);
  void close();
  const ElfW(Ehdr) & header() const { return *reinterpret_cast<const ElfW(Ehdr)*>(bytes_.data()); }

  std::span<char> bytes_;
};

}  // namespace cairn::guest
