#include "guest/base/own_memory.h"
#include "guest/native/allocators/detour.h"

namespace cairn::guest {

void* map_near(AddressRange object, std::size_t bytes) {
  const auto is_near = [&](std::uintptr_t start) {
    const auto span = static_cast<std::int64_t>(
        std::max(start + bytes, object.begin + object.bytes) - std::min(start, object.begin));
    return start != 0 && span < cpu::kBranchReach;
  };
  const auto try_at = [&](std::uintptr_t hint) -> char* {
    char* const memory = map_private<char>(bytes, hint);
    if (is_near(address_of(memory))) return memory;
    unmap(memory, bytes);
    return nullptr;
  };
  char* memory = try_at(0);
  // Below the object, since the heap grows from the end of an executable.
  const std::uintptr_t top = object.begin & ~(cpu::page_bytes() - 1);
  for (std::uintptr_t gap = guarded_bytes(bytes);
       memory == nullptr && gap < top && is_near(top - gap);
       gap += std::min<std::uintptr_t>(gap, 1 << 20)) {
    memory = try_at(top - gap);
  }
  return memory;
}

long make_executable(void* memory, std::size_t bytes) {
  __builtin___clear_cache(static_cast<char*>(memory), static_cast<char*>(memory) + bytes);
  return sys(SYS_mprotect, memory, bytes, PROT_READ | PROT_EXEC);
}

}  // namespace cairn::guest
