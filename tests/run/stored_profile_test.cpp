#include "run/recording_test.h"

namespace cairn::test {
namespace {

// A profile that a release stored must open, whole, in every later one. Never record it again.
TEST(StoredProfile, OfVersion1OpensWhole) {
  const Profile profile = load_profile(source_dir() / "tests/fixtures/version-1.cairn");
  EXPECT_TRUE(profile.complete);
  ASSERT_EQ(profile.processes.size(), 2U);

  const Process& parent = profile.processes[0];
  EXPECT_EQ(parent.command, std::vector<std::string>{"./sample"});
  EXPECT_EQ(parent.ending, (Ending{Ending::Kind::exited, 3}));
  EXPECT_EQ(figures_of(profile).at_peak, (Amount{144'096, 3}));
  EXPECT_EQ(figures_of(profile, "cells").at_end, (Amount{40'000, 1}));
  EXPECT_EQ(figures_of(profile, "scratch").allocated, (Amount{300'000, 3}));
  EXPECT_EQ(figures_of(profile, "scratch").short_lived, 3U);
  EXPECT_EQ(parent.timeline.at(parent.peak.value()).extra_bytes, 48U);
  EXPECT_EQ(parent.timeline.back().time, (Moment{111'602, 644'096}));
  EXPECT_THAT(parent.marks, testing::ElementsAre(Mark{{3516, 44'096}, "loaded"}));
  EXPECT_THAT(parent.memory,
              testing::Contains(MemorySample{13'451, 49'152, 40'960, 1'478'656, 16'384}));
  EXPECT_TRUE(parent.sites[SiteId{0}].kept_by_runtime);

  const Frame& inlined = profile.frames[profile.stacks[parent.sites[SiteId{1}].stack].frame];
  ASSERT_EQ(inlined.locations.size(), 2U);
  EXPECT_EQ(profile.strings[inlined.locations[1].function], "table");
  EXPECT_EQ(profile.strings[inlined.locations[1].file], "/srv/sample/version-1.c");
  EXPECT_EQ(inlined.locations[1].line, 11U);
  EXPECT_EQ(profile.modules[inlined.module].names, NameSource::debug_info);

  const Process& child = profile.processes[1];
  EXPECT_EQ(child.parent_pid, parent.pid);
  EXPECT_EQ(child.ending, (Ending{Ending::Kind::killed, SIGABRT}));
  EXPECT_EQ(figures_of(profile, "worker", 1).at_end, (Amount{3000, 1}));
}

}  // namespace
}  // namespace cairn::test
