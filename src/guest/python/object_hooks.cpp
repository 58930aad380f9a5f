#include "guest/python/object_hooks.h"

#include <array>
#include <cstring>

#include "guest/native/allocators/malloc_family.h"
#include "guest/native/allocators/pools.h"
#include "guest/native/scan/zeroing.h"
#include "guest/python/code_objects.h"
#include "guest/python/interpreter.h"

namespace cairn::guest::python {
namespace {

struct Hooked {
  std::array<Allocator, 3> originals{};  // By Domain.
  ArenaAllocator original_arenas{};
  Pool pool = Pool::shadow;
  bool is_installed = false;
};
constinit Hooked hooked;

// The quick getter may give another thread's state, if an extension allocates without the GIL. So
// its answer counts only while it agrees with what the slow one last said.
[[gnu::always_inline]] inline void find_thread_state() {
  if (interpreter.api.running_thread_state() != this_request.thread_state) [[unlikely]] {
    this_request.thread_state = interpreter.api.own_thread_state();
  }
}

template <class Call>
[[gnu::always_inline]] inline void* call_original(const Call& call) {
  const AllocatorScope scope;
  find_thread_state();  // In a shared library, finding a thread-local variable may allocate.
  return call();
}

[[gnu::always_inline]] inline bool should_record() {
  check_newest_object();
  return is_plain_call() || should_record_allocation();
}

// If Python is a plug-in, zero_block may take any block for a chunk of glibc's.
[[gnu::noinline]] void zero_tail(void* block, std::size_t from, std::size_t size) {
  if (hooked.pool == Pool::shadow) return zero_block(block, size, from);
  if (from < size && size <= kLargestSmallBlock)
    std::memset(static_cast<char*>(block) + from, 0, size - from);
}

// Each hook keeps the original's context, so another thread that reads a half-changed Allocator
// still makes a valid call.
template <Domain kDomain>
struct ObjectHooks {
  using Size = std::size_t;

  static const Allocator& original() { return hooked.originals[kDomain]; }

  template <class Record>
  [[gnu::always_inline]] static void with_request(void* block, Size size, Content content,
                                                  const Record& record) {
    this_request.kind = kDomain == kObjectDomain ? Request::of_object : Request::of_memory;
    this_request.size = size;
    if (kDomain == kObjectDomain) this_request.type = {};
    record();
    this_request.kind = Request::of_malloc;
    if (kDomain == kObjectDomain) watch_object(address_of(block), size, content, this_request.type);
  }

  [[gnu::always_inline]] static void* record(void* block, Size size, Content content,
                                             Anchor anchor) {
    if (hooked.pool == Pool::shadow && recorder.sampler.skips_block(size)) return block;
    with_request(block, size, content, [&] {
      hooked.pool == Pool::shadow ? record_heap_block(block, size, anchor)
                                  : record_allocation_in(hooked.pool, block, size, anchor);
    });
    return block;
  }

  static void* malloc(void* context, Size size) {
    if (!should_record()) return original().malloc(context, size);
    void* const block = call_original([&] { return original().malloc(context, size); });
    // A larger block comes from malloc, whose hook has zeroed it.
    if (are_blocks_zeroed() && block != nullptr && size <= kLargestSmallBlock)
      std::memset(block, 0, size);
    return record(block, size, Content::uninitialized, CAIRN_ANCHOR);
  }

  static void* calloc(void* context, Size count, Size size) {
    if (!should_record()) return original().calloc(context, count, size);
    return record(call_original([&] { return original().calloc(context, count, size); }),
                  count * size, Content::defined, CAIRN_ANCHOR);
  }

  static void* realloc(void* context, void* old_block, Size size) {
    if (!should_record()) return original().realloc(context, old_block, size);
    const ResizeScope resizing;
    const Block old = begin_resize_in(hooked.pool, old_block);
    void* block = call_original([&] { return original().realloc(context, old_block, size); });
    if (block == nullptr) {
      cancel_resize_in(hooked.pool, old_block, old);
      return nullptr;
    }
    if (are_blocks_zeroed() && (old_block == nullptr || old.site != 0))
      zero_tail(block, old.size, size);
    const auto finish = [&](Anchor anchor) {
      with_request(block, size, old_block == nullptr ? Content::uninitialized : Content::defined,
                   [&] { finish_resize_in(hooked.pool, old_block, old, block, size, anchor); });
    };
    finish(CAIRN_ANCHOR);
    return block;
  }

  static void free(void* context, void* block) {
    check_newest_object();
    if (block == nullptr) return original().free(context, block);
    if (kDomain == kObjectDomain) note_if_code_dies(address_of(block));
    const bool is_unpicked = recorder.sampler.is_on() && hooked.pool == Pool::shadow &&
                             !recorder.sampler.may_have(address_of(block));
    if (!is_unpicked && (is_plain_call() || should_record_free())) {
      hooked.pool == Pool::shadow ? record_free(block) : void(record_free_in(hooked.pool, block));
    }
    original().free(context, block);
  }

  static Allocator all() { return {original().context, malloc, calloc, realloc, free}; }
};

// Thread states are raw blocks, and frames lie in arenas. One that a daemon thread may be reading
// is never freed, since the finalizing thread must not wait for it.
void free_raw_unless_read(void* context, void* block) {
  if (!FrameAccess::may_be_reading_freed_memory()) {
    return hooked.originals[kRawDomain].free(context, block);
  }
  if (block != nullptr && should_record_free()) record_free(block);
}

void free_arena_unless_read(void* context, void* arena, std::size_t size) {
  if (!FrameAccess::may_be_reading_freed_memory())
    hooked.original_arenas.free(context, arena, size);
}

Allocator hooks_for(Domain domain) {
  if (domain == kMemoryDomain) return ObjectHooks<kMemoryDomain>::all();
  if (domain == kObjectDomain) return ObjectHooks<kObjectDomain>::all();
  Allocator raw = hooked.originals[kRawDomain];
  raw.free = free_raw_unless_read;
  return raw;
}

constexpr std::array kDomains = {kRawDomain, kMemoryDomain, kObjectDomain};

}  // namespace

void hook_allocators() {
  // pymalloc's blocks are 16 bytes apart. If Python is a plug-in, the shadow may have no room.
  if (recorder.shadow.place().planes != 1) {
    hooked.pool = Pool::shadow;
  } else if (hooked.pool == Pool::shadow) {
    hooked.pool = new_private_pool();
  }
  forget_newest_object();
  const Api& api = interpreter.api;
  // They may still be there, under another's. But from 3.12 on, a new start resets all allocators.
  ArenaAllocator arenas{};
  api.get_arena_allocator(&arenas);
  if (std::exchange(hooked.is_installed, true) && arenas.free != hooked.original_arenas.free)
    return;
  for (const Domain domain : kDomains) {
    api.get_allocator(domain, &hooked.originals[domain]);
    Allocator hooks = hooks_for(domain);
    std::atomic_thread_fence(std::memory_order_release);
    api.set_allocator(domain, &hooks);
  }
  hooked.original_arenas = arenas;
  arenas.free = free_arena_unless_read;
  std::atomic_thread_fence(std::memory_order_release);
  api.set_arena_allocator(&arenas);
}

bool unhook_allocators() {
  const Api& api = interpreter.api;
  ArenaAllocator arenas{};
  api.get_arena_allocator(&arenas);
  const auto has_hook = [&](Domain domain) {
    Allocator present{};
    api.get_allocator(domain, &present);
    return present.free == hooks_for(domain).free;
  };
  if (arenas.free != free_arena_unless_read || !std::ranges::all_of(kDomains, has_hook))
    return false;
  for (const Domain domain : kDomains) api.set_allocator(domain, &hooked.originals[domain]);
  api.set_arena_allocator(&hooked.original_arenas);
  hooked.is_installed = false;
  return true;
}

void forget_allocators() { hooked.is_installed = false; }

}  // namespace cairn::guest::python
