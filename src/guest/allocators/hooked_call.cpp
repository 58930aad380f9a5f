#include "guest/allocators/hooked_call.h"

#include <algorithm>
#include <cstring>

#include "guest/allocators/malloc_family.h"
#include "guest/allocators/operator_new.h"
#include "guest/allocators/own_operators.h"
#include "guest/allocators/sanitizers.h"
#include "guest/recorder/code_map.h"

namespace cairn::guest {
namespace {

// Arguments beyond a function's own are harmless, so all are called alike.
[[gnu::always_inline]] inline void* call_original(const Hook& hook, const CallArguments& with) {
  using Word = std::uintptr_t;
  return reinterpret_cast<void* (*)(Word, Word, Word, Word, Word, Word)>(hook.original)(
      with[0], with[1], with[2], with[3], with[4], with[5]);
}

[[gnu::always_inline]] inline void* call_as_allocator(const Hook& hook, const CallArguments& with) {
  const Effect effect = hook.signature->effect;
  if (effect == Effect::operator_new || effect == Effect::resize_or_throw) {
    const Doing doing(Activity::in_new);
    return cairn_call_new(with[0], with[1], with[2], hook.original);
  }
  const Doing doing(Activity::in_allocator);
  return call_original(hook, with);
}

std::size_t size_asked(const Signature& signature, const CallArguments& with) {
  if (signature.size == Signature::kNone) return 0;
  const std::size_t size = with[signature.size];
  return signature.count == Signature::kNone ? size : product_of(with[signature.count], size);
}

void* block_given(const Signature& signature, const CallArguments& with, void* result) {
  if (signature.effect != Effect::allocate_into) return result;
  return static_cast<int>(address_of(result)) == 0 ? *reinterpret_cast<void**>(with[0]) : nullptr;
}

[[gnu::always_inline]] inline void* observe_allocation(const Hook& hook, const CallArguments& with,
                                                       Anchor anchor) {
  const Signature& signature = *hook.signature;
  std::size_t size = size_asked(signature, with);
  if (!is_plain_call() && !should_record_call_from(anchor[1])) {
    void* result = call_original(hook, with);
    if (signature.effect != Effect::operator_new) {
      note_inner_allocation(block_given(signature, with, result), size);
    }
    return result;
  }
  if (hook.may_use_heap) return observe_own_new(hook, with, anchor);
  void* result = call_as_allocator(hook, with);
  void* block = block_given(signature, with, result);
  if (signature.effect == Effect::copy_string && block != nullptr) {
    size = std::strlen(static_cast<const char*>(block)) + 1;
  }
  record_allocation_in(hook.pool, block, size, anchor);
  return result;
}

[[gnu::always_inline]] inline void* observe_resize(const Hook& hook, const CallArguments& with,
                                                   Anchor anchor) {
  if (!is_plain_call() && !should_record_call_from(anchor[1])) return call_original(hook, with);
  const Signature& signature = *hook.signature;
  auto* const old_block = reinterpret_cast<void*>(with[signature.block]);
  std::size_t size = size_asked(signature, with);
  const Block old = begin_resize_in(hook.pool, old_block);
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
  }
  if (has_failed) {
    cancel_resize_in(hook.pool, old_block, old);
  } else {
    finish_resize_in(hook.pool, old_block, old, block, size, anchor);
  }
  return result;
}

void observe_release(const Hook& hook, void* block, Anchor anchor) {
  if (block == nullptr) return;
  if (hook.is_also_delete && should_record_free() && record_free_in(Pool::operator_new, block))
    return;
  if (hook.pool == Pool::shadow && !hook.may_use_heap) return observe_free(block, anchor[1]);
  if (!is_plain_call() && !should_record_free()) return;
  if (hook.may_use_heap) return observe_own_delete(hook, block);
  record_free_in(hook.pool, block);
}

void observe_heap_destruction(const Hook& hook, std::uintptr_t heap) {
  using Visitor = bool(const void* heap, const void* area, char* start, std::size_t, const Hook*);
  if (heap == 0 || hook.visit_heap == 0 || !should_record_free()) return;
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

}  // namespace

void observe_call(const Hook& hook, const CallArguments& with, Anchor anchor,
                  std::uintptr_t& result) {
  keep_frame_pointer();
  switch (hook.signature->effect) {
    case Effect::allocate:
    case Effect::allocate_into:
    case Effect::copy_string:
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
    default: result = address_of(observe_resize(hook, with, anchor)); break;
  }
}

// The stack as thunks_x86_64.S leaves it.
struct HookedCall {
  CallArguments arguments;
  std::array<std::uintptr_t, 2> scratch;
  std::uintptr_t result;
  const Hook* hook;
  std::array<std::uintptr_t, 2> anchor;
};

extern "C" [[gnu::used]] void cairn_dispatch(HookedCall& call) {
  keep_frame_pointer();
  observe_call(*call.hook, call.arguments, call.anchor.data(), call.result);
}

}  // namespace cairn::guest
