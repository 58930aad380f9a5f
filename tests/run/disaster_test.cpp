#include <array>
#include <cstring>
#include <random>

#include "run/recording_test.h"

namespace cairn::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Disaster : public RecordingTest {
 protected:
  // Loading a profile checks that its sites add up to its totals.
  void expect_exact_after_kills(int threads, int kills, unsigned least_microseconds = 1) const {
    build("killed_at_random.c");
    std::mt19937 random(threads);
    for (int kill = 0; kill < kills; ++kill) {
      const std::string command = fmt::format("cairn run -o out.cairn ./prog {} {}", threads,
                                              least_microseconds + random() % 8000);
      ASSERT_EQ(run(command).status, 128 + SIGKILL);
      const Profile profile = load();
      ASSERT_TRUE(profile.complete) << profile.warnings.at(0);
      ASSERT_EQ(profile.processes[0].ending, (Ending{Ending::Kind::killed, SIGKILL}));

      std::array<std::uint64_t, 32> counts{};
      std::memcpy(counts.data(), read("counts").data(), sizeof counts);
      const auto sum = [&](int at) {
        return counts[at] + counts[at + 8] + counts[at + 16] + counts[at + 24];
      };
      const Figures work = figures_of(profile, "work");
      ASSERT_THAT(work.allocated.blocks, testing::AllOf(testing::Ge(sum(1)), testing::Le(sum(0))));
      ASSERT_THAT(work.allocated.blocks - work.at_end.blocks,
                  testing::AllOf(testing::Ge(sum(3)), testing::Le(sum(2))));
      for (const Amount& amount : {work.allocated, work.at_peak, work.at_end}) {
        ASSERT_EQ(amount.bytes, amount.blocks * 48);
      }
      ASSERT_GE(work.at_peak.blocks + 8, work.at_end.blocks);
      ASSERT_LE(work.at_peak.blocks, 300U * threads);
    }
  }
};

TEST_F(Disaster, ARandomKillLeavesOneThreadsCountsExact) { expect_exact_after_kills(1, 100); }

TEST_F(Disaster, ARandomKillLeavesFourThreadsCountsExact) { expect_exact_after_kills(4, 500); }

// Only a long run has batches that are applied out of order.
TEST_F(Disaster, ARandomKillLeavesALongRunsCountsExact) {
  expect_exact_after_kills(4, 150, 90'000);
}

TEST_F(Disaster, NoLimitOnAddressSpaceCrashesTheProgram) {
  build("scenes.c");
  int stopped = 0;
  for (int megabytes = 8; megabytes <= 160; megabytes += 19) {
    EXPECT_EQ(must(fmt::format(
                  "cairn run -o out.cairn sh -c 'ulimit -v {}; exec ./prog fills_address_space'",
                  megabytes * 1024)),
              "survived\n");
    const Profile profile = load();
    if (profile.complete) continue;
    ++stopped;
    EXPECT_THAT(profile.warnings, Contains(HasSubstr("ulimit -v")));
  }
  EXPECT_GT(stopped, 0);
}

TEST_F(Disaster, ALimitOnFileSizeStopsOnlyTheRecording) {
  build("scenes.c");
  for (const int kilobytes : {1, 2000}) {
    const Profile profile =
        record(fmt::format("bash -c 'ulimit -f {}; exec ./prog tree'", kilobytes));
    EXPECT_FALSE(profile.complete);
    EXPECT_THAT(profile.warnings, Contains(HasSubstr("no space")));
  }
}

TEST_F(Disaster, AFullDiskStopsOnlyTheRecording) {
  build("scenes.c");
  if (run("mkdir small; unshare -rm mount -t tmpfs none small").status != 0) {
    GTEST_SKIP() << "cannot mount a small file system";
  }
  for (const int kilobytes : {200, 220, 260, 1000, 5000}) {
    must(
        fmt::format("unshare -rm sh -c 'mount -t tmpfs -o size={}k none small && "
                    "TMPDIR=small cairn run -o out.cairn ./prog tree'",
                    kilobytes));
    EXPECT_FALSE(load().complete);
    EXPECT_THAT(load().warnings, Contains(HasSubstr("no space")));
  }
}

TEST_F(Disaster, ALedgerThatWasWrittenOverStillGivesAProfileThatOpens) {
  build("scribbler.c");
  int noticed = 0;
  for (int seed = 1; seed <= 150; ++seed) {
    SCOPED_TRACE(seed);
    noticed += record(fmt::format("./prog {}", seed)).complete ? 0 : 1;
  }
  EXPECT_GT(noticed, 30);
}

}  // namespace
}  // namespace cairn::test
