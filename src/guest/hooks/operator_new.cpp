#include "guest/hooks/operator_new.h"

#include <unwind.h>

#include <algorithm>
#include <new>

#include "guest/base/operator_names.h"
#include "guest/hooks/malloc_family.h"
#include "guest/recorder/record.h"

extern "C" void* cairn_call_new(std::size_t size, std::uintptr_t second, std::uintptr_t third,
                                std::uintptr_t function);

extern "C" _Unwind_Reason_Code cairn_new_personality(int /*version*/, _Unwind_Action actions,
                                                     _Unwind_Exception_Class /*kind*/,
                                                     _Unwind_Exception* /*exception*/,
                                                     _Unwind_Context* /*context*/) {
  if ((actions & _UA_CLEANUP_PHASE) != 0)
    cairn::guest::activity = cairn::guest::Activity::in_program;
  return _URC_CONTINUE_UNWIND;
}

namespace cairn::guest {
namespace {

// Indexes into the tables of names. Each operator has its array form, half a table later.
enum NewForm : std::size_t { kNew, kNewNothrow, kNewAligned, kNewAlignedNothrow, kNewArray };
enum DeleteForm : std::size_t {
  kDelete,
  kDeleteSized,
  kDeleteNothrow,
  kDeleteAligned,
  kDeleteSizedAligned,
  kDeleteAlignedNothrow,
  kDeleteArray,
};

constinit std::array<std::uintptr_t, kOperatorNewNames.size()> next_news{};
constinit std::array<std::uintptr_t, kOperatorDeleteNames.size()> next_deletes{};
constinit NewOwner new_owner = NewOwner::nobody;
// The runtime's operators come down to malloc and free, which are quicker to call directly.
constinit bool is_new_plain_malloc = false;

// Arguments beyond the form's own are harmless, so all forms are called alike.
[[gnu::noinline]] void* new_through_next(std::size_t form, Anchor anchor, std::size_t size,
                                         std::uintptr_t second, std::uintptr_t third) {
  ensure_started();
  using New = void*(std::size_t, std::uintptr_t, std::uintptr_t);
  // Only a weak reference, bound before the hooks were withdrawn, gets here without a next.
  if (next_news[form] == 0) return ::malloc(size);
  if (new_owner == NewOwner::program || !(is_plain_call() || should_record_allocation())) {
    return reinterpret_cast<New*>(next_news[form])(size, second, third);
  }
  void* block = nullptr;
  {
    const Doing doing(Activity::in_new);
    block = cairn_call_new(size, second, third, next_news[form]);
  }
  record_allocation(block, size, anchor);
  return block;
}

[[gnu::always_inline]] inline void* hook_new(std::size_t form, Anchor anchor, std::size_t size,
                                             std::uintptr_t second = 0, std::uintptr_t third = 0) {
  void* block = nullptr;
  if (form % kNewArray < kNewAligned && is_new_plain_malloc && is_plain_call()) {
    {
      const Doing doing(Activity::in_allocator);
      block = next_malloc_family.malloc(size == 0 ? 1 : size);
    }
    record_allocation(block, size, anchor);
  }
  if (block == nullptr) block = new_through_next(form, anchor, size, second, third);
  asm volatile("" : : : "memory");  // No tail call: the anchor is in this frame.
  return block;
}

[[gnu::always_inline]] inline void hook_delete(std::size_t form, void* block,
                                               std::uintptr_t second = 0,
                                               std::uintptr_t third = 0) {
  if (is_plain_call() || should_record_free()) {
    if (block != nullptr && new_owner != NewOwner::program) record_free(block);
  }
  if (is_new_plain_malloc) return next_malloc_family.free(block);
  if (next_deletes[form] == 0) return ::free(block);
  using Delete = void(void*, std::uintptr_t, std::uintptr_t);
  reinterpret_cast<Delete*>(next_deletes[form])(block, second, third);
}

std::uintptr_t word_of(std::align_val_t alignment) {
  return static_cast<std::uintptr_t>(alignment);
}

bool is_cxx_runtime(const link_map& map) {
  const std::string_view name = LoadedObject(map).file_name();
  return name.starts_with("libstdc++") || name.starts_with("libc++");
}

// Finds what one hook stands in for, and returns who would own that form without it.
NewOwner bind_operator(const char* name, std::uintptr_t& next) {
  const link_map& recorder = LoadedObject::recorder();
  const link_map* owner = first_to_define(recorder.l_next, name);
  if (owner == nullptr) {
    // Withdraw the hook, so that a plug-in gets the operator that it would have got: its own, or
    // its runtime's. Which that is cannot be told from here.
    const LoadedObject object(recorder);
    if (const ElfW(Sym)* hook = object.find(name)) {
      object.overwrite(address_of(hook), ElfW(Sym){.st_name = hook->st_name});
    }
  } else {
    next = LoadedObject(*owner).address(name);
  }
  const link_map* first = first_to_define(_r_debug.r_map, name);
  if (first == nullptr) return NewOwner::nobody;
  if (first != &recorder) return NewOwner::program;
  if (owner == nullptr) return NewOwner::nobody;
  if (!is_cxx_runtime(*owner)) return NewOwner::allocator;
  LoadedObject::containing(next, &cxx_runtime);
  return NewOwner::runtime;
}

}  // namespace

NewOwner install_operator_hooks(bool is_malloc_hooked) {
  for (std::size_t form = 0; form < next_news.size(); ++form) {
    new_owner = std::max(new_owner, bind_operator(kOperatorNewNames[form], next_news[form]));
  }
  for (std::size_t form = 0; form < next_deletes.size(); ++form) {
    new_owner = std::max(new_owner, bind_operator(kOperatorDeleteNames[form], next_deletes[form]));
  }
  is_new_plain_malloc = new_owner == NewOwner::runtime && is_malloc_hooked;
  return new_owner;
}

}  // namespace cairn::guest

// Defines an operator and its array form. <new> has already declared them visible.
#define CAIRN_NEW(form, parameters, ...)                            \
  void* operator new parameters {                                   \
    using namespace cairn::guest;                                   \
    return hook_new(form, CAIRN_ANCHOR, __VA_ARGS__);               \
  }                                                                 \
  void* operator new[] parameters {                                 \
    using namespace cairn::guest;                                   \
    return hook_new(kNewArray + (form), CAIRN_ANCHOR, __VA_ARGS__); \
  }
#define CAIRN_DELETE(form, parameters, ...)          \
  void operator delete parameters noexcept {         \
    using namespace cairn::guest;                    \
    hook_delete(form, __VA_ARGS__);                  \
  }                                                  \
  void operator delete[] parameters noexcept {       \
    using namespace cairn::guest;                    \
    hook_delete(kDeleteArray + (form), __VA_ARGS__); \
  }

// clang-format off
CAIRN_NEW(kNew, (std::size_t size), size)
CAIRN_NEW(kNewNothrow, (std::size_t size, const std::nothrow_t& tag) noexcept,
          size, address_of(&tag))
CAIRN_NEW(kNewAligned, (std::size_t size, std::align_val_t alignment), size, word_of(alignment))
CAIRN_NEW(kNewAlignedNothrow,
          (std::size_t size, std::align_val_t alignment, const std::nothrow_t& tag) noexcept,
          size, word_of(alignment), address_of(&tag))

CAIRN_DELETE(kDelete, (void* block), block)
CAIRN_DELETE(kDeleteSized, (void* block, std::size_t size), block, size)
CAIRN_DELETE(kDeleteNothrow, (void* block, const std::nothrow_t& tag), block, address_of(&tag))
CAIRN_DELETE(kDeleteAligned, (void* block, std::align_val_t alignment), block, word_of(alignment))
CAIRN_DELETE(kDeleteSizedAligned, (void* block, std::size_t size, std::align_val_t alignment),
             block, size, word_of(alignment))
CAIRN_DELETE(kDeleteAlignedNothrow,
             (void* block, std::align_val_t alignment, const std::nothrow_t& tag),
             block, word_of(alignment), address_of(&tag))
// clang-format on
