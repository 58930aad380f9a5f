#pragma once

#include <gmock/gmock.h>

#include <string>

#include "formats/load.h"
#include "support/scratch.h"

namespace cairn::test {

// Runs ./scenes, which is built from the programs of this folder.
class ClockTest : public ::testing::Test, protected Scratch {
 protected:
  ClockTest() { create_symlink(binary_dir() / "tests/clock/scenes", path() / "scenes"); }

  Profile load(const std::string& name = "out") const { return load_profile(path() / name); }

  // The program must exit with 0.
  Profile run_profile(const std::string& arguments) const {
    must("cairn run -o out " + arguments);
    return load();
  }
  Profile massif_profile(const std::string& arguments,
                         const std::string& profiler = "cairn massif") const {
    must(profiler + " -q --massif-out-file=out " + arguments);
    return load();
  }
};

inline const Snapshot& peak_of(const Profile& profile) {
  const Process& process = profile.processes.at(0);
  return process.timeline.at(process.peak.value());
}

inline const Snapshot& end_of(const Profile& profile) {
  return profile.processes.at(0).timeline.back();
}

}  // namespace cairn::test
