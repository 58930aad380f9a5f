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
  const std::string_view folder = private_library_folder.empty()
                                      ? std::string_view(own_path.data(), own_path.rfind('/'))
                                      : private_library_folder;
  char* name = std::ranges::copy(folder, path.data()).out;
  *name++ = '/';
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
    const int protection = PROT_READ | ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
    const bool is_writable = (segment.p_flags & PF_W) != 0;
    // That folder may be mounted noexec, so code is copied from there.
    if (is_writable || !private_library_folder.empty()) {
      is_mapped = sys(SYS_pread64, file, start, segment.p_filesz, segment.p_offset) ==
                      static_cast<long>(segment.p_filesz) &&
                  (is_writable ||
                   sys(SYS_mprotect, start - slack, segment.p_filesz + slack, protection) == 0);
    } else {
      is_mapped = sys(SYS_mmap, start - slack, segment.p_filesz + slack, protection,
                      MAP_PRIVATE | MAP_FIXED, file, segment.p_offset - slack) > 0;
    }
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
