#include <fcntl.h>

#include <array>
#include <cstring>

#include "guest/allocators/object_file.h"
#include "guest/allocators/private_library.h"
#include "guest/base/loaded_object.h"
#include "guest/base/system.h"

namespace cairn::guest {

PrivateLibrary::PrivateLibrary(const char* path) { is_loaded_ = map_segments(path) && relocate(); }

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
    const std::uintptr_t slack = start % cpu::kPageBytes;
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
  std::array<std::uintptr_t, DT_NUM> dynamic{};
  for (const ElfW(Dyn)* entry = map_.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag < DT_NUM) dynamic[static_cast<std::size_t>(entry->d_tag)] = entry->d_un.d_val;
  }
  if (dynamic[DT_RELR] != 0) return false;
  const std::uintptr_t base = map_.l_addr;
  const LoadedObject libc(LoadedObject::libc());
  for (const auto& [table, size] : {std::pair{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}}) {
    for (const ElfW(Rela) & relocation :
         std::span(reinterpret_cast<const ElfW(Rela)*>(base + dynamic[table]),
                   dynamic[size] / sizeof(ElfW(Rela)))) {
      std::uintptr_t value = base;
      const auto type = ELF64_R_TYPE(relocation.r_info);
      if (type == R_X86_64_64 || type == R_X86_64_GLOB_DAT || type == R_X86_64_JUMP_SLOT) {
        const ElfW(Sym)& symbol = reinterpret_cast<const ElfW(Sym)*>(
            base + dynamic[DT_SYMTAB])[ELF64_R_SYM(relocation.r_info)];
        const auto* name =
            reinterpret_cast<const char*>(base + dynamic[DT_STRTAB] + symbol.st_name);
        value = symbol.st_shndx == SHN_UNDEF ? libc.address(name) : base + symbol.st_value;
      } else if (type != R_X86_64_RELATIVE) {
        return false;
      }
      *reinterpret_cast<std::uintptr_t*>(base + relocation.r_offset) = value + relocation.r_addend;
    }
  }
  return true;
}

}  // namespace cairn::guest
