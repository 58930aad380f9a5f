#pragma once

#include <functional>
#include <string>
#include <vector>

#include "record/launch/child.h"
#include "record/launch/run_outputs.h"
#include "record/session/collector.h"

namespace cairn {

struct LaunchOptions {
  std::vector<std::string> command;
  ledger::Settings settings;
  std::vector<std::string> skipped_programs;
};

// Adds what depends on this machine. Call it before any file is opened.
ledger::Settings for_this_machine(ledger::Settings settings);
// Raises the limit on descriptors, since each running process takes one.
void allow_many_descriptors();

// One run of a program under the recorder, from before it starts until its last descendant ends.
class Launch {
 public:
  // Finds the program and forks, but runs nothing yet. Throws StartError, or Error.
  explicit Launch(const LaunchOptions& options);

  std::uint32_t pid() const { return static_cast<std::uint32_t>(child_.pid()); }
  RecordingFolder& folder() { return folder_; }
  RunOutputs& outputs() { return outputs_; }
  const ledger::Settings& settings() const { return folder_.settings(); }

  const std::string& program_path() const { return path_; }

  // Runs the program to its end. Throws StartError.
  //
  // So that the other end sees it when the program closes a pipe, cairn closes its own copies of
  // the caller's descriptors: all but stderr, and those that are open on one of `outputs`.
  Ending run(Collector& collector, const std::vector<std::string>& outputs);

  // Hands the descendants that are still running to a process that holds none of the caller's
  // descriptors, and that calls `on_end` when they have ended. If there can be no such process,
  // it says so and leaves the recording.
  void detach(Collector& collector, const std::function<void()>& on_end);

 private:
  std::string path_;
  ledger::Recordability recordability_;
  RecordingFolder folder_;
  Child child_;
  RunOutputs outputs_{folder_, pid()};
};

}  // namespace cairn
