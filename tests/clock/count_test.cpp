#include <vector>

#include "clock/clock_test.h"

namespace cairn::test {
namespace {

using ClockCount = ClockTest;
using testing::ElementsAre;

// Between the snapshots at which the heap grows by 1001 and by 1002 bytes.
std::uint64_t instructions_between_blocks(const Profile& profile) {
  const std::vector<Snapshot>& timeline = profile.processes.at(0).timeline;
  for (std::size_t index = 2; index < timeline.size(); ++index) {
    if (timeline[index].heap_bytes == timeline[index - 1].heap_bytes + 1002 &&
        timeline[index].heap_bytes == timeline[index - 2].heap_bytes + 2003) {
      return timeline[index].time.instructions - timeline[index - 1].time.instructions;
    }
  }
  return 0;
}

std::vector<std::pair<std::uint64_t, std::uint64_t>> curve_of(const Profile& profile) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> curve;
  for (const Snapshot& snapshot : profile.processes.at(0).timeline) {
    curve.emplace_back(snapshot.time.instructions, snapshot.total_bytes());
  }
  return curve;
}

TEST_F(ClockCount, ALoopInAssemblyGivesItsExactCount) {
  constexpr std::uint64_t kExpected = 2 + 27 * 100'000 + 3;
  EXPECT_EQ(instructions_between_blocks(massif_profile("--time-unit=i ./scenes counted_loop")),
            kExpected);
  EXPECT_EQ(instructions_between_blocks(run_profile("--time-unit=i ./scenes counted_loop")),
            kExpected);
}

TEST_F(ClockCount, ThreadsAddUp) {
  const auto total = [&](const std::string& scene) {
    return static_cast<double>(
        end_of(run_profile("--time-unit=i ./scenes " + scene)).time.instructions);
  };
  EXPECT_NEAR(total("loops_in_threads") / total("loops_in_turn"), 1, 0.001);
}

TEST_F(ClockCount, RunsRepeatPointByPoint) {
  for (const std::string options : {"--time-unit=i", "--time-unit=i --stacks"}) {
    const auto first = curve_of(run_profile(options + " ./scenes ordinary_work"));
    EXPECT_GT(first.size(), 50);
    EXPECT_EQ(curve_of(run_profile(options + " ./scenes ordinary_work")), first);
  }
  const auto file = [&] {
    return must("cairn massif --time-unit=i --massif-out-file=out ./scenes ordinary_work; cat out");
  };
  EXPECT_EQ(file(), file());
}

TEST_F(ClockCount, TheTotalIsCloseToMassifs) {
  if (!has_program("valgrind")) GTEST_SKIP() << "valgrind is not installed";
  const auto total = [&](const std::string& profiler) {
    return static_cast<double>(
        end_of(massif_profile("--time-unit=i ./scenes ordinary_work", profiler)).time.instructions);
  };
  EXPECT_NEAR(total("cairn massif") / total("valgrind --tool=massif"), 1, 0.1);
}

TEST_F(ClockCount, TheTimelineKeepsItsOtherAxes) {
  const Profile profile = run_profile("--time-unit=i ./scenes ordinary_work");
  EXPECT_THAT(profile.time_units,
              ElementsAre(TimeUnit::instructions, TimeUnit::milliseconds, TimeUnit::bytes));
  EXPECT_GT(end_of(profile).time.microseconds, 0);
  EXPECT_EQ(end_of(profile).time.bytes, end_of(run_profile("./scenes ordinary_work")).time.bytes);
}

TEST_F(ClockCount, EachProgramOfATreeCountsFromItsOwnStart) {
  const Profile profile = run_profile(
      "--time-unit=i sh -c './scenes counted_loop; (exec ./scenes counted_loop); true'");
  std::vector<std::uint64_t> totals;
  for (const Process& process : profile.processes) {
    if (process.command.at(0) == "./scenes") {
      totals.push_back(process.timeline.back().time.instructions);
    }
  }
  ASSERT_EQ(totals.size(), 2);
  EXPECT_GT(totals[0], 2'700'000);
  EXPECT_EQ(totals[0], totals[1]);
}

}  // namespace
}  // namespace cairn::test
