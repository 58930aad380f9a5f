#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <sstream>

#include "formats/load.h"
#include "support/scratch.h"

namespace cairn::test {

// Runs programs that print what each of their functions allocates: see programs/expect.h.
class Expectations : public testing::Test {
 protected:
  Expectations() { scratch.must("cp $SRC/tests/allocators/programs/* ."); }

  // Keeps the profile, and returns the program's output, which cairn must not change.
  std::string record(const std::string& command, const std::string& environment = "") {
    std::string native = scratch.must(fmt::format("{} {}", environment, command));
    EXPECT_EQ(scratch.must(fmt::format("{} cairn run -o a.cairn -- {}", environment, command)),
              native);
    profile = load_profile(scratch / "a.cairn");
    return native;
  }

  void expect_exact(const std::string& build, const std::string& command = "./program",
                    const std::string& environment = "") {
    SCOPED_TRACE(build + "; " + environment + " " + command);
    scratch.must(build);
    expect_totals(record(command, environment));
    EXPECT_THAT(profile.warnings, testing::IsEmpty());
    EXPECT_TRUE(profile.complete);
  }

  void expect_totals(const std::string& printed) const {
    std::map<std::string, std::string> expected;
    std::istringstream lines(printed);
    for (std::string name, rest; lines >> name && std::getline(lines, rest);) expected[name] = rest;
    ASSERT_FALSE(expected.empty());

    const Process& process = profile.processes.front();
    std::map<SiteId, std::uint64_t> live;
    for (const Snapshot& snapshot : process.timeline) {
      for (const Holding& holding : snapshot.changes) live[holding.site] = holding.live.bytes;
    }
    std::map<std::string, std::pair<Amount, std::uint64_t>> sums;
    for (std::size_t index = 0; index < process.sites.size(); ++index) {
      const auto id = static_cast<SiteId>(index);
      // A site belongs to the innermost function that is expected, through libc's and no others.
      std::string through;
      for (StackId stack = process.sites[id].stack; stack != StackId::empty;
           stack = profile.stacks[stack].caller) {
        const Frame& frame = profile.frames[profile.stacks[stack].frame];
        const std::string name = function_of(frame);
        if (expected.contains(name)) {
          sums[name + through].first += process.sites[id].allocated;
          sums[name + through].second += live[id];
          break;
        }
        if (!profile.modules[frame.module].path.ends_with("/libc.so.6")) through += " via " + name;
      }
    }
    std::map<std::string, std::string> found;
    for (const auto& [name, figures] : expected) found[name] = " 0 0 0";
    for (const auto& [name, sum] : sums) {
      found[name] = fmt::format(" {} {} {}", sum.first.bytes, sum.first.blocks, sum.second);
    }
    EXPECT_EQ(found, expected);
  }

  std::string function_of(const Frame& frame) const {
    if (frame.locations.empty()) return "?";
    const std::string_view name = profile.strings[frame.locations.back().function];
    return std::string(name.substr(0, name.find_first_of("(.")));
  }

  Scratch scratch;
  Profile profile;
};

}  // namespace cairn::test
