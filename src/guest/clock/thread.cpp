#include "guest/clock/thread.h"

#include <asm/prctl.h>

#include <cstring>
#include <numeric>

#include "guest/base/own_memory.h"

namespace cairn::guest::clock {
namespace {

static_assert(offsetof(Thread, stripes) == CLOCK_STRIPES &&
              offsetof(Thread, reported) == CLOCK_REPORTED &&
              offsetof(Thread, saved_rcx) == CLOCK_SAVED_RCX &&
              offsetof(Thread, saved_scratch) == CLOCK_SAVED_SCRATCH &&
              offsetof(Thread, target) == CLOCK_TARGET &&
              offsetof(Thread, stack_low) == CLOCK_STACK_LOW &&
              offsetof(Thread, stack_high) == CLOCK_STACK_HIGH &&
              offsetof(Thread, exit) == CLOCK_EXIT && offsetof(Thread, self) == CLOCK_SELF &&
              offsetof(Thread, next) == CLOCK_NEXT &&
              offsetof(Thread, own_stack) == CLOCK_OWN_STACK &&
              offsetof(Thread, holds_signals) == CLOCK_HOLDS_SIGNALS &&
              offsetof(Thread, mask) == CLOCK_MASK &&
              offsetof(Thread, is_on_signal_stack) == CLOCK_IS_ON_SIGNAL_STACK &&
              offsetof(Thread, mask_at_exit) == CLOCK_MASK_AT_EXIT &&
              offsetof(Thread, registers) == CLOCK_REGISTERS);

}  // namespace

std::uint64_t Thread::counted() const {
  return std::accumulate(stripes.begin(), stripes.end(), std::uint64_t{0});
}

Thread* take_thread() {
  Thread* thread = newest_thread;
  while (thread != nullptr && ledger::load(thread->is_taken) != 0) thread = thread->older;
  if (thread == nullptr) {
    char* const memory = map_private<char>(Thread::kOwnStackBytes + sizeof(Thread));
    if (memory == nullptr) return nullptr;
    thread = reinterpret_cast<Thread*>(memory + Thread::kOwnStackBytes);
    thread->older = newest_thread;
    newest_thread = thread;
  }
  std::memset(static_cast<void*>(thread), 0, offsetof(Thread, is_taken));
  thread->is_taken = 1;
  thread->self = thread;
  thread->own_stack = address_of(thread);
  thread->stack_high = UINTPTR_MAX;
  thread->actions = &thread->own_actions;
  return thread;
}

void adopt(Thread& thread) { sys(SYS_arch_prctl, ARCH_SET_GS, &thread); }

}  // namespace cairn::guest::clock
