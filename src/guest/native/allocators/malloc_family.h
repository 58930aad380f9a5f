#pragma once

#include <cstddef>

#include "guest/base/loaded_object.h"
#include "guest/native/recorder/code_map.h"
#include "guest/native/recorder/record.h"

namespace cairn::guest {

// The program's own allocator, to which the hooks pass each call.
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
  // Where the functions have been patched, skips their hooks.
  void bypass_patches();
};

inline constinit MallocFamily next_malloc_family;

// The code of the library whose operator new calls malloc.
inline constinit AddressRange cxx_runtime;

// Once an operator new has failed, its new_handler's blocks are the program's. Its own retries,
// and the bad_alloc that it throws, are not.
bool should_record_call_from(std::uintptr_t caller);

// A product that overflows fails in the allocator; it only must not look like 0.
inline std::size_t product_of(std::size_t count, std::size_t size) {
  std::size_t product = 0;
  return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

void record_unusual_free(void* block, std::uintptr_t caller);

[[gnu::always_inline]] inline void observe_free(void* block, std::uintptr_t caller) {
  if (is_plain_call() && !recorder.code.is_loader(caller)) [[likely]] {
    if (!recorder.sampler.skips_free(address_of(block))) record_free(block);
  } else {
    record_unusual_free(block, caller);
  }
}

// The hook that stands in for one of `next_malloc_family`, given its address; or 0.
std::uintptr_t malloc_hook_for(std::uintptr_t function);

// A plug-in loaded with RTLD_DEEPBIND finds malloc in libc, past the recorder. This points libc's
// symbols at hooks, which leave the work to libc whatever the program's allocator is. False
// if the system forbids that.
[[nodiscard]] bool redirect_libc_malloc_family();

}  // namespace cairn::guest
