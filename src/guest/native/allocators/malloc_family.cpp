#include "guest/native/allocators/malloc_family.h"

#include <malloc.h>

#include <cstdlib>

#include "guest/native/allocators/operator_new.h"
#include "guest/native/allocators/patches.h"
#include "guest/native/allocators/pools.h"
#include "guest/native/pages/pages.h"
#include "guest/native/recorder/recorder.h"
#include "guest/native/scan/zeroing.h"
#include "guest/session/session_link.h"

namespace cairn::guest {
namespace {

constinit MallocFamily libc_malloc_family;
// __libc_malloc and its kin, which some allocators define too.
constinit MallocFamily next_libc_aliases;

// Calls `visit(name, member)` for each function.
template <class Visit>
void for_each_malloc_function(const Visit& visit) {
  visit("malloc", &MallocFamily::malloc);
  visit("free", &MallocFamily::free);
  visit("calloc", &MallocFamily::calloc);
  visit("realloc", &MallocFamily::realloc);
  visit("reallocarray", &MallocFamily::reallocarray);
  visit("memalign", &MallocFamily::memalign);
  visit("aligned_alloc", &MallocFamily::aligned_alloc);
  visit("posix_memalign", &MallocFamily::posix_memalign);
  visit("valloc", &MallocFamily::valloc);
  visit("pvalloc", &MallocFamily::pvalloc);
}

template <class Call>
[[gnu::always_inline]] inline void* call_allocator(const Call& call) {
  const AllocatorScope scope;
  return call();
}

template <bool kIsCalloc = false, class Call>
[[gnu::always_inline]] inline void* hook_allocation(Anchor anchor, std::size_t size,
                                                    const Call& call) {
  if (!is_plain_call() && !should_record_call_from(anchor[1])) {
    void* block = call();
    if (!kIsCalloc && are_blocks_zeroed()) zero_block(block, size);
    note_inner_allocation(block, size);
    return block;
  }
  void* block = call_allocator(call);
  if (!kIsCalloc && are_blocks_zeroed()) zero_block(block, size);
  record_heap_block(block, size, anchor);
  return block;
}

template <MallocFamily& next, class Call>
[[gnu::always_inline]] inline void* hook_resize(Anchor anchor, void* old_block, std::size_t size,
                                                const Call& call) {
  if (!is_plain_call() && !should_record_call_from(anchor[1])) {
    void* block = call();
    nested_calls.last_heap_block = {address_of(block), size};
    return block;
  }
  const ResizeScope resizing;
  const std::size_t kept_bytes =
      are_blocks_zeroed() ? usable_bytes_of(old_block, &next == &next_malloc_family) : SIZE_MAX;
  const Block old = old_block == nullptr ? Block{} : begin_resize(old_block);
  void* block = call_allocator(call);
  if (kept_bytes != SIZE_MAX) zero_block(block, size, size < old.size ? size : kept_bytes);
  // For a size of 0, null means that the block was freed.
  if (block == nullptr && size != 0) {
    cancel_resize(old_block, old);
  } else if (pools.are_expected) [[unlikely]] {
    finish_resize_in(Pool::shadow, old_block, old, block, size, anchor);
  } else {
    finish_resize(old_block, old, block, size, anchor);
  }
  return block;
}

// Each is inlined into the function that the program calls, so that the anchor is that one's.
template <MallocFamily& next>
struct MallocHooks {
  using Size = std::size_t;

  [[gnu::always_inline]] static void* malloc(Size size) {
    return Sampler::skips_allocation(size) ? next.malloc(size) : recorded_malloc(size);
  }
  // Apart, so that a skipped call saves no registers. After the tail call, its frame is the hook's.
  [[gnu::noinline]] static void* recorded_malloc(Size size) noexcept {
    return hook_allocation(CAIRN_ANCHOR, size, [&] { return next.malloc(size); });
  }
  [[gnu::always_inline]] static void free(void* block) {
    if (block == nullptr) return;
    observe_free(block, address_of(__builtin_return_address(0)));
    next.free(block);
  }
  [[gnu::always_inline]] static void* calloc(Size count, Size size) {
    if (Sampler::skips_allocation(count * size)) return next.calloc(count, size);
    return hook_allocation<true>(CAIRN_ANCHOR, count * size,
                                 [&] { return next.calloc(count, size); });
  }
  [[gnu::always_inline]] static void* realloc(void* block, Size size) {
    return hook_resize<next>(CAIRN_ANCHOR, block, size, [&] { return next.realloc(block, size); });
  }
  [[gnu::always_inline]] static void* reallocarray(void* block, Size count, Size size) {
    return hook_resize<next>(CAIRN_ANCHOR, block, product_of(count, size),
                             [&] { return next.reallocarray(block, count, size); });
  }
  [[gnu::always_inline]] static void* memalign(Size alignment, Size size) {
    return hook_allocation(CAIRN_ANCHOR, size, [&] { return next.memalign(alignment, size); });
  }
  [[gnu::always_inline]] static void* aligned_alloc(Size alignment, Size size) {
    return hook_allocation(CAIRN_ANCHOR, size, [&] { return next.aligned_alloc(alignment, size); });
  }
  [[gnu::always_inline]] static int posix_memalign(void** block, Size alignment, Size size) {
    int error = 0;
    hook_allocation(CAIRN_ANCHOR, size, [&] {
      error = next.posix_memalign(block, alignment, size);
      return error == 0 ? *block : nullptr;
    });
    return error;
  }
  [[gnu::always_inline]] static void* valloc(Size size) {
    return hook_allocation(CAIRN_ANCHOR, size, [&] { return next.valloc(size); });
  }
  [[gnu::always_inline]] static void* pvalloc(Size size) {
    return hook_allocation(CAIRN_ANCHOR, size, [&] { return next.pvalloc(size); });
  }

  static constexpr MallocFamily kAll = {malloc,       free,     calloc,        realloc,
                                        reallocarray, memalign, aligned_alloc, posix_memalign,
                                        valloc,       pvalloc};
};

using NextHooks = MallocHooks<next_malloc_family>;
using AliasHooks = MallocHooks<next_libc_aliases>;

}  // namespace

bool should_record_call_from(std::uintptr_t caller) {
  ensure_started();
  return !(this_thread.activity == Activity::new_failed && cxx_runtime.contains(caller)) &&
         should_record_allocation();
}

[[gnu::noinline]] void record_unusual_free(void* block, std::uintptr_t caller) {
  if (recorder.settings().pages && recorder.code.is_loader(caller)) {
    note_loader_free_in_pages(block, CAIRN_ANCHOR);
    asm volatile("" : : : "memory");  // No tail call: the anchor is in this frame.
  }
  if (!should_record_free()) return;
  if (recorder.code.is_loader(caller)) {
    const ScopedActivity scope(Activity::in_recorder);
    recorder.code.on_loader_free(block);
  }
  record_free(block);
}

void MallocFamily::find() {
  for_each_malloc_function([&](const char* name, auto member) { find_next(this->*member, name); });
  find_next(next_libc_aliases.malloc, "__libc_malloc");
  find_next(next_libc_aliases.free, "__libc_free");
  find_next(next_libc_aliases.calloc, "__libc_calloc");
  find_next(next_libc_aliases.realloc, "__libc_realloc");
  find_next(next_libc_aliases.memalign, "__libc_memalign");
}

void MallocFamily::bypass_patches() {
  for_each_malloc_function([&]<class Function>(const char*, Function MallocFamily::*member) {
    if (const Hook* hook = hook_at(address_of(this->*member))) {
      this->*member = reinterpret_cast<Function>(hook->original);
    }
  });
}

std::uintptr_t malloc_hook_for(std::uintptr_t function) {
  std::uintptr_t hook = 0;
  for_each_malloc_function([&](const char*, auto member) {
    if (address_of(next_malloc_family.*member) == function)
      hook = address_of(NextHooks::kAll.*member);
  });
  return hook;
}

bool redirect_libc_malloc_family() {
  bool are_all_redirected = true;
  const link_map& map = LoadedObject::libc();
  const LoadedObject libc(map);
  for_each_malloc_function([&]<class Function>(const char* name, Function MallocFamily::*member) {
    const ElfW(Sym)* symbol = libc.find(name);
    if (symbol == nullptr) return;
    libc_malloc_family.*member = reinterpret_cast<Function>(libc.address(name));
    are_all_redirected &=
        libc.overwrite(address_of(&symbol->st_value),
                       address_of(MallocHooks<libc_malloc_family>::kAll.*member) - map.l_addr);
  });
  return are_all_redirected;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
#pragma GCC visibility push(default)
extern "C" {

void* malloc(size_t size) noexcept { return NextHooks::malloc(size); }
void free(void* block) noexcept { NextHooks::free(block); }
void* calloc(size_t count, size_t size) noexcept { return NextHooks::calloc(count, size); }
void* realloc(void* block, size_t size) noexcept { return NextHooks::realloc(block, size); }
void* reallocarray(void* block, size_t count, size_t size) noexcept {
  return NextHooks::reallocarray(block, count, size);
}
void* memalign(size_t alignment, size_t size) noexcept {
  return NextHooks::memalign(alignment, size);
}
void* aligned_alloc(size_t alignment, size_t size) noexcept {
  return NextHooks::aligned_alloc(alignment, size);
}
int posix_memalign(void** block, size_t alignment, size_t size) noexcept {
  return NextHooks::posix_memalign(block, alignment, size);
}
void* valloc(size_t size) noexcept { return NextHooks::valloc(size); }
void* pvalloc(size_t size) noexcept { return NextHooks::pvalloc(size); }

void* __libc_malloc(size_t size) { return AliasHooks::malloc(size); }
void __libc_free(void* block) { AliasHooks::free(block); }
void* __libc_calloc(size_t count, size_t size) { return AliasHooks::calloc(count, size); }
void* __libc_realloc(void* block, size_t size) { return AliasHooks::realloc(block, size); }
void* __libc_memalign(size_t alignment, size_t size) {
  return AliasHooks::memalign(alignment, size);
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace cairn::guest
