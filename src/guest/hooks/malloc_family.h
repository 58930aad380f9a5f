#pragma once

#include <cstddef>

#include "guest/base/loaded_object.h"

namespace cairn::guest {

// The program's own allocator, which goes on doing the work.
struct MallocFamily {
  void* (*malloc)(std::size_t) = nullptr;
  void (*free)(void*) = nullptr;
  void* (*calloc)(std::size_t, std::size_t) = nullptr;
  void* (*realloc)(void*, std::size_t) = nullptr;
  void* (*reallocarray)(void*, std::size_t, std::size_t) = nullptr;
  void* (*memalign)(std::size_t, std::size_t) = nullptr;
  void* (*aligned_alloc)(std::size_t, std::size_t) = nullptr;
  int (*posix_memalign)(void**, std::size_t, std::size_t) = nullptr;
  void* (*valloc)(std::size_t) = nullptr;
  void* (*pvalloc)(std::size_t) = nullptr;

  void find();
};

inline constinit MallocFamily next_malloc_family;

// The code of the library whose operator new calls malloc.
inline constinit AddressRange cxx_runtime;

}  // namespace cairn::guest
