#include <fstream>
#include <random>

#include "base/error.h"
#include "formats/consistency.h"
#include "live/live.h"
#include "record/session/ended_ledgers.h"
#include "record/session/recording_reader.h"

namespace cairn::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Leftover : public testing::Test {
 protected:
  Leftover() { build_program(scratch, "holder"); }

  // Kills cairn once it has put two children away. The program then starts a third, and ends.
  void kill_cairn_midway() const {
    scratch.must(kPrelude + R"(
      cairn run -o out.cairn ./holder child 3 killed-child 4 large 1 stop 1 child 5 later 2 exit 6 &
      await test -e at-1 -a -e out.cairn.recording/ended/3
      is_noted() { [ $(od -An -N1 -tu1 out.cairn.recording/notes/3) = 2 ]; }
      await is_noted
      kill -KILL $!; wait $! || true
      touch go-1
      await flock -n out.cairn.recording/1 true)");
  }

  Scratch scratch;
};

TEST_F(Leftover, HoldsTheWholeTreeAndSaysHowToKeepIt) {
  kill_cairn_midway();
  for (const std::string name : {"out.cairn", "out.cairn.recording", "tmp/cairn-*"}) {
    for (const std::string command : {"summary", "print", "export --format=folded"}) {
      const Outcome outcome = scratch.run(fmt::format("cairn {} {}", command, name));
      EXPECT_EQ(outcome.status, 0) << outcome.err;
      EXPECT_THAT(outcome.out, HasSubstr("in_child"));
      EXPECT_THAT(outcome.err, HasSubstr("did not get to write its profile"));
    }
  }
  EXPECT_THAT(scratch.run("cairn summary out.cairn").err, HasSubstr("there is no out.cairn"));

  scratch.must("eval \"$(cairn summary out.cairn 2>&1 | sed -n 's/^cairn: to keep it: //p')\"");
  EXPECT_EQ(scratch.must("ls tmp; ls -d out.*"), "out.cairn\n");
  const Profile profile = load_profile(scratch / "out.cairn");
  EXPECT_TRUE(profile.complete);
  ASSERT_EQ(profile.processes.size(), 4);
  const std::vector<Process>& processes = profile.processes;
  EXPECT_EQ(processes[0].ending, (Ending{Ending::Kind::exited, 6}));
  EXPECT_EQ(held_under(profile, processes[0], "later_block"), (Amount{2 << 20, 1}));
  EXPECT_EQ(processes[2].ending, (Ending{Ending::Kind::killed, 9}));
  for (const std::uint64_t child : {1U, 2U, 3U}) {
    EXPECT_EQ(held_under(profile, processes[child], "in_child").bytes, (child + 2) << 20);
  }
}

TEST_F(Leftover, BesideAnOlderProfileIsMentioned) {
  scratch.must("cairn run -o out.cairn ./holder small 1");
  kill_cairn_midway();
  const Outcome outcome = scratch.run("cairn summary out.cairn");
  EXPECT_THAT(outcome.out, HasSubstr("small_blocks"));
  EXPECT_THAT(outcome.err, HasSubstr("the latest is in out.cairn.recording"));
  EXPECT_THAT(scratch.run("cairn run -o out.cairn ./holder").err, HasSubstr("which stays in"));
}

TEST_F(Leftover, ThatIsGoneOrCutShortIsRefused) {
  kill_cairn_midway();
  Outcome outcome =
      scratch.run("truncate -s 9 out.cairn.recording/session; cairn summary out.cairn");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("is damaged"));
  outcome = scratch.run("rm -r tmp/*; cairn summary out.cairn");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("is gone"));
}

TEST_F(Leftover, ScribbledOnIsReadConsistentlyOrRefused) {
  kill_cairn_midway();
  const std::filesystem::path folder = scratch / "out.cairn.recording";
  const std::vector<std::string> names = {"session", "1", "ended/2", "notes/2", "notes/3"};
  Symbolizer symbolizer;
  std::mt19937 random(1);
  int read = 0;
  for (int round = 0; round < 100; ++round) {
    std::fstream file(folder / names[random() % names.size()]);
    std::string start(640, '\0');
    file.read(start.data(), 640);
    std::string scribbled = start;
    for (int bytes = 0; bytes < 8; ++bytes) scribbled[random() % 640] = static_cast<char>(random());
    file.seekp(0).write(scribbled.data(), 640).flush();
    std::optional<Profile> profile;
    try {
      profile = RecordingReader(folder).read_all(symbolizer);
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("is damaged"));
    }
    if (profile) {
      ++read;
      EXPECT_NO_THROW(check_consistency(*profile)) << round;
    }
    file.seekp(0).write(start.data(), 640);
  }
  EXPECT_GT(read, 75);
}

TEST_F(Leftover, IsKeptWhenTheProfileCannotBeWritten) {
  for (const auto& [own_status, status] : {std::pair{"0", 2}, {"5", 5}}) {
    const Outcome outcome =
        scratch.run(kPrelude + "cairn run -o /dev/full ./holder large 3 exit " + own_status);
    EXPECT_EQ(outcome.status, status);
    EXPECT_THAT(outcome.err, HasSubstr("No space left on device"));
    EXPECT_THAT(outcome.err, HasSubstr("the recording is kept in " + (scratch / "tmp").string()));
    scratch.must("cairn snapshot tmp/cairn-* -o out.cairn && rm -r tmp/*");
    const Profile profile = load_profile(scratch / "out.cairn");
    EXPECT_EQ(held_under(profile, profile.processes[0], "large_block").bytes, 3 << 20);
  }
}

TEST_F(Leftover, OfVeryManyProcessesKeepsTheLargest) {
  scratch.must(kPrelude + R"(
    unset TMPDIR  # A disk is slow to make so many ledgers.
    cairn run -o out.cairn ./holder children 2100 stop 1 &
    await test -e at-1 -a -e out.cairn.recording/ended/2101
    cairn snapshot $! -o snapshot.cairn
    [ $(ls out.cairn.recording/ended | wc -l) -le 2002 ]
    touch go-1; wait $!)");
  for (const char* name : {"out.cairn", "snapshot.cairn"}) {
    const Profile profile = load_profile(scratch / name);
    EXPECT_FALSE(profile.complete);
    EXPECT_THAT(profile.warnings, Contains(HasSubstr("of the 2101 processes")));
    ASSERT_LE(profile.processes.size(), KeepLargest::kMostProcesses);
    EXPECT_GT(held_under(profile, profile.processes[1], "in_child").bytes, 100 * 8);
    EXPECT_EQ(held_under(profile, profile.processes.back(), "in_child").bytes, 2100 * 8);
  }
}

TEST(KeepLargest, DropsTheSmallestPeaksUntilTheRestFit) {
  KeepLargest kept(100, 1);
  kept.add(1, 5, 40);
  kept.add(2, 9, 40);
  EXPECT_EQ(kept.take_surplus(0), std::nullopt);
  kept.add(3, 5, 40);
  EXPECT_EQ(kept.take_surplus(0), 3);
  kept.add(4, 10, 500);
  EXPECT_EQ(kept.take_surplus(0), 1);
  EXPECT_EQ(kept.take_surplus(0), 2);
  EXPECT_EQ(kept.take_surplus(0), std::nullopt);
}

TEST(ProcessTable, ForgettingOldProcessesKeepsTheirAbsences) {
  ProcessTable process_table;
  // Beyond any real pid.
  for (std::uint32_t pid = 5'000'000; pid < 5'005'000; ++pid) {
    process_table.expect(pid, 1, "tool", ledger::Recordability::privileged);
    process_table.note_ending(pid, 2, {Ending::Kind::killed, 9});
  }
  process_table.forget_the_settled(60'000'000'000);
  EXPECT_EQ(process_table.ending_of(5'000'000, 1), Ending{});
  ASSERT_EQ(process_table.unrecorded_programs().size(), 1);
  EXPECT_THAT(process_table.unrecorded_programs()[0].text, HasSubstr("and 4999 more"));
}

}  // namespace
}  // namespace cairn::test
