#include "guest/base/system.h"

namespace cairn::guest {

// Not libc's clock_gettime, which a program may replace with one that lies or allocates.
std::uint64_t monotonic_nanoseconds() {
  timespec time{};
  sys(SYS_clock_gettime, CLOCK_MONOTONIC, &time);
  return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 +
         static_cast<std::uint64_t>(time.tv_nsec);
}

}  // namespace cairn::guest
