#include <csignal>

#include "jvm/jvm.h"

namespace cairn::test {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class JvmRun : public testing::Test {
 protected:
  Jdk jdk;
};

TEST_F(JvmRun, JavaKeepsItsOutputAndStatusEvenWithJniChecks) {
  for (const std::string flags : {"-Xcheck:jni ", "-Xcheck:jni -XX:+UseZGC "}) {
    const Outcome outcome = jdk.record(flags + "KnownCounts 100 exit");
    EXPECT_EQ(outcome.status, 3);
    EXPECT_THAT(outcome.out, testing::MatchesRegex("checksum [0-9]+\n"));
    EXPECT_THAT(outcome.err, Not(HasSubstr("Picked up")));
    const Profile profile = jdk.profile();
    EXPECT_EQ(profile.processes[0].ending, (Ending{Ending::Kind::exited, 3}));
    EXPECT_THAT(profile.processes[0].command, Not(Contains(HasSubstr("agentpath"))));
    EXPECT_EQ(tally(profile, "KnownCounts$Kept").objects(), Objects(100, 100));
  }
}

TEST_F(JvmRun, EveryJvmOfAScriptIsRecordedAndKeepsTheUsersOptions) {
  const std::string out = jdk.must(R"(
    mkdir "it's \"here\""; export TMPDIR="$PWD/it's \"here\"" JAVA_TOOL_OPTIONS=-Dgreeting=hello
    cairn run --jvm -o script.cairn sh -c 'java Scenarios property; java Scenarios property'
    cairn run --jvm -o child.cairn java Scenarios child)");
  EXPECT_EQ(out, "hello\nhello\nhello\n");
  EXPECT_EQ(jdk.profile("script.cairn").processes.size(), 2);
  EXPECT_EQ(jdk.profile("child.cairn").processes.size(), 2);
}

TEST_F(JvmRun, AJvmThatOutlivesItsScriptIsRecorded) {
  jdk.must(R"(
    mkfifo go
    cairn run --jvm -o out.cairn sh -c '(read word <go; exec java KnownCounts 100) >/dev/null 2>&1 &'
    echo >go; await test ! -e out.cairn.recording)");
  EXPECT_EQ(tally(jdk.profile(), "KnownCounts$Kept").objects(), Objects(100, 100));
}

TEST_F(JvmRun, JRubysObjectsHaveTwentyFrames) {
  if (!jdk.scratch.has_program("jruby")) GTEST_SKIP() << "there is no jruby";
  jdk.must(
      "cairn run --jvm -o out.cairn jruby --dev --disable-gems $SRC/bench/jvm/xml_tree.rb 100 1");
  const Profile profile = jdk.profile();
  EXPECT_GT(tally(profile, "org.jruby.RubyString").live.blocks, 1000);
  EXPECT_GT(tally(profile, "org.jruby.runtime.builtin.IRubyObject[]").live.blocks, 500);
  std::size_t deepest = 0;
  for (const Site& site : profile.processes[0].sites) {
    if (profile.strings[site.type] != "org.jruby.RubyArray") continue;
    deepest = std::max(deepest, functions_of(profile, site.stack).size());
  }
  EXPECT_EQ(deepest, 20);
}

TEST_F(JvmRun, JavaWithoutTheOptionGetsAHint) {
  EXPECT_THAT(jdk.run("cairn run java Scenarios").err, HasSubstr("cairn run --jvm"));
}

TEST_F(JvmRun, ACommandWithoutAJvmIsNotShownAsAGoodProfile) {
  EXPECT_THAT(jdk.run("cairn run --jvm -o out.cairn true").err, HasSubstr("no JVM was recorded"));
  EXPECT_FALSE(jdk.profile().complete);
}

TEST_F(JvmRun, AKilledJvmKeepsItsAllocationsAndCanBeWatchedBefore) {
  jdk.must(R"(
    mkfifo in; exec 3<>in
    cairn run --jvm --no-forced-gc -o out.cairn sh -c 'echo $$ >pid; exec java KnownCounts 1000 wait' <in >log &
    await grep ready log
    cairn snapshot $(cat pid) -o running.cairn; kill -KILL $(cat pid); wait $! || true)");
  EXPECT_EQ(tally(jdk.profile("running.cairn"), "KnownCounts$Kept").allocated.blocks, 1000);
  const Profile profile = jdk.profile();
  EXPECT_EQ(profile.processes[0].ending, (Ending{Ending::Kind::killed, SIGKILL}));
  EXPECT_EQ(tally(profile, "KnownCounts$Kept").objects(), Objects(1000, 1000));
  EXPECT_EQ(tally(profile, "KnownCounts$Dropped").allocated.blocks, 3000);
  EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("includes garbage")));
}

TEST_F(JvmRun, AbruptEndingsLeaveAProfile) {
  on_each_jdk([](const Jdk& each) {
    EXPECT_EQ(each.record("-Xmx16m -XX:+ExitOnOutOfMemoryError Scenarios leak").status, 3);
    EXPECT_GT(tally(each.profile(), "long[]", "Scenarios.leak").live.bytes, 10'000'000);
    EXPECT_EQ(each.record("Scenarios peak halt").status, 7);
    EXPECT_EQ(tally(each.profile(), "long[]", "Scenarios.peak").objects(), Objects(0, 20000));
  });
}

TEST_F(JvmRun, EveryReportOfSamplesSaysThatItIsAnEstimate) {
  EXPECT_THAT(jdk.record("Scenarios peak", "--sample=64K").err, HasSubstr("estimate"));
  for (const std::string report :
       {"summary", "summary --json", "print", "sites", "sites --by-type", "diff out.cairn",
        "check --max-allocations=1000000", "export --format=massif -o /dev/stdout",
        "export --format=hprof -o /dev/stdout"}) {
    EXPECT_THAT(jdk.must("cairn " + report + " out.cairn"), HasSubstr("estimate")) << report;
  }
  // These formats have no place for it.
  for (const std::string format : {"folded", "csv", "pprof"}) {
    EXPECT_THAT(jdk.run("cairn export -o exported --format=" + format + " out.cairn").err,
                HasSubstr("estimate"));
  }
}

TEST_F(JvmRun, BadOptionsAreRefused) {
  for (const std::string options : {"--jvm --sample=0", "--jvm --sample=often", "--jvm --sample=2G",
                                    "--jvm --pages", "--no-forced-gc"}) {
    const Outcome outcome = jdk.run("cairn run " + options + " java Scenarios property");
    EXPECT_EQ(outcome.status, 2) << options;
    EXPECT_THAT(outcome.err, ContainsRegex("--sample|--pages|--no-forced-gc"));
    EXPECT_EQ(outcome.out, "");
  }
}

}  // namespace
}  // namespace cairn::test
