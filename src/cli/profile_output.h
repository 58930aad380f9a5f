#pragma once

#include <functional>
#include <string>

#include "record/launch/run_outputs.h"
#include "record/session/profile_builder.h"

// How `cairn run` and `cairn attach` end: with a file, and a summary on stderr.
namespace cairn::cli {

// What has been recorded by now, the processes that are still running included.
Profile profile_so_far(ProfileBuilder builder, Collector& collector, Symbolizer& symbolizer,
                       const std::vector<std::string>& command);

struct WriteResult {
  std::string file;     // Empty if the profile was not written.
  std::string failure;  // What went wrong, if anything.
};

// If the output cannot be written, saves the profile in the recording's folder. Unlike the ledgers,
// it has the names from files that are gone, and the processes whose ledgers were not kept.
WriteResult try_to_write(const Profile& profile, RunOutputs& outputs, const std::string& name,
                         const std::filesystem::path& fallback);

WriteResult write_and_summarize(const std::function<Profile()>& make_profile, RunOutputs& outputs,
                                const std::string& name, const std::filesystem::path& fallback,
                                bool open);

}  // namespace cairn::cli
