#pragma once

#include <link.h>

#include <array>
#include <span>

#include "guest/allocators/signatures.h"
#include "guest/base/loaded_object.h"

namespace cairn::guest {

class ObjectFile;

struct AllocatorFunction {
  AddressRange code;
  FunctionName name;
  bool is_exported;
  bool is_also_delete = false;  // It is `free`, and operator delete is another name for it.
};

// The allocation functions that one loaded object defines, whether it exports them or not.
class Survey {
 public:
  void take(const link_map& map);

  // One for each address.
  std::span<AllocatorFunction> functions() { return {functions_.data(), count_}; }
  // jemalloc, tcmalloc, mimalloc or a sanitizer's.
  bool has_known_allocator() const { return (families_ & ~(kStandard | kGlibc)) != 0; }
  // It has an allocator that was stripped of its names, or that the compiler has cloned.
  bool has_nameless_allocator() const { return has_nameless_; }

 private:
  void add(AddressRange code, FunctionName name, bool is_exported);
  void add_exported(const link_map& map);
  void add_unexported(const link_map& map, const ObjectFile& file, const ElfW(Shdr) & table);
  void drop_strangers_and_aliases();

  std::array<AllocatorFunction, 512> functions_{};
  std::size_t count_ = 0;
  std::uint8_t families_ = 0;
  bool has_nameless_ = false;
};

}  // namespace cairn::guest
