#pragma once

#include <link.h>

#include <array>
#include <span>

#include "guest/base/loaded_object.h"
#include "guest/base/object_file.h"
#include "guest/native/allocators/signatures.h"

namespace cairn::guest {

struct AllocatorFunction {
  AddressRange code;
  FunctionName name;
  bool is_exported;
  bool is_also_delete = false;  // It is `free`, and operator delete is another name for it.
  bool is_also_new = false;     // Likewise for `malloc`.
};

// The allocation functions that one loaded object defines, whether it exports them or not.
class AllocatorScan {
 public:
  // Notes an allocator that is evidently there but cannot be hooked as unseen.
  void take(const link_map& map, const ObjectFile& file);

  // One for each address.
  std::span<AllocatorFunction> functions() { return {functions_.data(), count_}; }
  // jemalloc, tcmalloc, mimalloc or a sanitizer's.
  bool has_known_allocator() const { return (families_ & ~(kStandard | kGlibc)) != 0; }

 private:
  void add(AddressRange code, FunctionName name, bool is_exported);
  void add_exported(const link_map& map);
  void add_unexported(const link_map& map, const ObjectFile& file, const ElfW(Shdr) & table);
  void drop_strangers_and_aliases();

  std::array<AllocatorFunction, 1024> functions_{};
  std::size_t count_ = 0;
  std::uint8_t families_ = 0;
};

// Whether a function that is not an allocator's has the same address, as it does once the linker
// has folded identical code.
bool shares_address(const link_map& map, const ObjectFile& file, std::uintptr_t function);

}  // namespace cairn::guest
