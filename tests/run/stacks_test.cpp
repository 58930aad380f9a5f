#include "profile/unknown_callers.h"
#include "run/recording_test.h"

namespace cairn::test {
namespace {

using Stacks = RecordingTest;

std::size_t deepest_stack(const Profile& profile) {
  std::size_t deepest = 0;
  for (const Site& site : profile.processes[0].sites) {
    std::size_t depth = 0;
    for (StackId at = site.stack; at != StackId::empty; at = profile.stacks[at].caller) ++depth;
    deepest = std::max(deepest, depth);
  }
  return deepest;
}

class StacksFrom : public RecordingTest, public testing::WithParamInterface<const char*> {};

TEST_P(StacksFrom, EqualThoseOfLibunwindUnderAwkwardFrames) {
  build("frames.cpp", "", std::string(GetParam()) + " -std=c++20");
  const Profile profile = record("--check-stacks ./prog");
  ASSERT_THAT(profile.warnings,
              testing::ElementsAre(testing::ContainsRegex(": 0 of [0-9]{5} stacks differ")));
  EXPECT_EQ(figures_of(profile, "first_body").allocated.blocks +
                figures_of(profile, "second_body").allocated.blocks +
                figures_of(profile, "main").allocated.blocks + 1,  // libstdc++'s pool.
            figures_of(profile).allocated.blocks);
}

INSTANTIATE_TEST_SUITE_P(Compilers, StacksFrom,
                         testing::Values("g++", "g++ -fno-omit-frame-pointer -no-pie", "clang++"));

TEST_F(Stacks, SurviveWrongUnwindInformation) {
  build("frames.cpp", "-fno-omit-frame-pointer");
  EXPECT_GE(figures_of(record("./prog realigned"), "on_tick").allocated.blocks, 500U);
}

TEST_F(Stacks, AreWholeWithoutEhFrameIfTheFileTellsHow) {
  for (const char* compiler : {"gcc", "clang"}) {
    for (const char* flags : {"-g", "-g -no-pie -gdwarf-4", "-g0 -fno-omit-frame-pointer"}) {
      build("nested.c", fmt::format("-fno-asynchronous-unwind-tables {}", flags), compiler);
      const Profile profile = record();
      EXPECT_EQ(figures_of(profile, "main").allocated.blocks, 2U) << compiler << flags;
      EXPECT_EQ(figures_of(profile, "middle").allocated.blocks, 1U) << compiler << flags;
      EXPECT_THAT(profile.warnings, testing::IsEmpty());
    }
  }
}

TEST_F(Stacks, EndWithAWarningWhereNothingTellsHow) {
  build("nested.c", "-fno-asynchronous-unwind-tables -g0");
  const Profile profile = record();
  EXPECT_EQ(deepest_stack(profile), 2U);
  EXPECT_EQ(figures_of(profile, kUnknownCallers).allocated, figures_of(profile).allocated);
  EXPECT_THAT(profile.warnings, testing::ElementsAre(testing::HasSubstr("no unwind tables")));
}

TEST_F(Stacks, AreCutAtTheDepthAskedFor) {
  build("scenes.c");
  const Profile profile = record("--depth=3 ./prog tree");
  EXPECT_EQ(deepest_stack(profile), 3U);
  EXPECT_EQ(figures_of(profile, "grow").allocated.blocks, (1U << 17) - 1);
}

TEST_F(Stacks, AreEachKeptUpToTheCap) {
  build("scenes.c");
  const Profile profile = record("./prog tree");
  EXPECT_EQ(profile.processes[0].sites.size(), (1U << 17) - 1);
  EXPECT_THAT(profile.warnings, testing::IsEmpty());
}

TEST_F(Stacks, AreShortenedPastTheCapWithExactTotals) {
  build("scenes.c");
  const Profile profile = record("--max-stacks=1000 ./prog tree");
  constexpr std::uint64_t kNodes = (1U << 17) - 1;
  EXPECT_EQ(figures_of(profile, "grow").at_peak, (Amount{16 * kNodes, kNodes}));
  EXPECT_LT(profile.processes[0].sites.size(), 2000U);
  EXPECT_THAT(profile.warnings, testing::ElementsAre(testing::HasSubstr("--max-stacks")));
  EXPECT_TRUE(profile.complete);
}

}  // namespace
}  // namespace cairn::test
