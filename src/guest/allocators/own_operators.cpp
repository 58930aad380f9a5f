#include "guest/allocators/own_operators.h"

#include "guest/allocators/operator_new.h"
#include "guest/allocators/sanitizers.h"
#include "guest/allocators/unseen.h"
#include "guest/base/loaded_object.h"

namespace cairn::guest {
namespace {

struct InnerBlock {
  AddressRange range;
  Pool pool = {};
};

// Besides the block, an operator may allocate a record of it, before or after.
constinit thread_local std::array<InnerBlock, 2> first_and_last_inner{};
// One form of operator delete tends to call another.
constinit thread_local void* last_deleted = nullptr;

template <class Word>
void share_if_changed(Word& word, Word value) {
  if (ledger::load(word) != value) ledger::publish(word, value);
}

// The block from malloc that holds nothing but this one; or null.
const InnerBlock* wrapped_block(void* block, std::size_t size) {
  for (const InnerBlock& inner : first_and_last_inner) {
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
  if (pool == Pool::shadow) last_inner_heap_block = {address_of(block), size};
  if (activity != Activity::in_new) return;
  if (block == nullptr) return Doing::set(Activity::new_failed);
  first_and_last_inner[first_and_last_inner[0].range.begin == 0 ? 0 : 1] = {
      {address_of(block), size}, pool};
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
  HeapState& state = *hook.state;
  if (has_retried && find_wrapping(state, block, has_block)) return block;

  if (const InnerBlock* wrapped = has_retried ? nullptr : wrapped_block(block, size)) {
    // Under malloc's address, it is seen to go even where operator delete has been inlined.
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
  const bool is_again = std::exchange(last_deleted, block) == block;
  const Pool pool = hook.is_also_delete ? state.operators : hook.pool;
  const bool may_be_carved = ledger::load(state.has_carved) && pool != Pool::shadow;
  if ((may_be_carved && record_free_in(pool, block)) ||
      find_wrapping(state, block, record_free_in)) {
    return true;
  }
  // It was carved by a copy of operator new that the compiler inlined.
  if (may_be_carved && !is_again && !hook.is_folded && !hook.is_also_delete) {
    note_unseen(Unseen::cloned_or_inlined);
  }
  return false;
}

}  // namespace cairn::guest
