#include "jvm/jvm.h"

namespace cairn::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class AgentAlone : public testing::Test {
 protected:
  Outcome run(const std::string& options, const std::string& program = "KnownCounts 800") const {
    return jdk.run(jdk.java() + "-agentpath:$AGENT=" + options + " " + program);
  }
  std::string report() const { return jdk.scratch.read("java.hprof.txt"); }

  Jdk jdk;
};

TEST_F(AgentAlone, WritesHprofsTextAtTheExit) {
  const Outcome outcome = run("heap=sites", "KnownCounts 800 exit");
  EXPECT_EQ(outcome.status, 3);
  EXPECT_EQ(outcome.err, "Dumping allocation sites ... done.\n");
  EXPECT_THAT(report(), testing::StartsWith("JAVA PROFILE 1.0.1, created "));
  EXPECT_THAT(report(), HasSubstr(R"(id = 200001, name="main", group="main"))"));
  EXPECT_THAT(report(), ContainsRegex("TRACE 3[0-9]{5}:\n\tKnownCounts.plain.KnownCounts.java:76.\n"
                                      "\tKnownCounts.main.KnownCounts.java:138.\n"));
  EXPECT_THAT(report(), ContainsRegex("19200 +800 +19200 +800 3[0-9]{5} KnownCounts.Kept\n"));
  EXPECT_THAT(report(), Not(HasSubstr("Dropped")));  // It is below the cutoff.
  EXPECT_THAT(report(), testing::EndsWith("SITES END\n"));
}

TEST_F(AgentAlone, ObeysHprofsOptions) {
  EXPECT_EQ(run("heap=sites,depth=1,cutoff=0,lineno=n,thread=y,verbose=n").err, "");
  EXPECT_THAT(report(), ContainsRegex("\\(thread=200001\\)\n\tKnownCounts.plain.KnownCounts.java:"
                                      "Unknown line.\nTRACE"));
  EXPECT_EQ(jdk.must("grep -c ' 8 3[0-9]* KnownCounts.PerThread$' java.hprof.txt"), "8\n");
  EXPECT_THAT(report(), HasSubstr("KnownCounts$Dropped"));

  run("heap=sites,depth=0");
  EXPECT_EQ(jdk.must("grep -A1 ^TRACE java.hprof.txt"), "TRACE 300000:\n\t<empty>\n");

  run("heap=sites,doe=n,file=other.txt");
  EXPECT_THAT(jdk.scratch.read("other.txt"), Not(HasSubstr("SITES BEGIN")));
  run("heap=sites,file=other.txt,force=n,sample=1K");
  EXPECT_THAT(jdk.must("cat other.[0-9]*.txt"), ContainsRegex("estimates.*SITES BEGIN"));
}

TEST_F(AgentAlone, AddsATableOnSigquit) {
  on_each_jdk([](const Jdk& each) {
    for (const std::string collector : {"G1", "Z"}) {
      if (each.version() < 17 && collector == "Z") continue;
      // A shell has its background jobs ignore SIGQUIT, unless job control is on.
      each.must("set -m; rm -f in log; mkfifo in; " + each.java() + "-XX:+Use" + collector + R"(GC \
          -agentpath:$AGENT=heap=sites,cutoff=0 KnownCounts 800 wait <in >log &
        exec 3>in; await grep ready log; kill -QUIT $!; await grep 'SITES END' java.hprof.txt
        cp java.hprof.txt early.txt; exec 3>&-; wait $!)");
      EXPECT_EQ(tally(each.profile("early.txt"), "KnownCounts$Tenth").objects(), Objects(80, 800));
      EXPECT_EQ(each.must("grep -c '^SITES BEGIN' java.hprof.txt"), "2\n");
      EXPECT_EQ(each.must("grep ^TRACE java.hprof.txt | sort | uniq -d"), "");
    }
  });
}

TEST_F(AgentAlone, WithoutGcOnlyTheStartAndTheExitArePausedFor) {
  jdk.must(R"(set -m; mkfifo in
    java -Xlog:gc:gc.log -agentpath:$AGENT=heap=sites,cutoff=0,gc=n KnownCounts 800 wait <in >log 2>err &
    exec 3>in; await grep ready log; kill -QUIT $!; await grep 'SITES END' java.hprof.txt
    exec 3>&-; wait $!)");
  EXPECT_EQ(jdk.must("grep -c ForceGarbageCollection gc.log"), "2\n");
  EXPECT_THAT(jdk.scratch.read("err"), HasSubstr("some garbage may count as live"));
  EXPECT_EQ(tally(jdk.profile("java.hprof.txt"), "KnownCounts$Tenth").objects(), Objects(80, 800));
}

TEST_F(AgentAlone, ReportsAfterRunningOutOfMemory) {
  on_each_jdk([](const Jdk& each) {
    for (const std::string flags : {"", "-XX:+ExitOnOutOfMemoryError"}) {
      const Outcome outcome =
          each.run(each.java() + flags + " -Xmx16m -agentpath:$AGENT=heap=sites Scenarios leak");
      if (each.version() > 17 && !flags.empty()) {
        EXPECT_THAT(outcome.err, HasSubstr("before it can report"));
      } else {
        EXPECT_GT(tally(each.profile("java.hprof.txt"), "long[]").live.bytes, 10'000'000) << flags;
      }
    }
  });
}

TEST_F(AgentAlone, RefusesOtherModesAndBadOptionsByName) {
  for (const std::string option :
       {"heap=dump", "heap=all", "cpu=samples", "cpu=times", "monitor=y", "format=b", "msa=y",
        "depth=-1", "depth=many", "cutoff=2", "cutoff=nan", "thread=yes", "sample=2G", "colour"}) {
    const Outcome outcome = run(option);
    EXPECT_EQ(outcome.status, 1) << option;
    EXPECT_THAT(outcome.err, ContainsRegex("^HPROF ERROR: .*" + option));
    EXPECT_EQ(outcome.out, "");
  }
  EXPECT_THAT(run("file=no/such/folder").err, HasSubstr("cannot write"));
  EXPECT_THAT(run("help").out, HasSubstr("cutoff=0.0001"));
}

}  // namespace
}  // namespace cairn::test
