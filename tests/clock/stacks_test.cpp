#include <fmt/core.h>

#include "clock/clock_test.h"

namespace cairn::test {
namespace {

using StackBytes = ClockTest;
using testing::AllOf;
using testing::Gt;
using testing::Lt;

// The scene prints how deep it went, by the addresses of its own frames.
TEST_F(StackBytes, RecursionThatNeverAllocatesMakesThePeak) {
  for (const std::string scene : {"deep_recursion", "deep_recursion_after_bad_alloc"}) {
    for (const std::string profiler :
         {"cairn run -o out --stacks", "cairn massif --massif-out-file=out --stacks=yes",
          "cairn massif --massif-out-file=out --stacks=yes --heap=no --time-unit=B"}) {
      const double depth = std::stod(must(fmt::format("{} ./scenes {}", profiler, scene)));
      const Profile profile = load();
      EXPECT_NEAR(static_cast<double>(peak_of(profile).stack_bytes) / depth, 1, 0.02)
          << profiler << ' ' << scene;
      EXPECT_LT(end_of(profile).stack_bytes, depth / 10) << profiler << ' ' << scene;
    }
  }
}

TEST_F(StackBytes, FollowAProgramThatRaisesItsLimit) {
  const double depth = std::stod(must(
      "ulimit -Ss 1024; cairn run -o out --stacks ./scenes deep_recursion_past_the_first_limit"));
  EXPECT_NEAR(static_cast<double>(peak_of(load()).stack_bytes) / depth, 1, 0.02);
}

TEST_F(StackBytes, ThePeakIsCloseToMassifs) {
  if (!has_program("valgrind")) GTEST_SKIP() << "valgrind is not installed";
  const auto peak = [&](const std::string& profiler) {
    return static_cast<double>(
        peak_of(massif_profile("--stacks=yes ./scenes deep_recursion", profiler)).stack_bytes);
  };
  EXPECT_NEAR(peak("cairn massif") / peak("valgrind --tool=massif"), 1, 0.05);
}

TEST_F(StackBytes, ThreadsAddUpUntilTheyEnd) {
  const Profile profile = run_profile("--stacks ./scenes deep_threads");
  EXPECT_THAT(peak_of(profile).stack_bytes, AllOf(Gt(2 << 20), Lt((2 << 20) + 50'000)));
  EXPECT_LT(end_of(profile).stack_bytes, 50'000);
}

TEST_F(StackBytes, AreZeroUnlessAskedFor) {
  EXPECT_EQ(peak_of(run_profile("--time-unit=i ./scenes deep_recursion")).stack_bytes, 0);
}

}  // namespace
}  // namespace cairn::test
