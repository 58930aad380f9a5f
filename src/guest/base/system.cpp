#include "guest/base/system.h"

#include <linux/membarrier.h>
#include <sys/auxv.h>

#include <algorithm>

#include "guest/base/loaded_object.h"

namespace cairn::guest {
namespace {

// The vDSO reads the coarse clock without a system call or the cycle counter, on any machine.
void read_coarse_clock(timespec& time) {
  const link_map* const vdso = LoadedObject::containing(getauxval(AT_SYSINFO_EHDR));
  const std::uintptr_t function =
      vdso == nullptr ? 0 : LoadedObject(*vdso).address(cpu::kVdsoClockGettime);
  if (function != 0) {
    reinterpret_cast<int (*)(clockid_t, timespec*)>(function)(CLOCK_MONOTONIC_COARSE, &time);
  }
}

}  // namespace

// Not libc's clock_gettime, which a program may replace with one that lies or allocates.
std::uint64_t monotonic_nanoseconds() {
  static constinit std::atomic<std::uint64_t> latest = 0;
  timespec time{};
  const bool is_precise = sys(SYS_clock_gettime, CLOCK_MONOTONIC, &time) == 0;
  if (!is_precise) read_coarse_clock(time);
  const std::uint64_t now = static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 +
                            static_cast<std::uint64_t>(time.tv_nsec);
  if (is_precise) latest.store(now, std::memory_order_relaxed);
  return std::max(now, latest.load(std::memory_order_relaxed));
}

void barrier_on_all_threads() {
  if (sys(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) == 0 &&
      sys(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0) {
    return;
  }
  // Without membarrier, wait far longer than any store stays in a core's buffer.
  while (sleep_for_milliseconds(1) == -EINTR) {
  }
}

}  // namespace cairn::guest
