#include "analysis/processes.h"

#include <algorithm>
#include <numeric>

#include "analysis/code_place.h"
#include "analysis/totals.h"
#include "base/error.h"

namespace cairn {

std::vector<std::size_t> processes_by_peak(const Profile& profile) {
  std::vector<std::uint64_t> peaks(profile.processes.size());
  std::transform(profile.processes.begin(), profile.processes.end(), peaks.begin(), peak_bytes_of);
  std::vector<std::size_t> order(peaks.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](std::size_t left, std::size_t right) { return peaks[left] > peaks[right]; });
  return order;
}

std::optional<std::size_t> find_process(const Profile& profile, std::string_view choice) {
  for (const std::size_t index : processes_by_peak(profile)) {
    const Process& process = profile.processes[index];
    if (choice.empty() || choice == fmt::format("#{}", index + 1) ||
        choice == std::to_string(process.pid) || choice == program_name_of(process) ||
        (!process.command.empty() && choice == process.command.front())) {
      return index;
    }
  }
  return std::nullopt;
}

std::size_t choose_process(const Profile& profile, std::string_view choice) {
  if (const std::optional<std::size_t> index = find_process(profile, choice)) return *index;
  throw Error(
      "--process={} matches no process: give a pid, a program's name, or #1 to #{} "
      "(cairn summary --json lists them all)",
      choice, profile.processes.size());
}

std::string_view program_name_of(const Process& process) {
  return process.command.empty() ? "" : file_name_of(process.command.front());
}

}  // namespace cairn
