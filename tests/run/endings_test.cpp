#include <sys/utsname.h>

#include <csignal>
#include <sstream>

#include "run/recording_test.h"

namespace cairn::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;

constexpr Ending kKilled{Ending::Kind::killed, SIGKILL};
constexpr Ending kExitedWith7{Ending::Kind::exited, 7};

class Endings : public RecordingTest {
 protected:
  Endings() { build("raw_calls.c", "-w"); }

  // Also of a program that fails, or that others outlive.
  Profile record_all(const std::string& command) const {
    const Outcome outcome =
        run(fmt::format("rm -f out.cairn; cairn run -o out.cairn {}\n"
                        "timeout 60 sh -c 'while [ -L out.cairn.recording ]; do sleep 0.02; done'",
                        command));
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return load();
  }

  void expect_last_ending(const std::string& command, Ending ending) const {
    const Profile profile = record_all(command);
    EXPECT_EQ(profile.processes.back().ending, ending) << command;
    EXPECT_THAT(profile.warnings, IsEmpty()) << command;
  }
};

TEST_F(Endings, AnExecThroughSyscallIsRecorded) {
  for (const char* steps :
       {"call:execve", "call:execveat", "fork call:execve -- wait", "clone call:execveat -- wait",
        "call:fork call:execve -- own:wait4", "own:keeping", "clone own:keeping -- own:wait4"}) {
    const Profile profile = record(fmt::format("./prog {}", steps));
    EXPECT_EQ(figures_of(profile, "", profile.processes.size() - 1).at_end, (Amount{777, 1}))
        << steps;
    EXPECT_THAT(profile.warnings, IsEmpty()) << steps;
  }
}

TEST_F(Endings, AnExecByTheProgramsOwnInstructionMakesTheProfileIncomplete) {
  for (const char* steps :
       {"own:execve", "own:execveat", "fork own:execve -- wait", "clone own:execve -- wait",
        "own:fork own:execve -- own:wait4", "clone own:execve -- own:wait4 own:exit_group",
        "clone own:execve -- peek", "ignore fork own:execve -- wait", "fork outlive own:execve"}) {
    for (const char* form : {"./prog {}", "sh -c './prog {}; true'"}) {
      const std::string command = fmt::format(fmt::runtime(form), steps);
      const Profile profile = record_all(command);
      EXPECT_FALSE(profile.complete) << command;
      EXPECT_THAT(profile.warnings, Contains(HasSubstr("raw system call"))) << command;
    }
  }
  EXPECT_EQ(record("./prog own:execve").processes[0].ending, Ending{Ending::Kind::replaced});
}

TEST_F(Endings, OfAKilledChildAreKnownHoweverItIsReaped) {
  for (const char* steps :
       {"system", "popen", "fork die -- wait", "fork die -- libc_waitid", "fork die -- call:wait4",
        "fork die -- call:waitid", "fork die -- peek"}) {
    expect_last_ending(fmt::format("./prog {}", steps), kKilled);
  }
}

TEST_F(Endings, ByARawExitAreKnown) {
  for (const char* exit : {"call:exit_group", "call:exit", "own:exit_group", "own:exit"}) {
    expect_last_ending(fmt::format("./prog {}", exit), kExitedWith7);
    expect_last_ending(fmt::format("./prog fork {} -- wait", exit), kExitedWith7);
    expect_last_ending(fmt::format("sh -c './prog {}; true'", exit), kExitedWith7);
  }
  expect_last_ending("./prog ignore fork call:exit_group -- wait", kExitedWith7);
}

TEST_F(Endings, AreKnownWithoutAParentThatWaits) {
  utsname system{};
  std::pair<int, int> version;
  ASSERT_EQ(::uname(&system), 0);
  char dot = 0;
  std::istringstream(system.release) >> version.first >> dot >> version.second;
  if (version < std::pair(6, 15)) GTEST_SKIP() << "before Linux 6.15, a pidfd keeps no status";
  expect_last_ending("./prog ignore fork die -- wait", kKilled);
  expect_last_ending("./prog fork outlive die", kKilled);
}

TEST_F(Endings, AreAwaitedAsWithoutCairn) {
  build("waits.c");
  EXPECT_EQ(must("cairn run -o out.cairn ./prog"), must("./prog"));
  EXPECT_THAT(load().warnings, IsEmpty());
}

TEST_F(Endings, OfOrdinaryChildrenAreKnown) {
  const Profile profile = record_all(R"(sh -c '(exit 3); true | cat; sleep 9 & kill $!; wait
      echo a | xargs true; timeout 0.1 sleep 9; setsid -f sleep 0.1; env no-such-program; true')");
  EXPECT_GT(profile.processes.size(), 10);
  for (const Process& process : profile.processes) {
    EXPECT_NE(process.ending.kind, Ending::Kind::unknown) << process.command.at(0);
    EXPECT_NE(process.ending.kind, Ending::Kind::running) << process.command.at(0);
  }
}

TEST_F(Endings, AreNotAwaitedFromARecordingThatWasWrittenOver) {
  build("overwrites_recording.c");
  for (const char* byte : {"0", "65", "255"}) {
    for (const char* form : {"./prog {}", "sh -c './prog {}; true'"}) {
      const std::string command = fmt::format(fmt::runtime(form), byte);
      EXPECT_FALSE(record_all(command).complete) << command;
    }
  }
}

TEST_F(Endings, AreDoubtedIfLibcCannotBePatched) {
  if (run("./prog deny_writable_code").status == 77) GTEST_SKIP() << "it needs Linux 6.3";
  const Profile profile = record("./prog deny_writable_code libc_exec");
  EXPECT_THAT(profile.warnings, Contains(HasSubstr("could not be patched")));
  EXPECT_FALSE(profile.complete);
}

}  // namespace
}  // namespace cairn::test
