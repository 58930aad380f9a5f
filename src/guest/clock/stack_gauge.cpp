#include "guest/clock/stack_gauge.h"

#include <sys/mman.h>

#include <algorithm>

#include "guest/base/system.h"
#include "guest/clock/kept_vectors.h"

namespace cairn::guest::clock {
namespace {

constinit std::uint64_t bytes_of_all_threads = 0;

void set_depth(Thread& thread, std::uint64_t bytes) {
  const std::uint64_t growth = bytes - std::exchange(thread.depth_bytes, bytes);
  const std::uint64_t total = std::atomic_ref(bytes_of_all_threads).fetch_add(growth) + growth;
  const KeptVectors kept;
  recorder_link->on_stack_move(total);
}

// Measuring the stack is slow, so it is done less often as a thread gets older or deeper.
std::uint64_t step_for(const Thread& thread) {
  return std::max(std::clamp<std::uint64_t>(thread.counted() / 4096, 32, 4096),
                  thread.depth_bytes / 64);
}

// The program may have raised its limit. Reading makes the kernel grow the stack, and it keeps a
// gap below that, at which msync fails.
bool has_main_stack_grown_to(std::uintptr_t pointer) {
  const std::uintptr_t page = pointer - pointer % whole_pages(1);
  const std::uintptr_t top = recorder_link->main_stack_top;
  return page < top && is_readable(page) && sys(SYS_msync, page, top - page, MS_ASYNC) == 0;
}

}  // namespace

void watch_stack(Thread& thread, std::uintptr_t top, std::uint64_t bytes) {
  constexpr std::uint64_t kUsualBytes = 8 << 20;
  if (recorder_link->on_stack_move == nullptr) return;
  bytes = std::min(bytes == 0 ? kUsualBytes : bytes, top);
  thread.stack = {top - bytes, bytes + 1};
  thread.stack_low = thread.stack_high = top;
}

void measure_stack(Thread& thread) {
  const std::uintptr_t pointer = thread.registers[REG_RSP];
  const std::uintptr_t top = thread.stack.begin + thread.stack.bytes - 1;
  if (top == recorder_link->main_stack_top && pointer < thread.stack.begin &&
      has_main_stack_grown_to(pointer)) {
    thread.stack = {pointer, top - pointer + 1};
  }
  if (!thread.stack.contains(pointer)) {
    // A coroutine's stack, or a signal's, is a part of the heap or of some mapping.
    thread.stack_low = pointer > top ? top + 1 : 0;
    thread.stack_high = pointer > top ? UINTPTR_MAX : thread.stack.begin - 1;
    return;
  }
  set_depth(thread, top - pointer);
  thread.deepest_bytes = std::max(thread.deepest_bytes, thread.depth_bytes);
  const std::uint64_t step = step_for(thread);
  // Use a smaller step near the deepest point so far, so that a new maximum is noticed sooner.
  const std::uint64_t record = thread.deepest_bytes + thread.deepest_bytes / 256;
  thread.stack_low = top - std::min(thread.depth_bytes + step, record);
  thread.stack_high = pointer + step;
}

void release_stack(Thread& thread) {
  if (thread.depth_bytes != 0) set_depth(thread, 0);
}

void forget_other_stacks(Thread& survivor) { bytes_of_all_threads = survivor.depth_bytes; }

}  // namespace cairn::guest::clock
