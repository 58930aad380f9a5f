#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "analysis/sketch.h"
#include "formats/cairn/cairn_writer.h"
#include "support/scratch.h"

namespace cairn::test {
namespace {

using nlohmann::json;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Reading : public testing::Test {
 protected:
  Reading() {
    Sketch sketch;
    sketch.site({{"xmalloc", "/s/a.c", 2}, {"load(char const*, int)", "/s/a.c", 7}, {"main"}},
                {900, 9});
    sketch.site({in_libc("puts"), {"main"}}, {100, 1}).kept_by_runtime = true;
    sketch.snapshot(10, {700, 100});
    sketch.snapshot(20, {30, 100});
    sketch.process().timeline[0].extra_bytes = 16;
    sketch.start("helper", 101, 5);
    sketch.site({{"help"}});
    sketch.snapshot(0, {50});
    sketch.snapshot(9, {50});
    scratch.write("a.cairn", write_cairn(sketch.profile));
  }
  json summary(const std::string& arguments) const {
    return json::parse(scratch.must("cairn summary --json " + arguments));
  }
  std::string failure_of(const std::string& script) const {
    const Outcome outcome = scratch.run(script);
    EXPECT_EQ(outcome.status, 2) << script;
    return outcome.err;
  }
  // On a pseudo-terminal.
  std::string on_terminal(const std::string& command) const {
    return scratch.run("TERM=xterm script -qec '" + command + "' /dev/null").out;
  }
  Scratch scratch;
};

TEST_F(Reading, JsonHasThePromisedFields) {
  const json found = summary("a.cairn");
  const json promised = json::parse(R"({
    "complete": true, "warnings": [], "allocations": 10, "allocated_bytes": 1000, "peak_bytes": 800,
    "peak_total_bytes": 816, "live_bytes_at_exit": 30, "runtime_bytes_at_exit": 100, "pid": 100})");
  for (const auto& field : promised.items())
    EXPECT_EQ(found.at(field.key()), field.value()) << field.key();
  EXPECT_EQ(found["holders"][0]["function"], "xmalloc");
  EXPECT_EQ(found["holders"][0]["trace"][1]["function"], "load(char const*, int)");
  EXPECT_EQ(found["processes"].size(), 2);
  EXPECT_EQ(found["combined"]["peak_bytes"], 850);
}

TEST_F(Reading, TakesAProcessAndFilters) {
  EXPECT_EQ(summary("--process helper a.cairn")["peak_bytes"], 50);
  EXPECT_EQ(summary("--alloc-fn-pattern '[wx]mallo[c]' a.cairn")["holders"][0]["line"], 7);
  EXPECT_EQ(summary("--alloc-fn xmalloc --alloc-fn 'load(char const*, int)' a.cairn")["holders"][0]
                                                                                     ["function"],
            "main");
  EXPECT_EQ(summary("a.cairn --ignore-fn=xmalloc")["peak_bytes"], 100);
  EXPECT_EQ(summary("a.cairn --focus=load")["peak_bytes"], 700);
}

TEST_F(Reading, TakesPipesAndCompressedFiles) {
  EXPECT_EQ(summary("- < a.cairn")["peak_bytes"], 800);
  EXPECT_EQ(summary("<(gzip < a.cairn)")["peak_bytes"], 800);
}

TEST_F(Reading, NamesTheCauseOfAFailure) {
  EXPECT_THAT(failure_of("cairn summary absent"), HasSubstr("absent: No such file"));
  EXPECT_THAT(failure_of("cairn summary ."), HasSubstr("is a directory"));
  EXPECT_THAT(failure_of("cairn summary -"), HasSubstr("standard input: is empty"));
  EXPECT_THAT(failure_of("cairn summary /bin/sh"), HasSubstr("is not a profile"));
  EXPECT_THAT(failure_of("truncate -s 2G big; cairn summary big"), HasSubstr("limit is 1 GiB"));
  EXPECT_THAT(failure_of("cairn summary a.cairn --process=9"), HasSubstr("matches no process"));
  EXPECT_THAT(failure_of("cairn summary a.cairn >/dev/full"), HasSubstr("No space left"));
  EXPECT_THAT(failure_of("cairn export a.cairn --format=csv >&-"), HasSubstr("cannot write"));
  EXPECT_THAT(failure_of("cairn export a.cairn --format=csv --at=5"), HasSubstr("with its unit"));
  EXPECT_THAT(failure_of("cairn export a.cairn --format=csv -o ./a.cairn"), HasSubstr("overwrite"));
}

TEST_F(Reading, ATerminalGetsColourButNothingBinary) {
  EXPECT_THAT(on_terminal("env -u NO_COLOR cairn summary a.cairn"), HasSubstr("\033["));
  EXPECT_THAT(on_terminal("NO_COLOR=1 cairn summary a.cairn"), Not(HasSubstr("\033[")));
  EXPECT_THAT(scratch.must("cairn summary a.cairn"), Not(HasSubstr("\033[")));
  EXPECT_THAT(on_terminal("cairn export --format=pprof a.cairn"), HasSubstr("is binary"));
}

TEST_F(Reading, TheExitLeavesOutWhatTheRuntimeKeeps) {
  EXPECT_EQ(scratch.must("cairn export a.cairn --format=folded --at=exit"),
            "main;load(char const*, int);xmalloc 30\n");
}

TEST_F(Reading, AMassifExportKeepsThePeakAndKnowsNoCounts) {
  scratch.must("cairn export a.cairn --format=massif --time-unit=B -o massif.out");
  const json found = summary("massif.out");
  EXPECT_EQ(found["peak_total_bytes"], 816);
  EXPECT_EQ(found["holders"][0]["bytes"], 700);
  for (const char* field : {"allocations", "allocated_bytes", "live_bytes_at_exit"}) {
    EXPECT_TRUE(found.at(field).is_null()) << field;
  }
  EXPECT_THAT(scratch.must("ms_print massif.out"), ContainsRegex(" 816 +800 +16 "));
}

TEST_F(Reading, GoToolPprofReportsTheSameTotals) {
  if (!scratch.has_program("go")) GTEST_SKIP() << "go is not installed";
  scratch.must("cairn export a.cairn --format=pprof -o a.pb.gz");
  EXPECT_THAT(scratch.must("CGO_ENABLED=0 go tool pprof -top a.pb.gz"), HasSubstr("of 800B total"));
  EXPECT_THAT(scratch.must("CGO_ENABLED=0 go tool pprof -top -alloc_objects a.pb.gz"),
              HasSubstr("of 10 total"));
}

TEST_F(Reading, PastedReportsGiveTheirPeaksAndHolders) {
  if (!std::filesystem::exists(corpus_dir())) GTEST_SKIP() << "the corpus is absent";
  for (const auto& [name, peak, holder] : {std::tuple{"qt-pull", 1064600, "QString::resize"},
                                           {"xerces-dom", 2277520, "ReadFile"},
                                           {"ignored", 800, "main"},
                                           {"lto-link", 88575592, "grow_pod"}}) {
    const json found = summary("$CORPUS/pasted/" + std::string(name) + ".ms_print.txt");
    EXPECT_EQ(found["peak_total_bytes"], peak);
    EXPECT_THAT(found["holders"][0]["function"].get<std::string>(), HasSubstr(holder));
  }
}

}  // namespace
}  // namespace cairn::test
