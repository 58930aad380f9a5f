#include "record/session/code_times.h"

#include <algorithm>
#include <chrono>

#include "base/file_time.h"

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
    module.written_unix_microseconds = written_unix_microseconds(module.path);
  }
}

}  // namespace cairn
