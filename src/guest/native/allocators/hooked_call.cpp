#include "guest/native/allocators/hooked_call.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <string_view>

#include "guest/native/allocators/malloc_family.h"
#include "guest/native/allocators/operator_new.h"
#include "guest/native/allocators/sanitizers.h"
#include "guest/native/allocators/unseen.h"
#include "guest/native/recorder/code_map.h"
#include "guest/native/recorder/recorder.h"
#include "guest/native/scan/zeroing.h"

namespace cairn::guest {

struct SizedBlock {
  void* block;
  std::size_t capacity;
};

// cairn_call_new passes on both of the registers that hold a result.
SizedBlock call_size_returning_new(std::size_t size, std::uintptr_t second, std::uintptr_t third,
                                   std::uintptr_t function) asm("cairn_call_new");

namespace {

// Passing more arguments than a function takes is harmless, so all functions are called alike.
[[gnu::always_inline]] inline void* call_original(const Hook& hook, const CallArguments& with) {
  using Word = std::uintptr_t;
  return reinterpret_cast<void* (*)(Word, Word, Word, Word, Word, Word)>(hook.original)(
      with[0], with[1], with[2], with[3], with[4], with[5]);
}

[[gnu::always_inline]] inline void* call_as_allocator(const Hook& hook, const CallArguments& with) {
  const Effect effect = hook.signature->effect;
  if (effect == Effect::operator_new || effect == Effect::resize_or_throw || hook.is_also_new) {
    const ScopedActivity scope(Activity::in_new);
    return cairn_call_new(with[0], with[1], with[2], hook.original);
  }
  const AllocatorScope scope;
  return call_original(hook, with);
}

std::size_t size_asked(const Signature& signature, const CallArguments& with) {
  if (signature.size == Signature::kNone) return 0;
  const std::size_t size = with[signature.size];
  return signature.count == Signature::kNone ? size : product_of(with[signature.count], size);
}

bool is_success_code(void* result) { return static_cast<int>(address_of(result)) == 0; }

void* block_given(const Signature& signature, const CallArguments& with, void* result) {
  switch (signature.effect) {
    case Effect::allocate_into:
    case Effect::copy_string_into:
      return is_success_code(result) ? *reinterpret_cast<void**>(with[0]) : nullptr;
    case Effect::copy_path: return with[signature.block] == 0 ? result : nullptr;
    default: return result;
  }
}

std::size_t size_of_copy(Effect effect, const void* block) {
  if (block == nullptr) return 0;
  if (effect != Effect::copy_wide_string) return std::strlen(static_cast<const char*>(block)) + 1;
  return (std::wstring_view(static_cast<const wchar_t*>(block)).size() + 1) * sizeof(wchar_t);
}

// A library's private malloc may only pass on the heap's blocks, which anyone may then free.
Pool pool_for_new_block(const Hook& hook, void* block, std::size_t size) {
  const AddressRange inner = nested_calls.last_heap_block;
  if (address_of(block) == inner.begin && inner.bytes - size <= kMostWrapping) return Pool::shadow;
  withdraw_chunk_around(hook.pool, block);
  return hook.pool;
}

// A function of the program's own may have filled its block.
bool gives_fresh_memory(const Hook& hook) {
  const Effect effect = hook.signature->effect;
  return hook.pool == Pool::shadow && !hook.may_carve && !hook.is_folded &&
         (effect == Effect::allocate || effect == Effect::allocate_into ||
          effect == Effect::operator_new);
}

[[gnu::always_inline]] inline void* observe_allocation(const Hook& hook, const CallArguments& with,
                                                       Anchor anchor) {
  const Signature& signature = *hook.signature;
  std::size_t size = size_asked(signature, with);
  if (!is_plain_call() && !should_record_call_from(anchor[1])) {
    void* result = call_original(hook, with);
    if (signature.effect != Effect::operator_new) {
      note_inner_allocation(block_given(signature, with, result), size, hook.pool);
    }
    return result;
  }
  if (hook.may_use_heap) return observe_own_new(hook, with, anchor);
  if (hook.may_carve) nested_calls.last_heap_block = {};
  void* result = call_as_allocator(hook, with);
  void* block = block_given(signature, with, result);
  if (signature.size == Signature::kNone) size = size_of_copy(signature.effect, block);
  const Pool pool = hook.may_carve ? pool_for_new_block(hook, block, size) : hook.pool;
  if (are_blocks_zeroed() && gives_fresh_memory(hook)) zero_block(block, size);
  record_allocation_in(pool, block, size, anchor);
  return result;
}

[[gnu::always_inline]] inline void* observe_resize(const Hook& hook, const CallArguments& with,
                                                   Anchor anchor) {
  if (!is_plain_call() && !should_record_call_from(anchor[1])) return call_original(hook, with);
  const Signature& signature = *hook.signature;
  auto* old_block = reinterpret_cast<void*>(with[signature.block]);
  void** const place =
      signature.effect == Effect::resize_into ? static_cast<void**>(old_block) : nullptr;
  if (place != nullptr) old_block = *place;
  const bool is_passed_on = hook.may_carve && old_block != nullptr &&
                            !has_block(hook.pool, old_block) && has_block(Pool::shadow, old_block);
  const Pool pool = is_passed_on ? Pool::shadow : hook.pool;
  std::size_t size = size_asked(signature, with);
  const ResizeScope resizing;
  const Block old = begin_resize_in(pool, old_block);
  if (hook.may_carve) nested_calls.last_heap_block = {};
  void* const result = call_as_allocator(hook, with);

  void* block = result;
  // For a size of 0, null means that the block was freed.
  bool has_failed = result == nullptr && (size != 0 || signature.effect == Effect::expand) &&
                    signature.effect != Effect::resize_or_release;
  if (signature.effect == Effect::resize_between) {
    const std::size_t usable = address_of(result);
    block = old_block;
    has_failed = usable < size;
    size += std::min(usable - size, with[signature.size + 1]);
  } else if (signature.effect == Effect::resize_into) {
    has_failed = place == nullptr || !is_success_code(result);
    block = has_failed ? nullptr : *place;
  }
  if (has_failed) {
    cancel_resize_in(pool, old_block, old);
    return result;
  }
  const bool has_moved = hook.may_carve && block != nullptr && block != old_block;
  const Pool new_pool = has_moved ? pool_for_new_block(hook, block, size) : pool;
  finish_resize_in(new_pool, old_block, old, block, size, anchor);
  return result;
}

// The linker folded this `free` with another function, so a call with a live block may be meant for
// either, and nothing in the code tells which. A call from libc, though, is always meant for
// `free`.
void note_folded_release(std::uintptr_t caller) {
  const link_map* map = LoadedObject::containing(caller);
  if (map == nullptr || !LoadedObject(*map).is_libc()) note_unseen(Unseen::folded);
}

void observe_release(const Hook& hook, void* block, Anchor anchor) {
  if (block == nullptr) return;
  const bool is_delete = hook.may_use_heap || hook.is_also_delete;
  if (hook.pool == Pool::shadow && !hook.may_use_heap &&
      (!(is_delete || hook.is_folded) || recorder.code.is_loader(anchor[1]))) {
    return observe_free(block, anchor[1]);
  }
  if (!is_plain_call() && !should_record_free()) return;
  const bool was_live = is_delete ? observe_own_delete(hook, block)
                                  : record_free_in(hook.pool, block) ||
                                        (hook.may_carve && record_free_in(Pool::shadow, block));
  if (was_live && hook.is_folded) note_folded_release(anchor[1]);
}

// For mallctl(name, old value, its size, new value, its size), and for mallctlnametomib. What the
// program goes on to do with a MIB cannot be told, nor can the blocks of an arena be listed.
void* observe_control(const Hook& hook, const CallArguments& with, Anchor anchor) {
  keep_frame_pointer();
  struct BatchRequest {
    void** blocks;
    std::size_t count;
    std::size_t size;
  };
  const std::string_view name = with[0] == 0 ? "" : reinterpret_cast<const char*>(with[0]);
  const bool is_batch = name == "experimental.batch_alloc";
  const bool records_batch = is_batch && hook.signature->stem == "mallctl" && with[1] != 0;
  if (records_batch && !is_plain_call() && !should_record_allocation()) {
    return call_original(hook, with);
  }
  // jemalloc fills a part of a batch through mallocx, which must not count it again.
  void* const result = records_batch ? call_as_allocator(hook, with) : call_original(hook, with);
  if (!is_success_code(result)) return result;
  if (records_batch) {
    const auto& batch = *reinterpret_cast<const BatchRequest*>(with[3]);
    for (void* block : std::span(batch.blocks, *reinterpret_cast<const std::size_t*>(with[1]))) {
      record_allocation_in(hook.pool, block, batch.size, anchor);
    }
  } else if (is_batch || (name.starts_with("arena.") &&
                          (name.ends_with(".reset") || name.ends_with(".destroy")))) {
    note_unseen(Unseen::in_bulk);
  }
  return result;
}

void observe_heap_destruction(const Hook& hook, std::uintptr_t heap) {
  using Visitor = bool(const void* heap, const void* area, char* start, std::size_t, const Hook*);
  if (heap == 0 || !should_record_free()) return;
  if (hook.visit_heap == 0) return note_unseen(Unseen::in_bulk);
  Visitor* const visitor = [](const void*, const void*, char* start, std::size_t bytes,
                              const Hook* visiting) {
    if (start == nullptr || record_free_in(visiting->pool, start)) return true;
    // An aligned block begins some way in.
    for (std::size_t alignment = 16; alignment < bytes; alignment *= 2) {
      if (record_free_in(visiting->pool, start + (-address_of(start) & (alignment - 1)))) break;
    }
    return true;
  };
  reinterpret_cast<bool (*)(std::uintptr_t, bool, Visitor*, const Hook*)>(hook.visit_heap)(
      heap, true, visitor, &hook);
}

SizedBlock observe_size_returning_new(const Hook& hook, const CallArguments& with, Anchor anchor) {
  keep_frame_pointer();
  if (!is_plain_call() && !should_record_call_from(anchor[1])) {
    using Word = std::uintptr_t;
    return reinterpret_cast<SizedBlock (*)(Word, Word, Word)>(hook.original)(with[0], with[1],
                                                                             with[2]);
  }
  SizedBlock result{};
  {
    const ScopedActivity scope(Activity::in_new);
    result = call_size_returning_new(with[0], with[1], with[2], hook.original);
  }
  if (are_blocks_zeroed() && hook.pool == Pool::shadow) zero_block(result.block, result.capacity);
  record_allocation_in(hook.pool, result.block, size_asked(*hook.signature, with), anchor);
  return result;
}

}  // namespace

void observe_detoured_call(const Hook& hook, const CallArguments& with, Anchor anchor,
                           std::uintptr_t& result, std::uintptr_t& second_result) {
  keep_frame_pointer();
  if (hook.signature->effect != Effect::size_returning_new) {
    return observe_call(hook, with, anchor, result);
  }
  const SizedBlock sized = observe_size_returning_new(hook, with, anchor);
  result = address_of(sized.block);
  second_result = sized.capacity;
}

void observe_call(const Hook& hook, const CallArguments& with, Anchor anchor,
                  std::uintptr_t& result) {
  keep_frame_pointer();
  switch (hook.signature->effect) {
    case Effect::allocate:
    case Effect::allocate_into:
    case Effect::copy_string:
    case Effect::copy_string_into:
    case Effect::copy_wide_string:
    case Effect::copy_path:
    case Effect::operator_new: result = address_of(observe_allocation(hook, with, anchor)); break;
    case Effect::release:
    case Effect::operator_delete:
      observe_release(hook, reinterpret_cast<void*>(with[0]), anchor);
      call_original(hook, with);
      break;
    case Effect::destroy_heap:
      observe_heap_destruction(hook, with[0]);
      call_original(hook, with);
      break;
    case Effect::destroy_heaps:
      note_unseen(Unseen::in_bulk);
      call_original(hook, with);
      break;
    case Effect::control: result = address_of(observe_control(hook, with, anchor)); break;
    default: result = address_of(observe_resize(hook, with, anchor)); break;
  }
}

}  // namespace cairn::guest
