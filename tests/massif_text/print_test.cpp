#include <gmock/gmock.h>

#include "base/error.h"
#include "formats/cairn/cairn_writer.h"
#include "massif_text/profiles.h"
#include "support/scratch.h"

namespace cairn::test {
namespace {

using testing::HasSubstr;

// `same FILE OPTION...` fails unless both programs print the same. ms_print cuts a line at '#', so
// both get a copy in which that is another character.
const std::string kSameAsMsPrint = R"(
  set -e
  same() {
    sed '/^#/!s/#/~/g' "$1" > copy; shift
    ms_print "$@" copy > theirs 2> /dev/null
    cairn print "$@" copy > ours
    diff theirs ours >&2
  }
)";

class Print : public testing::Test {
 protected:
  void SetUp() override {
    if (!scratch.has_program("ms_print")) GTEST_SKIP() << "ms_print is not installed";
  }
  Scratch scratch;
};

class PrintCorpus : public Print, public testing::WithParamInterface<const char*> {};

TEST_P(PrintCorpus, EqualsMsPrint) {
  if (!std::filesystem::exists(corpus_dir())) GTEST_SKIP() << "no corpus of real profiles";
  EXPECT_EQ(scratch.must(kSameAsMsPrint + fmt::format(R"(
    for file in "$CORPUS"/massif/*.massif; do
      case $file in *junk*|*heaptrack*) continue; esac
      same "$file" {}
      echo
    done | wc -l)",
                                                      GetParam())),
            "17\n");
}

INSTANTIATE_TEST_SUITE_P(Options, PrintCorpus,
                         testing::Values("", "--threshold=0 --x=131 --y=7",
                                         "--threshold=12.5% --x=4 --y=49"));

TEST_F(Print, ScalesItsAxesAsMsPrintDoes) {
  scratch.must(kSameAsMsPrint + R"(
    for row in 'B 999 1000' 'ms 1000 102399' 'ms 3599999 1023999' 'ms 3600000 0' 'i 0 7' \
               'i 10239999 1125899906842624' 'i 4000000000000000000 4000000000000000000'; do
      set -- $row
      { printf 'cmd: a\ntime_unit: %s\n' $1
        printf 'snapshot=%s\ntime=%s\nmem_heap_B=%s\nmem_heap_extra_B=0\nmem_stacks_B=0\n%b\n' \
          0 0 $3 heap_tree=empty 2 $(($2 / 3)) $(($3 / 2)) 'heap_tree=peak\nn0: 0 root' \
          3 $2 $(($3 / 3)) heap_tree=empty
      } > file
      same file --y=11
    done)");
}

TEST_F(Print, OpensWhatMsPrintRejects) {
  if (!std::filesystem::exists(corpus_dir())) GTEST_SKIP() << "no corpus of real profiles";
  const Outcome junk = scratch.run("cairn print $CORPUS/massif/hand-edited-junk.massif");
  EXPECT_EQ(junk.status, 0);
  EXPECT_THAT(junk.out, HasSubstr("->98.43% (9,000B) 0x1091A4: main (massif_example.c:20)\n"));
  EXPECT_THAT(junk.err, HasSubstr("line 22 and 1 more: skipped"));
  EXPECT_THAT(scratch.must("cairn print $CORPUS/massif/heaptrack-david.massif"),
              HasSubstr("  2             77          646,839"));
}

TEST_F(Print, ShowsARecordingAsMsPrintShowsItsExport) {
  Recording recording;
  recording.profile.time_units = {TimeUnit::milliseconds, TimeUnit::bytes};
  const FrameId main = recording.frame(0x30, {"main"});
  const SiteId large = recording.site({recording.frame(0x10, {"{lambda()#1}"}), main});
  const SiteId small = recording.site({recording.frame(0x20, {"small"}), main});
  for (std::uint64_t index = 0; index < 250; ++index) {
    recording.snapshot({{large, index == 77 ? 90'000 : 100 * index}, {small, 8}});
  }
  recording.process().peak = 77;
  scratch.write("p.cairn", write_cairn(recording.profile));

  const std::string report = scratch.must("cairn print p.cairn --time-unit=B");
  EXPECT_THAT(report, HasSubstr("ms_print arguments: p.cairn --time-unit=B\n"));
  EXPECT_THAT(report, HasSubstr("Number of snapshots: 100\n"));
  EXPECT_THAT(report, HasSubstr("->99.99% (90,000B) 0x10: {lambda()#1} (prog.c:7)\n"));
  scratch.must(kSameAsMsPrint + R"(
    cairn export --format=massif p.cairn > exported
    same exported
    diff <(cairn print p.cairn | sed 4d) <(cairn print exported | sed 4d) >&2)");
}

TEST_F(Print, NamesWhatIsWrongWithItsOptions) {
  scratch.write("file",
                "cmd: a\ntime_unit: i\nsnapshot=0\ntime=0\nmem_heap_B=0\nmem_heap_extra_B=0\n"
                "mem_stacks_B=0\nheap_tree=empty\n");
  for (const auto& [option, cause] : {std::pair{"--threshold=-1", "not a percentage"},
                                      {"--threshold=nan", "not a percentage"},
                                      {"--x=3", "--x"},
                                      {"--time-unit=B", "no time in 'B', only in 'i'"}}) {
    const Outcome outcome = scratch.run(std::string("cairn print file ") + option);
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  const Outcome two = scratch.run("cairn print file other");
  EXPECT_EQ(two.status, 0);
  EXPECT_THAT(two.err, HasSubstr("only file is printed"));
}

}  // namespace
}  // namespace cairn::test
