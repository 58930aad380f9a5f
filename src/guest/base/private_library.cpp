#include <fcntl.h>

#include <algorithm>
#include <array>
#include <climits>

#include "guest/base/loaded_object.h"
#include "guest/base/object_file.h"
#include "guest/base/own_memory.h"
#include "guest/base/private_library.h"
#include "guest/base/relocations.h"

namespace cairn::guest {

PrivateLibrary::PrivateLibrary(std::string_view file_name) {
  // Too large for the stack. One buffer is enough: callers run at start-up or hold the loader's
  // lock.
  static constinit std::array<char, PATH_MAX + NAME_MAX> path{};
  const std::string_view own_path = LoadedObject::recorder().l_name;
  char* const name = std::copy_n(own_path.begin(), own_path.rfind('/') + 1, path.data());
  *std::ranges::copy(file_name, name).out = '\0';
  is_loaded_ = map_segments(path.data()) && relocate();
}

PrivateLibrary::~PrivateLibrary() { unmap(reinterpret_cast<char*>(map_.l_addr), bytes_); }

std::uintptr_t PrivateLibrary::address(const char* name) const {
  return is_loaded_ ? LoadedObject(map_).address(name) : 0;
}

bool PrivateLibrary::map_segments(const char* path) {
  const ObjectFile headers(path);
  for (const ElfW(Phdr) & segment : headers.segments()) {
    if (segment.p_type == PT_LOAD) bytes_ = segment.p_vaddr + segment.p_memsz;
  }
  map_.l_addr = address_of(map_private<char>(bytes_));
  const long file = sys(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  bool is_mapped = map_.l_addr != 0 && file >= 0;
  for (const ElfW(Phdr) & segment : headers.segments()) {
    const std::uintptr_t start = map_.l_addr + segment.p_vaddr;
    if (segment.p_type == PT_DYNAMIC) map_.l_ld = reinterpret_cast<ElfW(Dyn)*>(start);
    if (segment.p_type != PT_LOAD || !is_mapped) continue;
    const std::uintptr_t slack = start % cpu::page_bytes();
    is_mapped = (segment.p_flags & PF_W) != 0
                    ? sys(SYS_pread64, file, start, segment.p_filesz, segment.p_offset) ==
                          static_cast<long>(segment.p_filesz)
                    : sys(SYS_mmap, start - slack, segment.p_filesz + slack,
                          PROT_READ | ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0),
                          MAP_PRIVATE | MAP_FIXED, file, segment.p_offset - slack) > 0;
  }
  if (file >= 0) sys(SYS_close, file);
  return is_mapped && map_.l_ld != nullptr;
}

bool PrivateLibrary::relocate() const {
  const LoadedObject libc(LoadedObject::libc());
  bool are_known = true;
  for_each_relocation(map_, [&](const Relocation& relocation) {
    const std::uint64_t type = relocation.type;
    are_known &=
        type == cpu::kRelativeRelocation || std::ranges::count(cpu::kSymbolRelocations, type) != 0;
    const bool is_import =
        type != cpu::kRelativeRelocation && relocation.symbol.st_shndx == SHN_UNDEF;
    const std::uintptr_t target =
        is_import ? libc.address(relocation.name) : map_.l_addr + relocation.symbol.st_value;
    if (are_known) relocation.word = target + relocation.addend;
  });
  return are_known;
}

}  // namespace cairn::guest
