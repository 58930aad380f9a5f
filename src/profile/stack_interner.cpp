#include "profile/stack_interner.h"

namespace cairn {
namespace {

std::uint64_t key_of(const Stack& stack) {
  return index_of(stack.caller) << 32 | index_of(stack.frame);
}

}  // namespace

StackInterner::StackInterner(Table<StackId, Stack>& stacks) : stacks_(stacks) {
  ids_.reserve(stacks.size());
  for (const StackId id : stacks.ids()) {
    if (id != StackId::empty) ids_.emplace(key_of(stacks[id]), id);
  }
}

StackId StackInterner::intern(StackId caller, FrameId frame) {
  const Stack stack{caller, frame};
  const auto [entry, is_new] =
      ids_.try_emplace(key_of(stack), static_cast<StackId>(stacks_.size()));
  if (is_new) stacks_.add(stack);
  return entry->second;
}

StackId StackInterner::intern(std::span<const FrameId> innermost_first) {
  StackId stack = StackId::empty;
  for (auto frame = innermost_first.rbegin(); frame != innermost_first.rend(); ++frame) {
    stack = intern(stack, *frame);
  }
  return stack;
}

}  // namespace cairn
