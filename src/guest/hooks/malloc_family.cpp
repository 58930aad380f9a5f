#include "guest/hooks/malloc_family.h"

#include <malloc.h>

#include <cstdlib>

#include "guest/pages/pages.h"
#include "guest/recorder/code_map.h"
#include "guest/recorder/launcher_link.h"
#include "guest/recorder/record.h"

namespace cairn::guest {
namespace {

// Once an operator new has failed, its new_handler's blocks are the program's. Its own retries,
// and the bad_alloc that it throws, are not.
bool should_record_call_from(std::uintptr_t caller) {
  ensure_started();
  return !(activity == Activity::new_failed && cxx_runtime.contains(caller)) &&
         should_record_allocation();
}

template <class Call>
[[gnu::always_inline]] inline void* call_allocator(const Call& call) {
  const Doing doing(Activity::in_allocator);
  return call();
}

template <class Call>
[[gnu::always_inline]] inline void* hook_allocation(Anchor anchor, std::size_t size,
                                                    const Call& call) {
  if (!is_plain_call() && !should_record_call_from(anchor[1])) {
    void* block = call();
    if (block == nullptr && activity == Activity::in_new) Doing::set(Activity::new_failed);
    return block;
  }
  void* block = call_allocator(call);
  record_allocation(block, size, anchor);
  return block;
}

template <class Call>
[[gnu::always_inline]] inline void* hook_resize(Anchor anchor, void* old_block, std::size_t size,
                                                const Call& call) {
  if (!is_plain_call() && !should_record_call_from(anchor[1])) return call();
  const Block old = old_block == nullptr ? Block{} : begin_resize(old_block);
  void* block = call_allocator(call);
  // For a size of 0, null means that the block was freed.
  if (block == nullptr && size != 0) {
    cancel_resize(old_block, old);
  } else {
    finish_resize(old_block, old, block, size, anchor);
  }
  return block;
}

// A product that overflows fails in the allocator; it only must not look like 0.
std::size_t product_of(std::size_t count, std::size_t size) {
  std::size_t product = 0;
  return __builtin_mul_overflow(count, size, &product) ? SIZE_MAX : product;
}

[[gnu::noinline]] void record_unusual_free(void* block, std::uintptr_t caller) {
  if (launcher.settings().pages && code_map.is_loader(caller)) {
    note_loader_free_in_pages(block, CAIRN_ANCHOR);
    asm volatile("" : : : "memory");  // No tail call: the anchor is in this frame.
  }
  if (!should_record_free()) return;
  if (code_map.is_loader(caller)) {
    const Doing doing(Activity::in_recorder);
    code_map.on_loader_free(block);
  }
  record_free(block);
}

}  // namespace

void MallocFamily::find() {
  find_next(malloc, "malloc");
  find_next(free, "free");
  find_next(calloc, "calloc");
  find_next(realloc, "realloc");
  find_next(reallocarray, "reallocarray");
  find_next(memalign, "memalign");
  find_next(aligned_alloc, "aligned_alloc");
  find_next(posix_memalign, "posix_memalign");
  find_next(valloc, "valloc");
  find_next(pvalloc, "pvalloc");
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
#pragma GCC visibility push(default)
extern "C" {

void* malloc(std::size_t size) noexcept {
  return hook_allocation(CAIRN_ANCHOR, size, [&] { return next_malloc_family.malloc(size); });
}

void free(void* block) noexcept {
  if (block == nullptr) return;
  const std::uintptr_t caller = address_of(__builtin_return_address(0));
  if (is_plain_call() && !code_map.is_loader(caller)) {
    record_free(block);
  } else {
    record_unusual_free(block, caller);
  }
  next_malloc_family.free(block);
}

void* calloc(std::size_t count, std::size_t size) noexcept {
  return hook_allocation(CAIRN_ANCHOR, count * size,
                         [&] { return next_malloc_family.calloc(count, size); });
}

void* realloc(void* block, std::size_t size) noexcept {
  return hook_resize(CAIRN_ANCHOR, block, size,
                     [&] { return next_malloc_family.realloc(block, size); });
}

void* reallocarray(void* block, std::size_t count, std::size_t size) noexcept {
  return hook_resize(CAIRN_ANCHOR, block, product_of(count, size),
                     [&] { return next_malloc_family.reallocarray(block, count, size); });
}

void* memalign(std::size_t alignment, std::size_t size) noexcept {
  return hook_allocation(CAIRN_ANCHOR, size,
                         [&] { return next_malloc_family.memalign(alignment, size); });
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  return hook_allocation(CAIRN_ANCHOR, size,
                         [&] { return next_malloc_family.aligned_alloc(alignment, size); });
}

int posix_memalign(void** block, std::size_t alignment, std::size_t size) noexcept {
  int error = 0;
  hook_allocation(CAIRN_ANCHOR, size, [&] {
    error = next_malloc_family.posix_memalign(block, alignment, size);
    return error == 0 ? *block : nullptr;
  });
  return error;
}

void* valloc(std::size_t size) noexcept {
  return hook_allocation(CAIRN_ANCHOR, size, [&] { return next_malloc_family.valloc(size); });
}

void* pvalloc(std::size_t size) noexcept {
  return hook_allocation(CAIRN_ANCHOR, size, [&] { return next_malloc_family.pvalloc(size); });
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace cairn::guest
