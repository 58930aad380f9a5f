#include "record/session/code_times.h"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>

namespace cairn {

void note_code_times(Profile& profile) {
  using std::chrono::microseconds;
  std::uint64_t elapsed = 0;
  for (const Process& process : profile.processes) {
    if (process.timeline.empty()) continue;
    elapsed =
        std::max(elapsed, process.start_microseconds + process.timeline.back().time.microseconds);
  }
  const auto now = duration_cast<microseconds>(std::chrono::system_clock::now().time_since_epoch());
  profile.began_unix_microseconds = static_cast<std::uint64_t>(now.count()) - elapsed;
  for (Module& module : profile.modules) {
    if (struct stat status{}; ::stat(module.path.c_str(), &status) == 0) {
      module.written_unix_microseconds = static_cast<std::uint64_t>(
          status.st_mtim.tv_sec * 1'000'000 + status.st_mtim.tv_nsec / 1000);
    }
  }
}

}  // namespace cairn
