#include <unistd.h>

#include "run/recording_test.h"

namespace cairn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Tree : public RecordingTest {
 protected:
  // ./prog starts ./leaf, which leaks 777 bytes.
  void build_starter(const std::string& flags = "") const {
    build("malloc_family.c", "&& mv prog leaf");
    build("starter.c", flags);
  }

  static Amount leaked_by_last(const Profile& profile) {
    return figures_of(profile, "leaks", profile.processes.size() - 1).at_end;
  }
};

TEST_F(Tree, IsFollowedThroughEveryWayOfStartingAProgramWithNoEnvironment) {
  build_starter();
  for (const char* how : {"fork", "vfork", "posix_spawn", "system", "popen", "execvp", "fexecve"}) {
    const Profile profile = record(fmt::format("./prog {} ./leaf", how));
    EXPECT_EQ(leaked_by_last(profile), (Amount{777, 1})) << how;
    EXPECT_EQ(profile.processes.back().ending, (Ending{Ending::Kind::exited, 0})) << how;
    EXPECT_THAT(profile.warnings, testing::IsEmpty()) << how;
  }
}

TEST_F(Tree, IsFollowedThroughAStaticLauncher) {
  build_starter("-static");
  const Profile profile = record("./prog keeping ./leaf");
  EXPECT_EQ(leaked_by_last(profile), (Amount{777, 1}));
  EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("statically linked")));
  EXPECT_TRUE(profile.complete);
}

TEST_F(Tree, IsIncompleteIfTheRealProgramIsStatic) {
  build("malloc_family.c", "-static");
  const Profile profile = record("sh -c './prog; true'");
  EXPECT_THAT(profile.warnings, ElementsAre(testing::ContainsRegex("prog .* statically linked")));
  EXPECT_FALSE(profile.complete);
}

TEST_F(Tree, GivesAForkedChildWhatItInheritedAndItsOwnCounts) {
  build("scenes.c");
  const Profile profile = record("./prog plain_fork");
  ASSERT_EQ(profile.processes.size(), 2U);
  EXPECT_EQ(figures_of(profile, "", 0).at_end, (Amount{30'000, 1}));
  const Figures child = figures_of(profile, "", 1);
  EXPECT_EQ(child.allocated, (Amount{500, 1}));
  EXPECT_EQ(child.at_peak, (Amount{30'500, 2}));
  EXPECT_EQ(child.at_end, (Amount{500, 1}));
  EXPECT_EQ(profile.processes[1].parent_pid, profile.processes[0].pid);
  EXPECT_EQ(profile.processes[1].ending, (Ending{Ending::Kind::exited, 7}));
}

TEST_F(Tree, KeepsTheChildOfABareForkOutOfItsParentsCounts) {
  build("scenes.c");
  const Profile profile = record("./prog bare_fork");
  EXPECT_EQ(figures_of(profile, "", 0).at_end, (Amount{30'000, 1}));
  EXPECT_EQ(figures_of(profile, "", 1).at_end, (Amount{500, 1}));
  EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("inherited")));
}

TEST_F(Tree, HasExactChildrenOfAForkAmidBusyThreads) {
  build("scenes.c");
  const Profile profile = record("./prog busy_fork");
  ASSERT_EQ(profile.processes.size(), 41U);
  EXPECT_THAT(profile.warnings, testing::IsEmpty());
  for (std::size_t child = 1; child <= 40; ++child) {
    // Each of three threads may have had a block in its hands.
    EXPECT_LE(figures_of(profile, "publish", child).at_end.blocks, 3U);
  }
}

TEST_F(Tree, SaysHowEachProcessEnded) {
  const Profile profile = record(R"(sh -c 'sh -c "kill -KILL \$\$"; exec true')");
  EXPECT_EQ(profile.processes.front().ending, (Ending{Ending::Kind::replaced}));
  EXPECT_THAT(profile.processes, testing::Contains(testing::Field(
                                     &Process::ending, Ending{Ending::Kind::killed, SIGKILL})));
  EXPECT_EQ(profile.processes.back().ending, (Ending{Ending::Kind::exited, 0}));
}

TEST_F(Tree, LeavesChildrenACleanEnvironmentOnRequest) {
  for (const char* preload : {"", "LD_PRELOAD=libm.so.6 "}) {
    const std::string show = "sh -c 'env | grep -v ^_= | sort'";
    EXPECT_EQ(must(fmt::format("{}cairn run --no-children -o out.cairn {}", preload, show)),
              must(preload + show));
    EXPECT_EQ(load().processes.size(), 1U);
  }
  EXPECT_EQ(record("--no-children env true").processes.back().command,
            std::vector<std::string>{"true"});
}

TEST_F(Tree, ReturnsBeforeADaemonEndsAndThenReplacesTheFile) {
  build_starter();
  // The substitution ends only when nothing holds the pipe, as descriptor 1, 2 or 9.
  const std::string said = must(R"(mkfifo go
      said=$(cairn run -o out.cairn sh -c '(read line <go; exec ./leaf) >&- 2>&- 9>&- &' 2>&1 9>&1)
      cp out.cairn early.cairn
      echo >go
      while [ -L out.cairn.recording ]; do sleep 0.02; done
      echo "$said")");
  EXPECT_THAT(said, HasSubstr("still running"));
  EXPECT_EQ(load("early.cairn").processes.back().ending.kind, Ending::Kind::running);
  EXPECT_EQ(leaked_by_last(load()), (Amount{777, 1}));
}

TEST_F(Tree, SaysWhichProgramsWereLostToAChangeOfUser) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can change user";
  const Outcome outcome = run(
      "cairn run -o out.cairn setpriv --reuid=65534 --regid=65534 --clear-groups /bin/echo ran");
  EXPECT_EQ(outcome.out, "ran\n");
  EXPECT_THAT(outcome.err, testing::Not(HasSubstr("ld.so")));
  EXPECT_THAT(load().warnings, ElementsAre(testing::ContainsRegex("echo .* change of user")));
  EXPECT_FALSE(load().complete);
}

TEST_F(Tree, KeepsItsRecordingPrivate) {
  EXPECT_EQ(
      must(
          R"(umask 0; cairn run -o out.cairn sh -c 'cd "$CAIRN_RECORDING"; stat -c %a . session 1')"),
      "700\n600\n600\n");
}

}  // namespace
}  // namespace cairn::test
