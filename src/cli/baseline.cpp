#include "cli/baseline.h"

#include "analysis/judged_processes.h"
#include "analysis/processes.h"
#include "base/error.h"
#include "base/plain_text.h"
#include "cli/recordings.h"
#include "formats/digest/digest.h"
#include "view/export/digest_writer.h"

namespace cairn::cli {

void add_sigterm_option(CLI::App& command, InputOptions& options) {
  command.add_flag("--allow-sigterm", options.allow_sigterm,
                   "Count death by SIGTERM as an exit, for a server that is stopped that way");
}

std::vector<std::size_t> judged_processes_of(const Input& input, const InputOptions& options) {
  if (const std::optional<std::string> link = newer_recording_beside(options.file)) {
    throw Error(
        "it is from an earlier run: the latest was cut short or is still running, and has left "
        "{0}. Record again; to judge the earlier run all the same, remove {0}",
        printable(*link));
  }
  const auto chosen = options.process.empty() ? std::nullopt : std::optional(input.process);
  return processes_to_judge(input.profile, chosen);
}

bool has_every_process(const Input& input, const InputOptions& options) {
  const Profile& profile = input.profile;
  if (!options.process.empty()) return false;
  return profile.digest ? profile.digest->has_every_process
                        : is_recorded(profile.processes.front());
}

std::string baseline_digest(const Input& input, const InputOptions& options) {
  const Profile& profile = input.profile;
  try {
    const std::vector<std::size_t> processes = judged_processes_of(input, options);
    require_own_allocations(profile.processes[processes.front()]);
    return write_digest(
        profile, processes,
        {profile.digest ? profile.digest->filters : filter_arguments(options.filters),
         has_every_process(input, options)});
  } catch (const Error& error) {
    throw Error("{} cannot be a baseline: {}", printable(options.file), error.what());
  }
}

}  // namespace cairn::cli
