#include "guest/native/allocators/operator_new.h"
#include <unwind.h>
#include <cstdlib>
#include <new>
#include "guest/base/loaded_object.h"
#include "guest/base/operator_names.h"
#include "guest/native/allocators/malloc_family.h"
#include "guest/native/allocators/patches.h"
#include "guest/native/allocators/sanitizers.h"
#include "guest/native/allocators/unseen.h"
#include "guest/native/recorder/record.h"
#include "guest/native/scan/zeroing.h"

extern "C" [[gnu::used]] _Unwind_Reason_Code cairn_personality(int /*version*/,
                                                               _Unwind_Action actions,
                                                               _Unwind_Exception_Class /*kind*/,
                                                               _Unwind_Exception* /*exception*/,
                                                               _Unwind_Context* /*context*/) {
  using namespace cairn::guest;
  // An event that was cut short has left its Thread half changed; see record.cpp.
  if ((actions & _UA_CLEANUP_PHASE) != 0 && this_thread.activity != Activity::in_recorder &&
      this_thread.activity != Activity::unattached) {
    this_thread.activity = Activity::in_program;
  }
  return _URC_CONTINUE_UNWIND;
}

namespace cairn::guest {
namespace {

template <class Word>
void share_if_changed(Word& word, Word value) {
  if (ledger::load(word) != value) ledger::publish(word, value);
}

// The block from malloc that holds nothing but this one; or null.
const InnerBlock* wrapped_block(void* block, std::size_t size) {
  for (const InnerBlock& inner : nested_calls.first_and_last) {
    const std::size_t offset = address_of(block) - inner.range.begin;
    if (offset <= inner.range.bytes && inner.range.bytes - offset - size <= kMostWrapping) {
      return &inner;
    }
  }
  return nullptr;
}

// Offers `accept` each place where a block from malloc that wraps this one may have been recorded.
template <class Accept>
bool find_wrapping(const HeapState& state, void* block, const Accept& accept) {
  const std::size_t header = ledger::load(state.header_bytes);
  const auto is_in = [&](Pool pool) {
    return accept(pool, block) || (header != 0 && accept(pool, static_cast<char*>(block) - header));
  };
  return is_in(state.heap) || (state.heap != Pool::shadow && is_in(Pool::shadow));
}

}  // namespace

void note_inner_allocation(void* block, std::size_t size, Pool pool) {
  if (pool == Pool::shadow) nested_calls.last_heap_block = {address_of(block), size};
  if (this_thread.activity != Activity::in_new) return;
  if (block == nullptr) return ScopedActivity::set(Activity::new_failed);
  nested_calls.first_and_last[nested_calls.first_and_last[0].range.begin == 0 ? 0 : 1] = {
      {address_of(block), size}, pool};
}

void* observe_own_new(const Hook& hook, const CallArguments& with, Anchor anchor) {
  keep_frame_pointer();
  const std::size_t size = with[0];
  void* block = nullptr;
  bool has_retried = false;
  nested_calls.first_and_last = {};
  {
    const ScopedActivity scope(Activity::in_new);
    block = cairn_call_new(size, with[1], with[2], hook.original);
    has_retried = this_thread.activity == Activity::new_failed;
  }
  if (block == nullptr) return block;
  // A retry cannot be told from what the new_handler allocates, so it has been recorded.
  HeapState& state = *hook.state;
  if (has_retried && find_wrapping(state, block, has_block)) return block;

  if (const InnerBlock* wrapped = has_retried ? nullptr : wrapped_block(block, size)) {
    // The block is recorded under malloc's address, so that its free is seen even where operator
    // delete has been inlined.
    const std::size_t header = address_of(block) - wrapped->range.begin;
    if (header != 0) share_if_changed(state.header_bytes, header);
    record_allocation_in(wrapped->pool, static_cast<char*>(block) - header, size, anchor);
  } else {
    share_if_changed(state.has_carved, true);
    withdraw_chunk_around(hook.pool, block);
    record_allocation_in(hook.pool, block, size, anchor);
  }
  return block;
}

bool observe_own_delete(const Hook& hook, void* block) {
  const HeapState& state = *hook.state;
  const bool is_again = std::exchange(nested_calls.last_deleted, block) == block;
  const Pool pool = hook.is_also_delete ? state.operators : hook.pool;
  const bool may_be_carved = ledger::load(state.has_carved) && pool != Pool::shadow;
  if ((may_be_carved && record_free_in(pool, block)) ||
      find_wrapping(state, block, record_free_in)) {
    return true;
  }
  // This block came from a pool through a copy of operator new that the compiler inlined, so it was
  // never counted.
  if (may_be_carved && !is_again && !hook.is_folded && !hook.is_also_delete) {
    note_unseen(Unseen::cloned_or_inlined);
  }
  return false;
}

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

// The operators that the hooks stand in for, found once in each program.
struct NextOperators {
  std::array<Hook, kOperatorNewNames.size()> news{};
  std::array<Hook, kOperatorDeleteNames.size()> deletes{};
  // The runtime's operators come down to malloc and free, which are quicker to call directly.
  bool are_plain_malloc = false;
};
constinit NextOperators next_operators;

[[gnu::noinline]] void* new_through_next(std::size_t form, Anchor anchor, std::size_t size,
                                         std::uintptr_t second, std::uintptr_t third) {
  keep_frame_pointer();
  ensure_started();
  // No next definition exists for a weak reference that was bound before the hooks were withdrawn,
  // or if they could not be.
  if (next_operators.news[form].original == 0) {
    return form % kNewArray < kNewAligned ? ::malloc(size) : ::aligned_alloc(second, size);
  }
  std::uintptr_t block = 0;
  observe_call(next_operators.news[form], {size, second, third}, anchor, block);
  return reinterpret_cast<void*>(block);
}

[[gnu::noinline]] void delete_through_next(std::size_t form, void* block, std::uintptr_t second,
                                           std::uintptr_t third) {
  ensure_started();
  if (next_operators.deletes[form].original == 0) return ::free(block);
  std::uintptr_t nothing = 0;
  observe_call(next_operators.deletes[form], {address_of(block), second, third}, CAIRN_ANCHOR,
               nothing);
}

[[gnu::always_inline]] inline void* hook_new(std::size_t form, Anchor anchor, std::size_t size,
                                             std::uintptr_t second = 0, std::uintptr_t third = 0) {
  void* block = nullptr;
  if (form % kNewArray < kNewAligned && next_operators.are_plain_malloc && is_plain_call()) {
    const bool is_skipped = Sampler::skips_allocation(size);
    {
      const AllocatorScope scope;
      block = next_malloc_family.malloc(size == 0 ? 1 : size);
    }
    if (are_blocks_zeroed()) zero_block(block, size);
    if (block != nullptr && !is_skipped) record_heap_block(block, size, anchor);
  }
  if (block == nullptr) block = new_through_next(form, anchor, size, second, third);
  asm volatile("" : : : "memory");  // No tail call: the anchor is in this frame.
  return block;
}

[[gnu::always_inline]] inline void hook_delete(std::size_t form, void* block,
                                               std::uintptr_t second = 0,
                                               std::uintptr_t third = 0) {
  if (!next_operators.are_plain_malloc) return delete_through_next(form, block, second, third);
  if (block != nullptr && !recorder.sampler.skips_free(address_of(block)) &&
      (is_plain_call() || should_record_free())) {
    record_free(block);
  }
  next_malloc_family.free(block);
}

std::uintptr_t word_of(std::align_val_t alignment) {
  return static_cast<std::uintptr_t>(alignment);
}

// Finds what one hook stands in for. True if that is the runtime's, and the program has no other.
bool bind_operator(const char* name, bool has_own_operators, Hook& next) {
  const link_map& library = LoadedObject::recorder();
  const link_map* owner = first_to_define(library.l_next, name);
  if (owner == nullptr) {
    // Withdraw the hook, so that a plug-in gets the operator that it would have got: its own, or
    // its runtime's. Which that is cannot be told from here.
    const LoadedObject object(library);
    const ElfW(Sym)* hook = object.find(name);
    if (hook != nullptr &&
        !object.overwrite(address_of(hook), ElfW(Sym){.st_name = hook->st_name})) {
      note_unseen(Unseen::code_is_locked);
    }
    return false;
  }
  const std::uintptr_t function = LoadedObject(*owner).address(name);
  if (const Hook* patched = hook_at(function)) {
    next = *patched;
    return false;
  }
  // The runtime's other forms come down to those that a program has replaced.
  next = {parse_function_name(name).signature, function,
          has_own_operators ? Pool::operator_new : Pool::shadow, has_own_operators};
  if (!is_cxx_runtime(*owner)) return false;
  LoadedObject::containing(function, &cxx_runtime);
  return first_to_define(_r_debug.r_map, name) == &library;
}

}  // namespace

bool is_cxx_runtime(const link_map& map) {
  const std::string_view name = LoadedObject(map).file_name();
  return name.starts_with("libstdc++") || name.starts_with("libc++");
}

void install_operator_hooks(bool is_malloc_hooked, bool has_own_operators) {
  bool are_runtimes = true;
  for (std::size_t form = 0; form < next_operators.news.size(); ++form) {
    are_runtimes &=
        bind_operator(kOperatorNewNames[form], has_own_operators, next_operators.news[form]);
  }
  for (std::size_t form = 0; form < next_operators.deletes.size(); ++form) {
    are_runtimes &=
        bind_operator(kOperatorDeleteNames[form], has_own_operators, next_operators.deletes[form]);
  }
  next_operators.are_plain_malloc = are_runtimes && is_malloc_hooked;
}

}  // namespace cairn::guest

// Defines an operator and its array form. <new> has already declared them visible.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define CAIRN_NEW(form, parameters, ...)                            \
  void* operator new parameters {                                   \
    using namespace cairn::guest;                                   \
    return hook_new(form, CAIRN_ANCHOR, __VA_ARGS__);               \
  }                                                                 \
  void* operator new[] parameters {                                 \
    using namespace cairn::guest;                                   \
    return hook_new(kNewArray + (form), CAIRN_ANCHOR, __VA_ARGS__); \
  }
// NOLINTEND(bugprone-macro-parentheses)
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
