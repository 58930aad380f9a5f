#pragma once

#include <link.h>

#include <cstdint>

namespace cairn::guest {

// The loaded object that holds an address. `map` is null if none does.
struct FoundObject {
  const link_map* map = nullptr;
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  const void* unwind_header = nullptr;  // Its .eh_frame_hdr, if it has one.
};

FoundObject find_object(std::uintptr_t address);

}  // namespace cairn::guest
