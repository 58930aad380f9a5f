// Runs that `cairn check` must not pass, and growth that it must notice.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "analysis/sketch.h"
#include "formats/cairn/cairn_writer.h"
#include "support/scratch.h"

namespace cairn::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class CheckOutcomes : public testing::Test {
 protected:
  void build(const std::string& program) const {
    scratch.must(fmt::format("gcc -g -o {0} \"$SRC/tests/diff/programs/{0}.c\"", program));
  }
  // Makes NAME.cairn, and its digest NAME.json.
  void record(const std::string& name, const std::string& command) const {
    scratch.must(fmt::format("cairn run -o {0}.cairn {1}", name, command));
    digest(name);
  }
  void digest(const std::string& name, const std::string& options = "") const {
    scratch.must(
        fmt::format("cairn export --format=digest {0}.cairn -o {0}.json {1}", name, options));
  }
  // All that it printed.
  std::string check(int status, const std::string& arguments) const {
    const Outcome outcome = scratch.run("cairn check " + arguments);
    EXPECT_EQ(outcome.status, status) << arguments << "\n" << outcome.out << outcome.err;
    return outcome.out + outcome.err;
  }
  // Against old.cairn and against old.json, which must agree.
  std::string check_growth(int status, const std::string& arguments) const {
    std::string said = check(status, arguments + " --baseline=old.cairn");
    EXPECT_EQ(check(status, arguments + " --baseline=old.json"), said);
    return said;
  }
  Scratch scratch;
};

TEST_F(CheckOutcomes, ARunThatIsKilledTogetherWithCairnIsNotPassed) {
  build("hold");
  const auto kill_run = [&](const std::string& file) {
    scratch.must(fmt::format(R"sh(
      rm -f holding; set -m
      cairn run -o {0} ./hold 5 0 &
      for _ in $(seq 1000); do [ -e holding ] && break; sleep 0.02; done
      kill -KILL -- -$!; wait; [ -e holding ])sh",
                             file));
  };
  kill_run("a.cairn");
  EXPECT_THAT(check(2, "a.cairn --max-peak=10M"), HasSubstr("cut short"));

  record("b", "./hold 1");
  kill_run("b.cairn");
  EXPECT_THAT(check(2, "b.cairn --max-peak=10M"), HasSubstr("cut short"));
  check(2, "b.json --baseline=b.cairn --max-growth=5%");
  EXPECT_EQ(scratch.run("cairn export --format=digest b.cairn").status, 2);
  EXPECT_THAT(scratch.run("cairn summary b.cairn").err, HasSubstr("earlier run"));

  scratch.must(R"sh(rm -r "$(readlink a.cairn.recording)" "$(readlink b.cairn.recording)")sh");
  check(2, "b.cairn --max-peak=10M");
  scratch.must("rm b.cairn.recording");
  check(0, "b.cairn --max-peak=10M");
}

TEST_F(CheckOutcomes, AChildThatCrashesUnderSystemIsNotPassed) {
  build("hold");
  scratch.must(R"(
    echo 'int system(const char*); int main() { system("exec ./hold 5 11"); }' | gcc -xc - -o driver
    cairn run -o a.cairn ./driver)");
  EXPECT_THAT(check(2, "a.cairn --max-peak=10M"), HasSubstr("cut short"));
}

TEST_F(CheckOutcomes, AnUnknownEndingIsNotPassedUnlessTheFormatHasNone) {
  Sketch sketch;
  for (const std::uint64_t bytes : {2000, 1000}) {
    if (bytes == 1000) sketch.start("./helper", 101);
    sketch.site({{"main", "/src/a.c", 1}}, {bytes, 1});
    sketch.snapshot(1, {bytes});
  }
  sketch.process().ending = {};
  scratch.write("a.cairn", write_cairn(sketch.profile));
  EXPECT_THAT(check(2, "a.cairn --max-peak=1M"), HasSubstr("helper did not exit"));
  for (const std::string format : {"massif", "hprof"}) {
    scratch.must("cairn export a.cairn -o a.txt --format=" + format);
    check(0, "a.txt --max-peak=2000");
    check(1, "a.txt --max-peak=1999");
  }
}

TEST_F(CheckOutcomes, AServerMayBeMeantToEndBySigterm) {
  build("hold");
  scratch.run("cairn run -o old.cairn ./hold 1 15; cairn run -o new.cairn ./hold 2 15");
  EXPECT_THAT(check(2, "old.cairn --max-peak=1M"), HasSubstr("--allow-sigterm"));
  check(0, "old.cairn --max-peak=1M --max-leaked=1M --allow-sigterm");
  check(1, "new.cairn --max-leaked=1M --allow-sigterm");
  digest("old", "--allow-sigterm");
  check_growth(0, "new.cairn --max-growth=1M --max-leaked-growth=100% --allow-sigterm");
  check_growth(1, "new.cairn --max-growth=5% --allow-sigterm");
  scratch.run("cairn run -o new.cairn ./hold 1 9");
  check(2, "new.cairn --max-peak=1M --allow-sigterm");
}

TEST_F(CheckOutcomes, ASmallerProgramThatAShellSawKilledIsNotPassed) {
  build("hold");
  scratch.must("cairn run -o a.cairn sh -c './hold 5; ./hold 1 15; true'");
  EXPECT_THAT(check(2, "a.cairn --max-peak=10M"), HasSubstr("--allow-sigterm"));
  check(0, "a.cairn --max-peak=10M --allow-sigterm");
}

TEST_F(CheckOutcomes, AScriptThatTimedOutOrHadACrashIsNotPassed) {
  build("hold");
  scratch.must(R"(echo 'int main() { return *(volatile int*)0; }' | gcc -xc - -o late)");
  for (const std::string command :
       {"timeout 1 sh -c './hold 5; sleep 9; ./hold 50'",
        R"(sh -c "timeout -s KILL 1 sh -c './hold 5; sleep 9; ./hold 50' | cat")",
        "sh -c './hold 5; PATH=. late; true'"}) {
    scratch.run("cairn run -o a.cairn " + command);
    EXPECT_THAT(check(2, "a.cairn --max-peak=10M"), HasSubstr("cut short")) << command;
  }
}

TEST_F(CheckOutcomes, AForkedChildLeaksOnlyItsOwnBlocks) {
  build("forks");
  record("old", "./forks");
  record("new", "./forks leak");
  for (const std::string file : {".cairn", ".cairn --alloc-fn=main", ".json"}) {
    check(0, "old" + file + " --max-leaked=0");
    check(0, "new" + file + " --max-leaked=300");
    check(1, "new" + file + " --max-leaked=299");
  }
  check_growth(1, "new.cairn --max-leaked-growth=0");
}

TEST_F(CheckOutcomes, AFilteredPeakIsJudgedOnlyAsFarAsItIsProven) {
  build("phases");
  scratch.must("cairn run -o old.cairn ./phases");
  const std::uint64_t truth = (90 << 20) + 1000;
  EXPECT_THAT(check(1, "old.cairn --focus=parse --max-peak=1M"),
              ContainsRegex("90.0 MiB +parse +phases.c"));
  check(0, fmt::format("old.cairn --focus=parse --max-peak={}", truth));
  EXPECT_THAT(check(2, fmt::format("old.cairn --focus=parse --max-peak={}", truth - 1)),
              HasSubstr("the true peak is between"));
  check(1, fmt::format("old.cairn --focus=parse --max-peak={} --max-allocations=1", truth - 1));
  EXPECT_THAT(scratch.must("cairn summary old.cairn --focus=parse 2>&1"), HasSubstr("approximate"));

  EXPECT_THAT(check(0, "old.cairn --focus=table --max-peak=1M"), Not(HasSubstr("approximate")));
  check(0, "old.cairn --ignore-fn=other --max-peak=92M");
  check(1, "old.cairn --ignore-fn=other --max-peak=89M");
  EXPECT_THAT(check(0, "old.cairn --alloc-fn=other --max-peak=102M"), Not(HasSubstr("at most")));

  digest("old", "--focus=parse");
  check_growth(2, "old.cairn --focus=parse --max-growth=0%");
  check_growth(0, "old.cairn --focus=parse --max-growth=1%");

  scratch.must("cairn export --format=massif old.cairn -o old.out");
  EXPECT_THAT(check(2, "old.out --ignore-fn=other --max-peak=10M"), HasSubstr("Massif"));
  check(0, "old.out --ignore-fn=other --max-peak=102M");
}

TEST_F(CheckOutcomes, GrowthIsNoticedInEveryProcess) {
  build("hold");
  scratch.must("cp hold helper; cp hold extra; cp hold renamed");
  const auto run_of = [&](const std::string& commands) {
    scratch.must(fmt::format("cairn run -o new.cairn sh -c '{}; true'", commands));
    return std::string("new.cairn --max-growth=5%");
  };
  record("old", "sh -c './hold 100; ./hold 20; ./helper 5; true'");
  check_growth(0, run_of("./helper 5; ./hold 20; ./hold 100"));
  check_growth(0, run_of("./hold 100; ./hold 20; ./renamed 5"));
  check_growth(0, run_of("./hold 20; ./helper 5"));
  EXPECT_THAT(check_growth(1, run_of("./hold 100; ./hold 30; ./helper 5")),
              HasSubstr("20.0 MiB → 30.0 MiB"));
  EXPECT_THAT(check_growth(1, run_of("./hold 100; ./hold 5; ./helper 20")),
              AllOf(HasSubstr("5.00 MiB → 20.0 MiB"), HasSubstr("in helper")));
  check_growth(1, "new.cairn --max-growth=5% --process=helper");
  check_growth(0, "new.cairn --max-growth=5% --process=hold");
  EXPECT_THAT(check_growth(1, run_of("./hold 100; ./extra 2; ./hold 20; ./helper 5")),
              ContainsRegex("in extra .*which the baseline does not have"));
  check_growth(0, "new.cairn --max-growth=2M");

  record("new", "sh -c './helper 5; ./hold 20; ./hold 100; true'");
  EXPECT_EQ(scratch.read("new.json"), scratch.read("old.json"));
  EXPECT_EQ(scratch.must("cairn export --format=digest old.json"), scratch.read("old.json"));
}

TEST_F(CheckOutcomes, AllocationsAndLeaksHaveGrowthLimits) {
  build("callers");
  record("old", "./callers 1 1 95 50");
  record("new", "./callers 1 1 195 80");
  check_growth(0, "new.cairn --max-growth=0% --max-allocations-growth=100 --max-leaked-growth=30B");
  check_growth(0, "new.cairn --max-allocations-growth=100% --max-leaked-growth=60%");
  EXPECT_THAT(check_growth(1, "new.cairn --max-allocations-growth=99"),
              ContainsRegex("[+]100 +churn"));
  EXPECT_THAT(check_growth(1, "new.cairn --max-leaked-growth=59%"),
              ContainsRegex("[+]30 B +forget"));
  EXPECT_THAT(check(2, "new.cairn --max-leaked-growth=0"), HasSubstr("needs --baseline"));
  scratch.must("cairn export --format=massif old.cairn -o old.out");
  EXPECT_THAT(check(2, "new.cairn --baseline=old.out --max-allocations-growth=1G"),
              HasSubstr("by the baseline old.out"));
}

TEST_F(CheckOutcomes, BytesFromSeveralCallersAreSplitAmongThem) {
  build("callers");
  record("old", "./callers 10 10 0 1");
  record("new", "./callers 16 14 0 1");
  EXPECT_THAT(check_growth(1, "new.cairn --max-growth=5%"),
              AllOf(HasSubstr("+6.00 MiB from thumbnails; +4.00 MiB from fonts"),
                    HasSubstr("+384 KiB from icons; +256 KiB from glyphs")));
  const json row = json::parse(scratch.must("cairn diff --json old.json new.json"))["changes"][0];
  EXPECT_EQ(row["caller"], nullptr);
  EXPECT_EQ(row["callers"][1]["function"], "fonts");
  EXPECT_EQ(row["callers"][1]["delta_bytes"], 4 << 20);

  record("new", "./callers 10 14 0 1");
  EXPECT_THAT(check_growth(1, "new.cairn --max-growth=5%"), ContainsRegex("  from fonts\n"));
  record("new", "./callers 13 7 0 1");
  EXPECT_THAT(scratch.must("cairn diff old.json new.cairn"),
              AllOf(HasSubstr("+3.00 MiB from thumbnails"), HasSubstr("-3.00 MiB from fonts")));
}

// released/callers.json is of "./callers 10 10 100 50".
TEST_F(CheckOutcomes, ADigestOfTheFirstReleaseIsStillABaseline) {
  build("callers");
  scratch.must("cp \"$SRC/tests/diff/released/callers.json\" old.json");
  const std::string limits =
      "new.cairn --baseline=old.json --max-growth=0% --max-leaked-growth=0 "
      "--max-allocations-growth=0";
  record("new", "./callers 10 10 100 50");
  check(0, limits);
  for (const std::string options : {"", "--at=exit", "--metric=allocated", "--metric=count"}) {
    EXPECT_THAT(scratch.must("cairn diff old.json new.cairn " + options), HasSubstr("No changes"));
  }
  record("new", "./callers 26 14 100 50");
  EXPECT_THAT(check(1, limits),
              AllOf(ContainsRegex("[+]20.0 MiB +buffer"), Not(HasSubstr("from"))));
  record("new", "sh -c './callers 10 10 100 50; ./callers 1 1 1 1; true'");
  EXPECT_THAT(check(0, limits), HasSubstr("the baseline has one process"));
}

TEST_F(CheckOutcomes, AJavaPeakThatIsNotVouchedForIsNotPassed) {
  const auto write = [&](const std::string& name, JavaPeak::Method method, std::uint64_t interval) {
    Sketch sketch;
    sketch.profile.subject = Subject::java_objects;
    sketch.profile.sample_interval_bytes = interval;
    sketch.site({{"Cache.main", "Cache.java", 3}}, {9000, 9});
    sketch.snapshot(1, {1000});
    sketch.process().java_peak = {method, 500, 9000};
    scratch.write(name + ".cairn", write_cairn(sketch.profile));
    digest(name);
  };
  write("forced", JavaPeak::Method::forced_collections, 0);
  write("unforced", JavaPeak::Method::own_collections, 0);
  write("sampled", JavaPeak::Method::own_collections, 4096);
  write("unknown", JavaPeak::Method::unknown, 0);
  for (const std::string kind : {".cairn", ".json"}) {
    check(0, "forced.cairn --max-peak=1000 --max-growth=0% --baseline=forced" + kind);
    for (const std::string name : {"unforced", "sampled", "unknown"}) {
      EXPECT_THAT(check(2, name + kind + " --max-peak=2000"), HasSubstr("record "));
      check(2, name + kind + " --max-growth=5% --baseline=forced.cairn");
      EXPECT_THAT(check(2, fmt::format("forced.cairn --max-growth=5% --baseline={}{}", name, kind)),
                  HasSubstr("in the baseline"));
      check(0, name + kind + " --max-allocations=9");
    }
    check(0, "unforced" + kind + " --max-peak=9000");
    check(1, "unforced" + kind + " --max-peak=499");
  }
  const std::string released = "\"$SRC/tests/diff/released/java.json\" ";
  check(2, released + "--max-peak=1G");
  check(0, released + "--focus='Cache.*' --max-allocations-growth=0 --baseline " + released);
}

class NothingIsFreed : public CheckOutcomes {
 protected:
  NothingIsFreed() {
    scratch.must(
        "g++ -g -o dwarfed \"$SRC/tests/diff/programs/dwarfed.cpp\"\n"
        "cairn run -o a.cairn ./dwarfed");
  }
  json changes(const std::string& arguments) const {
    return json::parse(scratch.must("cairn diff --json " + arguments))["changes"];
  }
  void expect_only_growth(const std::string& arguments) const {
    const json rows = changes(arguments);
    EXPECT_FALSE(rows.empty());
    for (const json& row : rows) {
      EXPECT_GT(row["delta_bytes"], 0) << arguments << rows.dump(1);
      EXPECT_NE(row["how"], "new") << arguments << rows.dump(1);
      for (const json& caller : row["callers"]) {
        EXPECT_GT(caller["delta_bytes"], 0) << arguments << rows.dump(1);
      }
    }
  }
};

TEST_F(NothingIsFreed, WhatTheRuntimeKeepsIsNotFreedAtTheExit) {
  EXPECT_EQ(changes("a.cairn a.cairn --old-at=peak --at=exit"), json::array());
  expect_only_growth("a.cairn a.cairn --old-at=1MB --at=exit");
}

TEST_F(NothingIsFreed, WhatFallsUnderMassifsThresholdIsNotFreed) {
  if (!scratch.has_program("valgrind")) GTEST_SKIP() << "Valgrind is not installed";
  for (const std::string threshold : {"1", "4"}) {
    SCOPED_TRACE(threshold);
    scratch.must(
        "valgrind -q --tool=massif --time-unit=B --detailed-freq=1 --peak-inaccuracy=0 "
        "--massif-out-file=a.out --threshold=" +
        threshold + " ./dwarfed; cairn print a.out > a.txt");
    for (const std::string file : {"a.out", "a.txt"}) {
      expect_only_growth(fmt::format("{0} {0} --old-at=10MB", file));
      for (const std::string at : {"", " --at=exit"}) {
        EXPECT_EQ(changes(fmt::format("{} a.cairn {}", file, at)), json::array());
        EXPECT_EQ(changes(fmt::format("a.cairn {} {}", file, at)), json::array());
      }
    }
  }
}

}  // namespace
}  // namespace cairn::test
