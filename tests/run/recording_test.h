#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <ostream>
#include <string>
#include <string_view>

#include "formats/load.h"
#include "profile/breakdown.h"
#include "support/scratch.h"

namespace cairn {

inline std::ostream& operator<<(std::ostream& out, const Amount& amount) {
  return out << amount.bytes << " bytes in " << amount.blocks << " blocks";
}

namespace test {

// The figures of all the sites that have one function on their stack.
struct Figures {
  Amount allocated;
  Amount at_peak;
  Amount at_end;
  std::uint64_t short_lived = 0;
};

inline bool passes_through(const Profile& profile, StackId stack, std::string_view function) {
  for (; stack != StackId::empty; stack = profile.stacks[stack].caller) {
    for (const Location& location : profile.frames[profile.stacks[stack].frame].locations) {
      const std::string_view name = profile.strings[location.function];
      if (name == function || name.substr(0, name.find('(')) == function) return true;
    }
  }
  return false;
}

// With no function, those of the whole process.
inline Figures figures_of(const Profile& profile, std::string_view function = "",
                          std::size_t process_index = 0) {
  const Process& process = profile.processes.at(process_index);
  const Breakdown at_peak = breakdown_at(process, process.peak.value());
  const Breakdown at_end = breakdown_at(process, process.timeline.size() - 1);
  Figures figures;
  for (const SiteId id : process.sites.ids()) {
    const Site& site = process.sites[id];
    if (!function.empty() && !passes_through(profile, site.stack, function)) continue;
    figures.allocated += site.allocated;
    figures.at_peak += at_peak[id];
    figures.at_end += at_end[id];
    figures.short_lived += site.short_lived_blocks;
  }
  return figures;
}

// Builds the programs of this folder, and records them.
class RecordingTest : public ::testing::Test, protected Scratch {
 protected:
  // Leaves ./prog.
  void build(const std::string& source, const std::string& flags = "",
             const std::string& compiler = "") const {
    const std::string usual = source.ends_with(".c") ? "gcc" : "g++ -std=c++20";
    must(fmt::format(R"({} -g -O1 -fno-builtin -pthread -o prog "$SRC/tests/run/programs/{}" {})",
                     compiler.empty() ? usual : compiler, source, flags));
  }

  Profile load(const std::string& name = "out.cairn") const { return load_profile(path() / name); }

  // `arguments` follow `cairn run`, and the program must exit with 0.
  Profile record(const std::string& arguments = "./prog") const {
    must("cairn run -o out.cairn " + arguments);
    return load();
  }
};

}  // namespace test
}  // namespace cairn
