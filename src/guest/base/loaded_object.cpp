#include "guest/base/loaded_object.h"

#include <sys/auxv.h>

#include <cstring>

#include "guest/base/find_object.h"
#include "guest/base/system.h"

namespace cairn::guest {
namespace {

std::uint32_t gnu_hash_of(std::string_view name) {
  std::uint32_t hash = 5381;
  for (const char letter : name) hash = hash * 33 + static_cast<unsigned char>(letter);
  return hash;
}

// Finding a symbol calls nothing in libc, since that is how libc's own functions are found.
std::string_view view_of(const char* name) {
  const volatile char* end = name;
  while (*end != '\0') ++end;
  return {name, static_cast<std::size_t>(end - name)};
}

bool are_same_name(const char* one, const char* other) {
  while (*one != '\0' && *one == *other) ++one, ++other;
  return *one == *other;
}

std::uint32_t sysv_hash_of(std::string_view name) {
  std::uint32_t hash = 0;
  for (const char letter : name) {
    hash = (hash << 4) + static_cast<unsigned char>(letter);
    hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
  }
  return hash;
}

int protection_of(const ElfW(Phdr) & segment) {
  return ((segment.p_flags & PF_R) != 0 ? PROT_READ : 0) |
         ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0) |
         ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0);
}

}  // namespace

LoadedObject::LoadedObject(const link_map& map) : map_(map) {
  for (const ElfW(Dyn)* entry = map.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    void* const table = reinterpret_cast<void*>(address_in(map, entry->d_un.d_ptr));
    switch (entry->d_tag) {
      case DT_SYMTAB: symbols_ = static_cast<ElfW(Sym)*>(table); break;
      case DT_STRTAB: names_ = static_cast<const char*>(table); break;
      case DT_GNU_HASH: gnu_hash_ = static_cast<const std::uint32_t*>(table); break;
      case DT_HASH: sysv_hash_ = static_cast<const std::uint32_t*>(table); break;
      case DT_VERSYM: versions_ = static_cast<const ElfW(Half)*>(table); break;
      default: break;
    }
  }
}

const link_map* LoadedObject::containing(std::uintptr_t address, AddressRange* range) {
  const FoundObject found = find_object(address);
  if (found.map != nullptr && range != nullptr) *range = {found.begin, found.end - found.begin};
  return found.map;
}

const link_map& LoadedObject::recorder() {
  // The first call comes while the list cannot change.
  static constinit const link_map* own = nullptr;
  if (own == nullptr) {
    const link_map* map = _r_debug.r_map;
    while (map->l_ld != _DYNAMIC) map = map->l_next;
    own = map;
  }
  return *own;
}

const link_map& LoadedObject::libc() {
  return *first_to_define(_r_debug.r_map, "gnu_get_libc_version");
}

bool LoadedObject::defines(std::uint32_t index, const char* name) const {
  constexpr ElfW(Half) kHiddenVersion = 0x8000;
  return symbols_[index].st_shndx != SHN_UNDEF &&
         (versions_ == nullptr || (versions_[index] & kHiddenVersion) == 0) &&
         are_same_name(names_ + symbols_[index].st_name, name);
}

const ElfW(Sym) * LoadedObject::find(const char* name) const {
  if (gnu_hash_ != nullptr && gnu_hash_[0] != 0) {
    const std::uint32_t bucket_count = gnu_hash_[0];
    const std::uint32_t first_hashed = gnu_hash_[1];
    const std::uint32_t* buckets = gnu_hash_ + 4 + gnu_hash_[2] * (sizeof(ElfW(Addr)) / 4);
    const std::uint32_t* hashes = buckets + bucket_count;
    const std::uint32_t hash = gnu_hash_of(view_of(name));
    for (std::uint32_t index = buckets[hash % bucket_count]; index != 0; ++index) {
      const std::uint32_t stored = hashes[index - first_hashed];
      if ((stored | 1) == (hash | 1) && defines(index, name)) return &symbols_[index];
      if ((stored & 1) != 0) break;
    }
  } else if (sysv_hash_ != nullptr && sysv_hash_[0] != 0) {
    const std::uint32_t* buckets = sysv_hash_ + 2;
    const std::uint32_t* chain = buckets + sysv_hash_[0];
    for (std::uint32_t index = buckets[sysv_hash_of(view_of(name)) % sysv_hash_[0]]; index != 0;
         index = chain[index]) {
      if (defines(index, name)) return &symbols_[index];
    }
  }
  return nullptr;
}

std::uintptr_t LoadedObject::address(const char* name) const {
  const ElfW(Sym)* symbol = find(name);
  if (symbol == nullptr) return 0;
  const std::uintptr_t found = map_.l_addr + symbol->st_value;
  if (ELF64_ST_TYPE(symbol->st_info) != STT_GNU_IFUNC) return found;
  // On arm64 a resolver is told what the processor can do.
  using Resolver = std::uintptr_t(std::uint64_t features, const void* more);
  return reinterpret_cast<Resolver*>(found)(cpu::kHasLinkRegister ? getauxval(AT_HWCAP) : 0,
                                            nullptr);
}

bool LoadedObject::imports(const char* name) const {
  // GNU's table leaves undefined symbols out, at the start. The older one counts every symbol.
  const std::uint32_t* table = gnu_hash_ != nullptr ? gnu_hash_ : sysv_hash_;
  for (std::uint32_t index = 1; table != nullptr && index < table[1]; ++index) {
    const char* imported = names_ + symbols_[index].st_name;
    if (symbols_[index].st_shndx == SHN_UNDEF && are_same_name(imported, name)) return true;
  }
  return false;
}

std::string_view LoadedObject::file_name() const {
  const char* slash = std::strrchr(map_.l_name, '/');
  return slash == nullptr ? map_.l_name : slash + 1;
}

std::span<const ElfW(Phdr)> LoadedObject::segments() const {
  // Linkers put the ELF header, the program headers and then the symbols in the first segment.
  // Tools that edit a file may move the symbols, so the start of the object comes first.
  AddressRange range;
  containing(address_of(map_.l_ld), &range);
  // For a program with gaps between its segments, as on arm64, glibc gives the range of just one.
  AddressRange around_symbols;
  containing(address_of(symbols_), &around_symbols);
  for (const std::uintptr_t start : {range.begin, around_symbols.begin, map_.l_addr,
                                     address_of(symbols_) & ~(cpu::page_bytes() - 1)}) {
    if (!is_readable(start)) continue;
    const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(start);
    if (std::memcmp(header->e_ident, ELFMAG, SELFMAG) != 0) continue;
    const auto* first = reinterpret_cast<const ElfW(Phdr)*>(start + header->e_phoff);
    if (is_readable(address_of(first)) && is_readable(address_of(first + header->e_phnum) - 8)) {
      return {first, header->e_phnum};
    }
  }
  return {};
}

std::span<const char> LoadedObject::note(std::string_view owner, ElfW(Word) type) const {
  for (const ElfW(Phdr) & segment : segments()) {
    if (segment.p_type != PT_NOTE) continue;
    const std::size_t padding = segment.p_align == 8 ? 7 : 3;
    const auto* notes = reinterpret_cast<const char*>(map_.l_addr + segment.p_vaddr);
    for (std::size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
      const auto* note = reinterpret_cast<const ElfW(Nhdr)*>(notes + at);
      const std::size_t name = at + sizeof *note;
      const std::size_t content = (name + note->n_namesz + padding) & ~padding;
      if (content + note->n_descsz > segment.p_memsz) break;
      if (note->n_type == type && note->n_namesz == owner.size() + 1 &&
          std::string_view(notes + name, owner.size()) == owner) {
        return {notes + content, note->n_descsz};
      }
      at = (content + note->n_descsz + padding) & ~padding;
    }
  }
  return {};
}

std::uint64_t LoadedObject::fingerprint() const {
  std::uint64_t hash = 0;
  for (const ElfW(Phdr) & segment : segments()) {
    hash = (hash + segment.p_vaddr + (segment.p_memsz << 32)) * 0x9e3779b97f4a7c15;
    if (segment.p_type != PT_GNU_EH_FRAME) continue;
    hash += gnu_hash_of(
        {reinterpret_cast<const char*>(map_.l_addr + segment.p_vaddr), segment.p_memsz});
  }
  return hash;
}

bool LoadedObject::overwrite_bytes(std::uintptr_t address,
                                   std::span<const std::byte> content) const {
  const std::uintptr_t page = address & ~(cpu::page_bytes() - 1);
  const std::size_t bytes = address + content.size() - page;
  for (const ElfW(Phdr) & segment : segments()) {
    const AddressRange range{map_.l_addr + segment.p_vaddr, segment.p_memsz};
    if (segment.p_type != PT_LOAD || !range.contains(address)) continue;
    const auto when = before_overwrite ? before_overwrite(address, content) : Overwrite::now;
    if (when != Overwrite::now) return when == Overwrite::left_to_cairn;
    if (sys(SYS_mprotect, page, bytes, protection_of(segment) | PROT_WRITE) != 0) return false;
    std::memcpy(reinterpret_cast<void*>(address), content.data(), content.size());
    __builtin___clear_cache(reinterpret_cast<char*>(address),
                            reinterpret_cast<char*>(address) + content.size());
    // If this fails the page stays writable, which the program can run with.
    sys(SYS_mprotect, page, bytes, protection_of(segment));
    return true;
  }
  return false;
}

const link_map* first_to_define(const link_map* first, const char* name) {
  while (first != nullptr && LoadedObject(*first).find(name) == nullptr) first = first->l_next;
  return first;
}

}  // namespace cairn::guest
