// Programs behave under the clock as they do natively.
#include "clock/clock_test.h"

namespace cairn::test {
namespace {

using testing::Contains;

class ClockScene : public ClockTest, public testing::WithParamInterface<const char*> {};

TEST_P(ClockScene, PlaysAsItDoesNativelyAndIsCountedToItsEnd) {
  const std::string scene = std::string("./scenes ") + GetParam();
  must(R"(for n in 0 1; do
            echo "int number(void) { return $n; }" | gcc -shared -fPIC -xc -o $n.so -
          done)");
  const std::string native = must(scene);
  // Measuring stacks adds checks to the translation.
  for (const char* options : {"--time-unit=i ", "--time-unit=i --stacks "}) {
    EXPECT_EQ(must(std::string("timeout -sKILL 100 cairn run -o out ") + options + scene), native);
    EXPECT_THAT(load().time_units, Contains(TimeUnit::instructions)) << options;
    EXPECT_GT(end_of(load()).time.instructions, 10'000) << options;
  }
}

INSTANTIATE_TEST_SUITE_P(, ClockScene,
                         testing::Values("vectors", "generated_code", "scattered_code",
                                         "libraries_come_and_go", "processes", "exceptions",
                                         "state_under_a_timer", "backtraces_under_a_timer",
                                         "faults", "nested_on_a_signal_stack", "actions_and_masks",
                                         "no_signal_is_lost", "no_room_for_signals",
                                         "cancellation"),
                         [](const auto& scene) { return scene.param; });

using ClockBehaviour = ClockTest;

TEST_F(ClockBehaviour, TheCodeCacheIsEmptiedWhenItIsFull) {
  must("cairn run -o out --time-unit=i ./scenes endless_new_code");
  EXPECT_THAT(load().time_units, Contains(TimeUnit::instructions));
}

TEST_F(ClockBehaviour, AFatalSignalKeepsItsStatusAndTheTimeline) {
  for (const auto& [name, status] : {std::pair{"SEGV", 139}, {"KILL", 137}}) {
    EXPECT_EQ(
        run(std::string("cairn run -o out --time-unit=i sh -c 'kill -") + name + " $$'").status,
        status);
    EXPECT_GT(end_of(load()).time.instructions, 0);
  }
}

TEST_F(ClockBehaviour, PlainRunsLoadNothingOfIt) {
  const std::string count = " grep -c cairn-clock /proc/self/maps";
  EXPECT_EQ(run("cairn run -o out" + count).out, "0\n");
  EXPECT_NE(must("cairn run -o out --time-unit=i" + count), "0\n");
}

}  // namespace
}  // namespace cairn::test
