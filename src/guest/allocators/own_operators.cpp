#include "guest/allocators/own_operators.h"

#include "guest/allocators/operator_new.h"
#include "guest/allocators/sanitizers.h"
#include "guest/base/loaded_object.h"
#include "guest/recorder/ledger_file.h"
#include "guest/recorder/shadow.h"

namespace cairn::guest {
namespace {

// Besides the block, an operator may allocate a record of it, before or after.
constinit thread_local std::array<AddressRange, 2> first_and_last_inner{};
// One form of operator delete tends to call another.
constinit thread_local void* last_deleted = nullptr;

constinit std::size_t header_bytes = 0;
constinit bool has_carved = false;

template <class Word>
void share_if_changed(Word& word, Word value) {
  if (ledger::load(word) != value) ledger::publish(word, value);
}

// The block from malloc that holds nothing but this one; or null.
void* wrapped_block(void* block, std::size_t size) {
  constexpr std::size_t kMostWrapping = 256;
  for (const AddressRange inner : first_and_last_inner) {
    const std::size_t offset = address_of(block) - inner.begin;
    if (offset <= inner.bytes && inner.bytes - offset - size <= kMostWrapping) {
      return reinterpret_cast<void*>(inner.begin);
    }
  }
  return nullptr;
}

}  // namespace

void note_inner_allocation(void* block, std::size_t size) {
  if (activity != Activity::in_new) return;
  if (block == nullptr) return Doing::set(Activity::new_failed);
  first_and_last_inner[first_and_last_inner[0].begin == 0 ? 0 : 1] = {address_of(block), size};
}

void* observe_own_new(const Hook& hook, const CallArguments& with, Anchor anchor) {
  keep_frame_pointer();
  const std::size_t size = with[0];
  void* block = nullptr;
  bool has_retried = false;
  first_and_last_inner = {};
  {
    const Doing doing(Activity::in_new);
    block = cairn_call_new(size, with[1], with[2], hook.original);
    has_retried = activity == Activity::new_failed;
  }
  if (block == nullptr) return block;
  // A retry cannot be told from what the new_handler allocates, so it has been recorded.
  if (has_retried && (shadow.find(address_of(block)).site != 0 ||
                      shadow.find(address_of(block) - ledger::load(header_bytes)).site != 0)) {
    return block;
  }

  if (void* wrapped = has_retried ? nullptr : wrapped_block(block, size)) {
    // Under malloc's address, it is seen to go even where operator delete has been inlined.
    if (wrapped != block) share_if_changed(header_bytes, address_of(block) - address_of(wrapped));
    record_heap_block(wrapped, size, anchor);
  } else {
    share_if_changed(has_carved, true);
    withdraw_chunk_around(hook.pool, block);
    record_allocation_in(hook.pool, block, size, anchor);
  }
  return block;
}

void observe_own_delete(const Hook& hook, void* block) {
  const bool is_again = std::exchange(last_deleted, block) == block;
  const bool may_be_carved = ledger::load(has_carved) && hook.pool != Pool::shadow;
  const std::size_t header = ledger::load(header_bytes);
  if ((may_be_carved && record_free_in(hook.pool, block)) || record_free_in(Pool::shadow, block) ||
      (header != 0 && record_free_in(Pool::shadow, static_cast<char*>(block) - header))) {
    return;
  }
  // It was carved by a copy of operator new that the compiler inlined.
  if (may_be_carved && !is_again) own_ledger.header().gaps.unseen_allocator = 1;
}

}  // namespace cairn::guest
