#include "record/symbols/elf_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

namespace cairn {
namespace {

// Paths also come from inside files, so never open a device, nor wait on a pipe.
Descriptor open_regular_file(const std::string& path, struct stat& status) {
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
  const Descriptor found(::open(path.c_str(), O_PATH | O_CLOEXEC));
  if (!found || ::fstat(found.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  Descriptor fd(::open(fmt::format("/proc/self/fd/{}", found.get()).c_str(), kFlags));
  if (!fd && errno == ENOENT) fd = Descriptor(::open(path.c_str(), kFlags));  // Without /proc.
  if (!fd || ::fstat(fd.get(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  return fd;
}

}  // namespace

std::string hex_of(std::string_view bytes) {
  const auto* first = reinterpret_cast<const unsigned char*>(bytes.data());
  return fmt::format("{:02x}", fmt::join(first, first + bytes.size(), ""));
}

ElfFile::Stamp ElfFile::stamp_of(const struct stat& status) {
  return {status.st_dev, status.st_ino, status.st_size, status.st_mtim.tv_sec,
          status.st_mtim.tv_nsec};
}

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path) {
  struct stat status {};
  const Descriptor fd = open_regular_file(path, status);
  if (!fd) return nullptr;

  std::unique_ptr<ElfFile> file(new ElfFile);
  file->path_ = path;
  file->stamp_ = stamp_of(status);
  elf_version(EV_CURRENT);
  Elf* elf = elf_begin(fd.get(), ELF_C_READ_MMAP, nullptr);
  // This lets go of the descriptor, and first reads a file that could not be mapped.
  const bool is_loaded = elf_cntl(elf, ELF_C_FDREAD) == 0;
  return file->read_headers(elf) && is_loaded ? std::move(file) : nullptr;
}

Descriptor ElfFile::reopen() const {
  struct stat status {};
  Descriptor fd = open_regular_file(path_, status);
  return fd && stamp_of(status) == stamp_ ? std::move(fd) : Descriptor();
}

std::unique_ptr<ElfFile> ElfFile::from_image(std::string image) {
  std::unique_ptr<ElfFile> file(new ElfFile);
  file->owned_image_ = std::move(image);
  elf_version(EV_CURRENT);
  Elf* elf = elf_memory(file->owned_image_.data(), file->owned_image_.size());
  return file->read_headers(elf) ? std::move(file) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::own_vdso() {
  const auto* header = reinterpret_cast<const Elf64_Ehdr*>(::getauxval(AT_SYSINFO_EHDR));
  if (header == nullptr) return nullptr;
  // The section headers come last.
  return from_image(std::string(reinterpret_cast<const char*>(header),
                                header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr)));
}

bool ElfFile::read_headers(Elf* elf) {
  elf_.reset(elf);
  std::size_t size = 0;
  const char* start = elf_kind(elf) == ELF_K_ELF ? elf_rawfile(elf, &size) : nullptr;
  if (start == nullptr || size < sizeof(Elf64_Ehdr)) return false;
  if (start[EI_CLASS] != ELFCLASS64 || start[EI_DATA] != ELFDATA2LSB) return false;
  image_ = {start, size};

  std::size_t names = 0;
  is_damaged_ = elf_getshdrstrndx(elf, &names) != 0;
  for (Elf_Scn* next = elf_getscn(elf, 0); next != nullptr; next = elf_nextscn(elf, next)) {
    GElf_Shdr header;
    if (gelf_getshdr(next, &header) == nullptr) {
      is_damaged_ = true;
      break;
    }
    const char* name = elf_strptr(elf, names, header.sh_name);
    const bool is_stored = header.sh_type != SHT_NOBITS && header.sh_offset <= size &&
                           header.sh_size <= size - header.sh_offset;
    if (header.sh_type != SHT_NULL) {
      is_damaged_ |= name == nullptr || (!is_stored && header.sh_type != SHT_NOBITS);
    }
    sections_.push_back({name != nullptr ? name : "", header,
                         is_stored ? image_.substr(header.sh_offset, header.sh_size) : ""});
    if ((header.sh_flags & SHF_EXECINSTR) != 0 && header.sh_size != 0) {
      code_.emplace_back(header.sh_addr, header.sh_size);
    }
  }
  std::ranges::sort(code_);
  // libelf shows no sections at all when their headers lie beyond the end of the file.
  GElf_Ehdr top;
  is_damaged_ |= gelf_getehdr(elf, &top) == nullptr || (top.e_shoff != 0 && sections_.size() < 2);
  std::memcpy(&machine_, start + offsetof(Elf64_Ehdr, e_machine), sizeof machine_);

  const void* id = nullptr;
  if (const ssize_t length = dwelf_elf_gnu_build_id(elf, &id); length > 0) {
    build_id_ = hex_of({static_cast<const char*>(id), static_cast<std::size_t>(length)});
  }
  return true;
}

const ElfFile::Section* ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(sections_, name, &Section::name);
  return found != sections_.end() && !found->bytes.empty() ? &*found : nullptr;
}

const ElfFile::Section* ElfFile::section_of_type(std::uint32_t type) const {
  const auto found = std::ranges::find_if(sections_, [&](const Section& candidate) {
    return candidate.header.sh_type == type && !candidate.bytes.empty();
  });
  return found != sections_.end() ? &*found : nullptr;
}

const ElfFile::Section* ElfFile::dwarf_section(std::string_view suffix) const {
  const Section* found = section(std::string(".debug_").append(suffix));
  return found != nullptr ? found : section(std::string(".zdebug_").append(suffix));
}

bool ElfFile::has_code() const {
  return std::ranges::any_of(sections_, [](const Section& section) {
    return (section.header.sh_flags & SHF_EXECINSTR) != 0 && !section.bytes.empty();
  });
}

bool ElfFile::is_code(std::uint64_t address) const {
  auto after = std::ranges::upper_bound(code_, std::pair{address, UINT64_MAX});
  if (after == code_.begin()) return false;
  const auto& [start, size] = *--after;
  return address - start < size;
}

bool ElfFile::was_overwritten() const {
  if (!stamp_) return false;
  if (struct stat status{}; ::stat(path_.c_str(), &status) == 0) {
    const Stamp now = stamp_of(status);
    if (now.device == stamp_->device && now.inode == stamp_->inode) return now != *stamp_;
  }
  // The file has lost its name. If it shrank before that, its last page is gone.
  const auto page_size = static_cast<std::uintptr_t>(::getpagesize());
  const auto last_page = reinterpret_cast<std::uintptr_t>(&image_.back()) & -page_size;
  return ::madvise(reinterpret_cast<void*>(last_page), 1, MADV_POPULATE_READ) != 0 &&
         errno == EFAULT;
}

}  // namespace cairn
