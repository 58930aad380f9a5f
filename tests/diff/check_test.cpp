#include <gmock/gmock.h>

#include "support/scratch.h"

namespace cairn::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

// a.cairn has a peak of 1,000,750 bytes, 1,002 allocations, and 750 bytes of leaks.
class Check : public testing::Test {
 protected:
  Check() {
    scratch.must(
        "gcc -g -o leaky \"$SRC/tests/diff/programs/leaky.c\"; cairn run -o a.cairn ./leaky 1000");
  }
  // All that it printed.
  std::string expect(int status, const std::string& arguments) const {
    const Outcome outcome = scratch.run("cairn check " + arguments);
    EXPECT_EQ(outcome.status, status) << arguments << "\n" << outcome.out << outcome.err;
    return outcome.out + outcome.err;
  }
  std::string refusal_of(const std::string& command) const {
    scratch.run("rm -f b.cairn; cairn run -o b.cairn " + command);
    EXPECT_EQ(scratch.run("cairn export --format=digest b.cairn").status, 2) << command;
    expect(2, "a.cairn --baseline=b.cairn --max-growth=1G");
    return expect(2, "b.cairn --max-peak=1G");
  }
  Scratch scratch;
};

TEST_F(Check, EachLimitIsExactAndNamesTheSites) {
  expect(0, "a.cairn --max-peak=1000750 --max-leaked=750 --max-allocations=1002");
  EXPECT_THAT(expect(1, "a.cairn --max-peak=1000749"), ContainsRegex("work +leaky.c:12"));
  EXPECT_THAT(expect(1, "a.cairn --max-allocations=1001"), ContainsRegex("1,000 +work"));
  const std::string leaks = expect(1, "a.cairn --max-peak=1M --max-leaked=749");
  EXPECT_THAT(leaks, ContainsRegex("700 B +fill_cache +leaky.c:8"));
  EXPECT_THAT(leaks, Not(HasSubstr("work")));
}

TEST_F(Check, TakesSizesAsPeopleTypeThem) {
  for (const std::string size :
       {"1M", "'1.5 GiB'", "978kb", "0.96MB", "1,000,750", "'2 mib'", "1Mi"}) {
    expect(0, "a.cairn --max-peak=" + size);
  }
  for (const std::string size : {"977kb", "'0.9 MiB'", "0"})
    expect(1, "a.cairn --max-peak=" + size);
  for (const std::string size : {"''", "-5M", "1,5G", "lots", "5%", "nan", "99999999999T"}) {
    EXPECT_THAT(expect(2, "a.cairn --max-leaked=1M --max-peak " + size), HasSubstr("--max-peak"));
  }
}

TEST_F(Check, NeedsALimit) {
  EXPECT_THAT(expect(2, "a.cairn"), HasSubstr("no limit"));
  EXPECT_THAT(expect(2, "a.cairn --max-growth=5%"), HasSubstr("needs --baseline"));
  EXPECT_THAT(expect(2, "a.cairn --baseline=a.cairn"), HasSubstr("needs a limit"));
  EXPECT_THAT(expect(2, "a.cairn --baseline=a.cairn --max-growth=5"), HasSubstr("5%"));
}

TEST_F(Check, JudgesGrowthAgainstAProfileOrItsDigest) {
  scratch.must(R"(
    cairn run -o b.cairn ./leaky 1100
    cairn export --format=digest a.cairn -o a.json
    cairn export --format=massif a.cairn -o a.out
    { printf '\xef\xbb\xbf'; sed 's/$/\r/' a.json; } > windows.json
    sed '2d; $s/}/, "cairn_digest": 1}/' a.json > reordered.json)");
  for (const std::string baseline :
       {"a.cairn", "a.json", "windows.json", "reordered.json", "a.out"}) {
    const std::string against = "b.cairn --baseline=" + baseline;
    expect(0, against + " --max-growth=10%");
    expect(0, against + " --max-growth=100000B");
    EXPECT_THAT(expect(1, against + " --max-growth=9.9%"), ContainsRegex("[+]97.7 KiB +work"));
  }
  expect(0, "a.cairn --baseline=b.cairn --max-growth=0%");
  EXPECT_THAT(expect(2, "b.cairn --baseline=a.json --max-growth=5% --ignore-fn=work"),
              HasSubstr("give the same filters"));
  scratch.must("head -n -3 a.json > cut.json");
  EXPECT_THAT(expect(2, "b.cairn --baseline=cut.json --max-growth=50%"), HasSubstr("damaged"));
}

TEST_F(Check, SuppressesKnownLeaks) {
  EXPECT_THAT(expect(1, "a.cairn --max-leaked=0 --suppress='fill_*'"), Not(HasSubstr("fill_")));
  expect(0, "a.cairn --max-leaked=0 --suppress=main");
  scratch.write("known", "\xEF\xBB\xBF# Ours\r\n\r\nfill_cache  # kept\r\nleak:get_n\r\nstale\r\n");
  const std::string said = expect(0, "a.cairn --max-leaked=0 --suppressions=known");
  EXPECT_THAT(said, HasSubstr("750 B suppressed"));
  EXPECT_THAT(said, HasSubstr("stale matched no leak"));
  expect(1, "a.cairn --max-peak=1000749 --max-leaked=0 --suppress='*'");
  scratch.write("memcheck", "{\n name\n Memcheck:Leak\n fun:*\n}\n");
  EXPECT_THAT(expect(2, "a.cairn --max-leaked=0 --suppressions=memcheck"), HasSubstr("Valgrind"));
  expect(2, "a.cairn --max-leaked=0 --suppressions=absent");
}

TEST_F(Check, RefusesAProfileThatProvesNothing) {
  scratch.must("gcc -static -o static \"$SRC/tests/diff/programs/leaky.c\"");
  EXPECT_THAT(refusal_of("./leaky"), HasSubstr("empty"));
  EXPECT_THAT(refusal_of("./leaky 10 die"), HasSubstr("cut short"));
  EXPECT_THAT(refusal_of("sh -c './leaky 10 die; true'"), HasSubstr("cut short"));
  EXPECT_THAT(refusal_of("sh -c './static 10; true'"), HasSubstr("static"));
  EXPECT_THAT(refusal_of("sh -c ./absent"), HasSubstr("did not start"));
  EXPECT_THAT(refusal_of("--no-children sh -c './leaky 10; true'"), HasSubstr("only sh"));
  scratch.must("touch empty; head -c -9 a.cairn > cut");
  scratch.must("cairn export --format=massif a.cairn | head -n -2 > cut.out");
  for (const std::string file : {"empty", "cut", "cut.out", "absent"}) {
    expect(2, file + " --max-peak=1G");
  }
}

TEST_F(Check, RefusesAJvmThatWasRecordedAsANativeProgram) {
  if (!scratch.has_program("java")) GTEST_SKIP() << "there is no JVM";
  EXPECT_THAT(refusal_of("java -version"), HasSubstr("--jvm"));
  expect(0, "b.cairn --max-peak=1G --process='#1'");
}

TEST_F(Check, JudgesTheProgramAndNotTheShellAroundIt) {
  scratch.must("cairn run -o b.cairn bash -c './leaky 1; ./leaky 2; true'");
  expect(0, "b.cairn --max-peak=2750 --max-leaked=750");
  expect(1, "b.cairn --max-peak=2749");
}

TEST_F(Check, RefusesALimitThatTheFormatCannotJudge) {
  scratch.must("cairn export --format=massif a.cairn -o a.out");
  expect(1, "a.out --max-peak=900K");
  expect(2, "a.out --max-leaked=1G");
  expect(2, "a.out --max-allocations=1G");
}

}  // namespace
}  // namespace cairn::test
