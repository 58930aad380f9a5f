#pragma once

#include <link.h>

#include <cstdint>
#include <span>
#include <string_view>

namespace cairn::guest {

struct AddressRange {
  std::uintptr_t begin = 0;
  std::uintptr_t bytes = 0;

  bool contains(std::uintptr_t address) const { return address - begin < bytes; }
};

// The address that an entry of the dynamic section means. The loader relocates those, unless the
// section is read-only, as the vDSO's is. gVisor links that so high that its bias wraps around.
inline std::uintptr_t address_in(const link_map& map, std::uintptr_t value) {
  const auto distance = [section = reinterpret_cast<std::uintptr_t>(map.l_ld)](std::uintptr_t to) {
    return to > section ? to - section : section - to;
  };
  return distance(value) < distance(value + map.l_addr) ? value : value + map.l_addr;
}

// Reads an ELF object where the loader mapped it. Unlike dlsym, it takes no lock, allocates
// nothing and leaves dlerror alone.
class LoadedObject {
 public:
  explicit LoadedObject(const link_map& map);

  // The object that holds an address, and its whole range; null if none does.
  static const link_map* containing(std::uintptr_t address, AddressRange* range = nullptr);
  static const link_map& recorder();
  static const link_map& libc();

  // The default version of a symbol that the object defines and exports, or null.
  const ElfW(Sym) * find(const char* name) const;
  // Likewise its address, or 0.
  std::uintptr_t address(const char* name) const;
  bool imports(const char* name) const;
  bool is_libc() const { return find("gnu_get_libc_version") != nullptr; }

  std::string_view file_name() const;
  std::span<const ElfW(Phdr)> segments() const;
  // The content of its first note of a kind; empty if it has none.
  std::span<const char> note(std::string_view owner, ElfW(Word) type) const;
  std::span<const char> build_id() const { return note("GNU", NT_GNU_BUILD_ID); }
  // A hash of its layout and of where its functions begin.
  std::uint64_t fingerprint() const;

  // Writes over a part of the object that may be read-only, such as its code or its symbols.
  // False if the system forbids that.
  template <class Value>
  bool overwrite(std::uintptr_t address, const Value& value) const {
    return overwrite_bytes(address, std::as_bytes(std::span(&value, 1)));
  }
  bool overwrite_bytes(std::uintptr_t address, std::span<const std::byte> content) const;

 private:
  bool defines(std::uint32_t index, const char* name) const;

  const link_map& map_;
  ElfW(Sym) * symbols_ = nullptr;
  const char* names_ = nullptr;
  const std::uint32_t* gnu_hash_ = nullptr;
  const std::uint32_t* sysv_hash_ = nullptr;
  const ElfW(Half) * versions_ = nullptr;
};

// Whether `cairn attach` loaded the recorder, with dlopen. Its symbols then stand in for nothing.
inline constinit bool is_attached = false;

// Unless null, `overwrite` first shows this what it is about to write.
enum class Overwrite : std::uint8_t { now, left_to_cairn, refused };
using OverwriteWatch = Overwrite(std::uintptr_t address, std::span<const std::byte> content);
inline constinit OverwriteWatch* before_overwrite = nullptr;

// The first object, from `first` on, that exports `name`; or null. Only for use at start-up,
// when the list of objects is the global scope and cannot change.
const link_map* first_to_define(const link_map* first, const char* name);

// What `name` would mean without the recorder, given that the executable does not define it.
template <class Function>
void find_next(Function*& function, const char* name) {
  const link_map* owner =
      first_to_define(is_attached ? _r_debug.r_map : LoadedObject::recorder().l_next, name);
  if (owner != nullptr) function = reinterpret_cast<Function*>(LoadedObject(*owner).address(name));
}

}  // namespace cairn::guest
