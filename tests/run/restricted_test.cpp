// A program's result is the same under cairn, however the program limits or interrupts itself.
#include <csignal>

#include <sys/syscall.h>
#include "run/recording_test.h"

namespace cairn::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Restricted : public RecordingTest {
 protected:
  Restricted() { build("restricted.c"); }

  Profile record_as_native(const std::string& command) const {
    SCOPED_TRACE(command);
    const std::string native = must(command);
    EXPECT_EQ(must("cairn massif --massif-out-file=massif.out " + command), native);
    EXPECT_EQ(must("cairn run -o out.cairn " + command), native);
    return load();
  }
};

TEST_F(Restricted, AFilterThatForbidsTheRecordersCallsStopsOnlyTheRecording) {
  for (const char* scene : {"./prog kill", "./prog trap", "./prog errno"}) {
    const Profile profile = record_as_native(scene);
    EXPECT_FALSE(profile.complete);
    EXPECT_THAT(profile.warnings, Contains(HasSubstr("seccomp")));
    EXPECT_LT(profile.processes[0].timeline.back().time.microseconds, 100'000'000);
  }
}

TEST_F(Restricted, AFilterThatAllowsThemChangesNothing) {
  const Profile profile = record_as_native("./prog deny");
  EXPECT_TRUE(profile.complete);
  EXPECT_EQ(figures_of(profile, "fill").at_peak, (Amount{3'000'000, 3000}));
}

TEST_F(Restricted, AFilterIsKnownToTheNextProgram) {
  for (const int call :
       {SYS_rt_sigprocmask, SYS_rt_sigaction, SYS_getpid, SYS_flock, SYS_madvise, SYS_futex}) {
    EXPECT_EQ(must(fmt::format("cairn run -o out.cairn ./prog without {} ./prog deny", call)),
              "done\n");
  }
}

TEST_F(Restricted, LockingAllMemoryLocksOnlyThePrograms) {
  for (const char* scene : {"./prog lock", "./prog lock-future"}) {
    const Profile profile = record_as_native(scene);
    EXPECT_TRUE(profile.complete) << scene;
    EXPECT_EQ(figures_of(profile, "fill").at_peak, (Amount{2'000'000, 2000}));
  }
}

TEST_F(Restricted, TheProgramGetsAllOfItsAddressSpace) {
  // Each limit lies midway between two counts, as the recorder's library itself stays mapped.
  for (const int megabytes : {24, 64, 304}) {
    const Profile profile =
        record_as_native(fmt::format("sh -c 'ulimit -v {}; exec ./prog room'", megabytes * 1024));
    EXPECT_THAT(profile.warnings, Contains(HasSubstr("ulimit -v")));
  }
}

TEST_F(Restricted, AnOverrunEndsAtAGuardPage) {
  EXPECT_EQ(run("ulimit -c 0; cairn run -o out.cairn ./prog overrun").status, 128 + SIGSEGV);
  EXPECT_EQ(figures_of(load(), "overrun").at_peak, (Amount{3'000'000, 1}));
}

TEST_F(Restricted, AForkStaysApartWhereTheKernelWipesNoPage) {
  must("./prog without-wipe cairn run -o out.cairn ./prog fork");
  const Profile profile = load();
  EXPECT_EQ(figures_of(profile, "fill", 0).at_peak.blocks, 10);
  EXPECT_EQ(figures_of(profile, "fill", 1).at_peak.blocks, 5010);
}

using Interrupted = RecordingTest;

TEST_F(Interrupted, CountingGoesOnAfterAJumpOutOfTheAllocator) {
  build("interrupted.c");
  const Profile profile = record("./prog jump");
  EXPECT_TRUE(profile.complete);
  EXPECT_EQ(figures_of(profile, "afterwards").at_end, (Amount{7'000'000, 1}));
}

TEST_F(Interrupted, EveryBlockOfAHandlerCounts) {
  build("interrupted.c");
  const std::uint64_t signals = std::stoul(must("cairn run -o out.cairn ./prog allocate"));
  const Profile profile = load();
  EXPECT_TRUE(profile.complete);
  EXPECT_EQ(figures_of(profile, "allocate_in_handler").allocated, (Amount{500 * signals, signals}));
}

using ManyStacks = RecordingTest;

TEST_F(ManyStacks, AllAreWholeBelowTheLimitHoweverFewFramesTheyShare) {
  build("many_stacks.c");
  const Profile profile = record();
  EXPECT_THAT(profile.warnings, testing::IsEmpty());
  EXPECT_EQ(figures_of(profile, "main").allocated.blocks, 1 << 17);
  EXPECT_EQ(profile.processes[0].sites.size(), 1 << 17);
}

}  // namespace
}  // namespace cairn::test
