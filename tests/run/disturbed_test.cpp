// A thread is stopped, cancelled or jumped out of at random moments, while another keeps counting.
#include <sstream>

#include "run/recording_test.h"

namespace cairn::test {
namespace {

class Disturbed : public RecordingTest {
 protected:
  Disturbed() { build("disturbed.c"); }

  void expect_others_exact(const std::string& arguments, bool recovers = true) const {
    SCOPED_TRACE(arguments);
    const Outcome outcome = run("timeout -s KILL 100 cairn run -o out.cairn ./prog " + arguments);
    if (outcome.status == 77) GTEST_SKIP() << "ptrace is not allowed";
    ASSERT_EQ(outcome.status, 0);
    std::uint64_t steady = 0;
    std::uint64_t recovered = 0;
    std::istringstream(outcome.out) >> steady >> recovered;
    const Profile profile = load();
    EXPECT_EQ(figures_of(profile, "steady").allocated, (Amount{40 * steady, steady}));
    EXPECT_EQ(figures_of(profile, "steady").at_end, Amount());
    EXPECT_EQ(profile.complete, recovers);
    if (recovers) {
      EXPECT_EQ(figures_of(profile, "recovered").allocated.blocks, recovered);
    }
  }
};

TEST_F(Disturbed, ByAStopInAHandler) {
  expect_others_exact("stop libc 10000");
  expect_others_exact("stop raw 10000");
}

TEST_F(Disturbed, ByADebuggersStop) { expect_others_exact("trace libc 10000"); }

TEST_F(Disturbed, ByAsynchronousCancellation) { expect_others_exact("cancel libc 10000"); }

TEST_F(Disturbed, ByAJump) {
  expect_others_exact("jump libc 10000");
  expect_others_exact("jump raw 900");
  // Past the limit on events that one thread may abandon, the profile says that it lacks some.
  // How many jumps land in events is up to the scheduler, so they go on until it does.
  expect_others_exact(R"(jump raw 10000 enough &
    while kill -0 $! && [ ! -e enough ]; do
      cairn snapshot out.cairn.recording -o now.cairn && cairn summary now.cairn >now.txt &&
        grep -q 'interrupted another' now.txt && touch enough || sleep 0.1
    done >&2
    wait $!)",
                      false);
}

TEST_F(Disturbed, ByAnExitFromAHandler) {
  for (int attempt = 0; attempt < 50; ++attempt) {
    must("timeout -s KILL 20 cairn run -o out.cairn ./prog exit raw 1");
    ASSERT_TRUE(load().complete);
  }
}

}  // namespace
}  // namespace cairn::test
