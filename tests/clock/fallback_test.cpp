// Where the clock cannot run, the program still does, and the profile says so.
#include "clock/clock_test.h"

namespace cairn::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

class ClockFallback : public ClockTest {
 protected:
  // `before` stands before the word cairn.
  void expect_fallback(const std::string& before, const std::string& scene,
                       const std::string& cause) const {
    SCOPED_TRACE(cause);
    const Outcome ran = run(before + "cairn run -o out --time-unit=i ./scenes " + scene);
    EXPECT_EQ(ran.status, 0);
    EXPECT_EQ(ran.out, "played\n");
    EXPECT_THAT(ran.err, HasSubstr("the instruction clock stopped"));
    EXPECT_THAT(load().time_units, ElementsAre(TimeUnit::milliseconds, TimeUnit::bytes));
    EXPECT_THAT(load().warnings, Contains(HasSubstr(cause)));
    EXPECT_GE(peak_of(load()).heap_bytes, 777'000);

    const Outcome massif =
        run(before + "cairn massif --time-unit=i --massif-out-file=out ./scenes " + scene);
    EXPECT_EQ(massif.status, 0);
    EXPECT_THAT(massif.err, HasSubstr(cause));
    EXPECT_THAT(must("head -1 out"), HasSubstr(cause));
    EXPECT_THAT(load().time_units, ElementsAre(TimeUnit::milliseconds));
    EXPECT_GE(peak_of(load()).heap_bytes, 777'000);
    // Not a count of instructions under another name.
    EXPECT_LT(end_of(load()).time.microseconds, 100'000'000);
  }
};

TEST_F(ClockFallback, AProgramMayUseGs) { expect_fallback("", "own_gs", "%gs"); }

TEST_F(ClockFallback, AProgramMayAskForAShadowStack) {
  expect_fallback("", "shadow_stack", "shadow stack");
}

TEST_F(ClockFallback, AProgramMayStepThroughItself) {
  expect_fallback("", "single_steps", "single-steps");
}

TEST_F(ClockFallback, AProgramMayFilterItsSystemCalls) {
  for (const char* before : {"", "BY_PRCTL=1 "}) expect_fallback(before, "own_filter", "seccomp");
}

TEST_F(ClockFallback, ThereMayBeNoAddressSpace) {
  EXPECT_EQ(must("cairn run -o out --time-unit=i ./scenes no_address_space"), "played\n");
  EXPECT_THAT(load().warnings, Contains(HasSubstr("ulimit -v")));
  const Profile profile =
      run_profile("--time-unit=i sh -c 'ulimit -v 64000; exec ./scenes one_block'");
  EXPECT_THAT(profile.warnings, Contains(HasSubstr("no address space")));
}

TEST_F(ClockFallback, TheLibraryMayBeMissing) {
  must("cp -r $BUILD/bin $BUILD/lib .; rm lib/cairn/libcairn-clock.so");
  expect_fallback("bin/", "one_block", "its library or Zydis");
}

TEST_F(ClockFallback, WithAddressesRandomizedItStillCountsAndWarns) {
  must("INSIDE='cairn run -o out --time-unit=i ./scenes one_block' ./scenes sandbox");
  EXPECT_THAT(load().warnings, ElementsAre(HasSubstr("randomization")));
  EXPECT_TRUE(load().complete);
  EXPECT_GT(end_of(load()).time.instructions, 1000);
}

TEST_F(ClockFallback, StacksThatWereNotMeasuredMakeTheProfileIncomplete) {
  must("cairn massif --stacks=yes --time-unit=B --massif-out-file=out ./scenes own_gs");
  EXPECT_THAT(must("head -1 out"), HasSubstr("[incomplete: the instruction clock stopped"));
}

}  // namespace
}  // namespace cairn::test
