#include "guest/base/object_file.h"
#include <fcntl.h>
#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include "guest/base/loaded_object.h"
#include "guest/base/own_memory.h"

namespace cairn::guest {
namespace {

// A line of /proc/self/maps begins "BEGIN-END ", and no field before the path has a slash.
bool line_covers(std::string_view line, std::uintptr_t address) {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  const char* dash = std::from_chars(line.begin(), line.end(), begin, 16).ptr;
  if (dash != line.end()) std::from_chars(dash + 1, line.end(), end, 16);
  return begin <= address && address < end;
}

std::string_view find_line(long file, std::uintptr_t address, std::span<char> buffer) {
  std::size_t kept = 0;
  for (;;) {
    const long got = sys(SYS_read, file, buffer.data() + kept, buffer.size() - kept);
    if (got <= 0) return {};
    std::string_view text(buffer.data(), kept + static_cast<std::size_t>(got));
    for (std::size_t end = text.find('\n'); end != std::string_view::npos; end = text.find('\n')) {
      if (line_covers({text.data(), end}, address)) return {text.data(), end};
      text.remove_prefix(end + 1);
    }
    kept = text.size();
    std::memmove(buffer.data(), text.data(), kept);
  }
}

}  // namespace

namespace {

constexpr std::size_t kMapsLineBytes = std::size_t{2} * PATH_MAX;

std::string_view mapped_path(std::uintptr_t address, std::span<char> buffer) {
  const char* const path = has_first_thread_ended() ? "/proc/thread-self/maps" : "/proc/self/maps";
  const long file = sys(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  std::string_view line = find_line(file, address, buffer);
  sys(SYS_close, file);

  const std::size_t slash = line.find('/');
  if (slash == std::string_view::npos) return {};
  line.remove_prefix(slash);
  constexpr std::string_view kDeleted = " (deleted)";
  if (line.size() > kDeleted.size() &&
      std::string_view(line.end() - kDeleted.size(), kDeleted.size()) == kDeleted) {
    line.remove_suffix(kDeleted.size());
  }
  buffer[static_cast<std::size_t>(line.end() - buffer.data())] = '\0';
  return line;
}

}  // namespace

MappedPath::MappedPath(std::uintptr_t address) : buffer_(map_private<char>(kMapsLineBytes)) {
  if (buffer_ != nullptr) text_ = mapped_path(address, {buffer_, kMapsLineBytes});
}

MappedPath::~MappedPath() { unmap(buffer_, kMapsLineBytes); }

ObjectFile::ObjectFile(const link_map& map) {
  const auto loaded = std::as_bytes(LoadedObject(map).segments());
  const auto is_same = [&] { return std::ranges::equal(std::as_bytes(segments()), loaded); };
  open(*map.l_name == '\0' ? "/proc/self/exe" : map.l_name);
  if (is_same()) return;

  // The program was started by running the loader, or its first thread has ended.
  close();
  const MappedPath path(address_of(map.l_ld));
  if (!path.text().empty()) open(path.text().data());
  if (!is_same()) close();
}

void ObjectFile::open(const char* path) {
  const long file = sys(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) return;
  const long size = sys(SYS_lseek, file, 0, SEEK_END);
  if (size >= static_cast<long>(sizeof(ElfW(Ehdr)))) {
    if (void* start = as_mapping(sys(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, file, 0))) {
      bytes_ = {static_cast<char*>(start), static_cast<std::size_t>(size)};
    }
  }
  sys(SYS_close, file);
}

void ObjectFile::close() {
  if (!bytes_.empty()) sys(SYS_munmap, bytes_.data(), bytes_.size());
  bytes_ = {};
}

void ObjectFile::drop_pages(std::span<const char> part) const {
  if (address_of(part.data()) - address_of(bytes_.data()) >= bytes_.size()) return;
  const std::uintptr_t start = address_of(part.data()) & -cpu::page_bytes();
  // If this fails, the pages go when the file is closed.
  sys(SYS_madvise, start, address_of(part.data()) + part.size() - start, MADV_DONTNEED);
}

std::span<const ElfW(Phdr)> ObjectFile::segments() const {
  if (bytes_.empty()) return {};
  return rows<ElfW(Phdr)>(header().e_phoff, header().e_phnum * sizeof(ElfW(Phdr)));
}

std::span<const ElfW(Shdr)> ObjectFile::sections() const {
  if (bytes_.empty()) return {};
  return rows<ElfW(Shdr)>(header().e_shoff, header().e_shnum * sizeof(ElfW(Shdr)));
}

const ElfW(Shdr) * ObjectFile::section_of_type(ElfW(Word) type) const {
  for (const ElfW(Shdr) & section : sections()) {
    if (section.sh_type == type) return &section;
  }
  return nullptr;
}

const ElfW(Shdr) * ObjectFile::section_named(std::string_view name) const {
  for (const ElfW(Shdr) & section : sections()) {
    const std::span<const char> names = strings(header().e_shstrndx);
    if (section.sh_name < names.size() && &names[section.sh_name] == name) return &section;
  }
  return nullptr;
}

std::span<const char> ObjectFile::strings(std::size_t section) const {
  if (section >= sections().size()) return {};
  const std::span<const char> text = rows<char>(sections()[section]);
  return !text.empty() && text.back() == '\0' ? text : std::span<const char>();
}

}  // namespace cairn::guest
