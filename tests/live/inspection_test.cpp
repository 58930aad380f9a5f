#include "analysis/totals.h"
#include "formats/consistency.h"
#include "live/live.h"
#include "record/session/recording_reader.h"

namespace cairn::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Inspection : public testing::Test {
 protected:
  Inspection() { build_program(scratch, "holder"); }

  // Runs the script while the program waits at `stop 1`. $! is cairn, and $pid the program.
  std::string while_stopped(const std::string& steps, const std::string& script) const {
    return scratch.must(kPrelude + "cairn run -o out.cairn ./holder " + steps +
                        " 2>/dev/null & run=$!; await test -e at-1; pid=$(cat at-1)\nset -e\n" +
                        script + "\ntouch go-1 go-2; wait $run");
  }

  Scratch scratch;
};

TEST_F(Inspection, SnapshotHasTheTreeSoFarAndAnIdleThreadsLastEvents) {
  while_stopped("child 1 threads 2 large 3 stop 1 later 4",
                "cairn snapshot $pid -o by-program; cairn snapshot $run -o by-cairn");
  for (const char* name : {"by-program", "by-cairn"}) {
    const Profile profile = load_profile(scratch / name);
    ASSERT_EQ(profile.processes.size(), 2);
    const Process& process = profile.processes[0];
    EXPECT_EQ(process.ending.kind, Ending::Kind::running);
    EXPECT_EQ(held_under(profile, process, "large_block"), (Amount{3 << 20, 1}));
    EXPECT_EQ(held_under(profile, process, "small_blocks").blocks, 2 * 8192);
    EXPECT_EQ(held_under(profile, process, "later_block"), Amount{});
    EXPECT_EQ(profile.processes[1].ending, (Ending{Ending::Kind::exited, 7}));
    EXPECT_THAT(profile.warnings, ElementsAre());
  }
  const Profile profile = load_profile(scratch / "out.cairn");
  EXPECT_EQ(held_under(profile, profile.processes[0], "later_block").bytes, 4 << 20);
}

TEST_F(Inspection, FindsAProgramWhoseFirstThreadHasEnded) {
  while_stopped("hand-over 0 sleep 100 large 3 stop 1", "cairn snapshot $pid -o now");
  const Profile profile = load_profile(scratch / "now");
  EXPECT_EQ(profile.processes.at(0).ending.kind, Ending::Kind::running);
  EXPECT_EQ(held_under(profile, profile.processes[0], "large_block"), (Amount{3 << 20, 1}));
}

TEST_F(Inspection, ABusyProgramAlwaysAddsUp) {
  scratch.must(kPrelude + R"(
    (cairn run -o out.cairn ./holder busy 4 stop 1 >/dev/null 2>&1 &); await test -e at-1)");
  const RecordingReader recording(scratch / "out.cairn.recording");
  Symbolizer symbolizer;
  for (int round = 0; round < 100; ++round) {
    const Profile profile = recording.read_all(symbolizer);
    ASSERT_TRUE(profile.complete) << profile.warnings.front();
    ASSERT_NO_THROW(check_consistency(profile));
    const Totals totals = totals_of(profile, profile.processes[0]);
    // Each thread has at most 64 blocks, and two sites that are not read at quite the same time.
    ASSERT_LE(totals.peak_bytes, 2 * 4 * 64 * 1000);
    ASSERT_LE(totals.peak_bytes, totals.allocated.value_or(Amount{}).bytes);
  }
  scratch.must(kPrelude + "touch go-1; await test ! -e out.cairn.recording");
}

TEST_F(Inspection, WhatCannotBeInspectedIsRefusedWithItsCause) {
  for (const std::string command : {"cairn top", "cairn snapshot -o out"}) {
    Outcome outcome = scratch.run(command + " 4999999");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("there is no process 4999999"));
    outcome = scratch.run(command + " $$; exit");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("is not being recorded"));
  }
  EXPECT_THAT(scratch.run("cairn snapshot holder -o out").err, HasSubstr("neither a pid nor"));
  EXPECT_EQ(scratch.run("cairn top 1 --interval nan").status, 2);
  EXPECT_FALSE(std::filesystem::exists(scratch / "out"));
}

TEST_F(Inspection, AnotherUsersProcessIsRefused) {
  if (::getuid() != 0) GTEST_SKIP() << "only root can become another user";
  const Outcome outcome =
      scratch.run("exec 3<$(command -v cairn); setpriv --reuid=65534 /proc/self/fd/3 top $$; exit");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("is not yours"));
}

TEST_F(Inspection, TopOnAPipePrintsPlainFramesUntilTheProgramEnds) {
  const std::string once = while_stopped("large 8 stop 1 later 2 stop 2 exit 0", R"(
    cairn top $run -n 2 --interval 0.01
    cairn top $pid --interval 0.02 >frames & top=$!
    await grep -q large_block frames; touch go-1
    await grep -q later_block frames; touch go-2
    wait $top)");
  EXPECT_THAT(once, ContainsRegex("Held now by\n +8.00 MiB +100% +1 block +large_block +holder.c"));
  EXPECT_EQ(scratch.must("grep -c 'still running' <<'E'\n" + once + "E"), "2\n");
  const std::string frames = scratch.read("frames");
  EXPECT_THAT(frames, Not(HasSubstr("\033")));
  const std::string last = frames.substr(frames.rfind("./holder"));
  EXPECT_THAT(last, HasSubstr("exited with status 0"));
  EXPECT_THAT(last.substr(last.find("Gained")), ContainsRegex("2.00 MiB [^\n]* later_block"));
}

TEST_F(Inspection, TopLeavesATerminalAsItFoundIt) {
  if (!scratch.has_program("tmux")) GTEST_SKIP() << "no tmux";
  const std::string screens = while_stopped("large 8 stop 1", R"(
    tm() { tmux -S tmux.socket "$@"; }
    shows() { tm capture-pane -p | grep -q "$1"; }
    tm -f /dev/null new -d -x 80 -y 24 "trap : INT; stty -g; for round in 1 2; do
      cairn top $pid; echo left \$?; read; done; stty -g; echo done; read"
    for key in q C-c; do
      await shows large_block
      tm send-keys $key
      await eval '! shows large_block'
      await eval '[ $(tm capture-pane -p | grep -c left) = $([ $key = q ] && echo 1 || echo 2) ]'
      tm send-keys Enter
    done
    await shows done
    tm capture-pane -pJ | grep . | sed 's/ *$//' | sort | uniq -c | awk '{ print $1 }'
    tm kill-server)");
  // The terminal's settings twice alike, "done", and "left 0" twice.
  EXPECT_EQ(screens, "2\n1\n2\n");
}

}  // namespace
}  // namespace cairn::test
