#include "guest/base/find_object.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <span>

#include "guest/base/loaded_object.h"

namespace cairn::guest {
namespace {

// struct dl_find_object, which older headers lack.
struct GlibcsAnswer {
  std::uint64_t flags;
  std::uintptr_t begin;
  std::uintptr_t end;
  const link_map* map;
  const void* unwind_header;
  std::array<std::uint64_t, 7> reserved;
};
using FindObject = int(std::uintptr_t address, GlibcsAnswer* answer);

// Before glibc 2.35. It is slower, takes the loader's lock, and sees only the first namespace.
int search_loaders_list(std::uintptr_t address, GlibcsAnswer* answer) {
  answer->flags = address;
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
    GlibcsAnswer& found = *static_cast<GlibcsAnswer*>(data);
    found = {found.flags, UINTPTR_MAX};
    std::uintptr_t dynamic = 0;
    for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
      if (segment.p_type == PT_DYNAMIC) dynamic = start;
      if (segment.p_type == PT_GNU_EH_FRAME) found.unwind_header = reinterpret_cast<void*>(start);
      if (segment.p_type != PT_LOAD) continue;
      found.begin = std::min(found.begin, start);
      found.end = std::max(found.end, start + segment.p_memsz);
    }
    if (found.flags < found.begin || found.flags >= found.end) return 0;
    found.map = _r_debug.r_map;
    while (found.map != nullptr && reinterpret_cast<std::uintptr_t>(found.map->l_ld) != dynamic) {
      found.map = found.map->l_next;
    }
    return 1;
  };
  return dl_iterate_phdr(visit, answer) != 0 ? 0 : -1;
}

}  // namespace

FoundObject find_object(std::uintptr_t address) {
  static constinit std::atomic<FindObject*> search = nullptr;
  if (search.load(std::memory_order_relaxed) == nullptr) {
    const std::uintptr_t own = LoadedObject(LoadedObject::libc()).address("_dl_find_object");
    search = own != 0 ? reinterpret_cast<FindObject*>(own) : search_loaders_list;
  }
  GlibcsAnswer answer{};
  if (search.load(std::memory_order_relaxed)(address, &answer) != 0) return {};
  return {answer.map, answer.begin, answer.end, answer.unwind_header};
}

}  // namespace cairn::guest
