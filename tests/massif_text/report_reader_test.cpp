#include <gmock/gmock.h>

#include "base/error.h"
#include "formats/load.h"
#include "massif_text/profiles.h"
#include "support/scratch.h"

namespace cairn::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string kReportStart =
    "Command: ./prog\nMassif arguments: (none)\nms_print arguments: out\n"
    "Number of snapshots: 2\nDetailed snapshots: [1 (peak)]\n"
    "n time(ms) total(B) useful-heap(B) extra-heap(B) stacks(B)\n0 0 0 0 0 0\n";
const std::string kPeakRow = "1 1,500 1,010 1,000 10 0\n";
const std::string kRoot = "99.01% (1,000B) (heap allocation functions) --alloc-fns, etc.\n";
const std::string kCollapsedTree = kRoot +
                                   "->49.50% (500B) 0x1: a (p.c:1)\n"
                                   "->49.50% (500B) 0x2: b (p.c:1)\n"
                                   "->49.50% (500B) 0x3: c (p.c:1)\n";
const std::string kReport = kReportStart + kPeakRow + kCollapsedTree;

TEST(ReportReader, TellsASiblingFromAChildByTheSizes) {
  const Profile profile = parse_profile(kReport);
  EXPECT_EQ(holders(profile, 1), (Holders{{"a", 500}, {"b c", 500}}));
  EXPECT_EQ(profile.processes.front().timeline[1].time.microseconds, 1'500'000U);
  EXPECT_TRUE(profile.warnings.empty());
}

TEST(ReportReader, WarnsWhereTheSizesCannotTell) {
  const Profile profile = parse_profile(kReport +
                                        "->00.00% (0B) 0x4: d (p.c:1)\n"
                                        "->00.00% (0B) 0x5: e (p.c:1)\n");
  EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("is a guess")));
  EXPECT_TRUE(profile.complete);
}

TEST(ReportReader, JoinsLinesThatATerminalWrapped) {
  const std::string name(150, 'f');
  const std::string line = "->99.01% (1,000B) 0x1: " + name + " (p.c:1)";
  const std::string start = kReportStart + kPeakRow + kRoot;
  for (std::size_t width = 70; width < 100; ++width) {
    std::string text = start;
    for (std::size_t at = 0; at < line.size(); at += width) text += line.substr(at, width) + "\n";
    const Profile profile = parse_profile(text);
    EXPECT_EQ(holders(profile, 1), (Holders{{name, 1000}})) << width;
    EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("was wrapped")));
  }
}

TEST(ReportReader, ReadsAPagesSource) {
  const std::string text = replaced(replaced(kReport, " a ", " a&lt;T&amp;> "), ">", "&gt;");
  EXPECT_EQ(holders(parse_profile(text), 1), (Holders{{"a<T&>", 500}, {"b c", 500}}));
}

TEST(ReportReader, NamesUtf16) {
  EXPECT_THAT([] { parse_profile(std::string_view("\xFF\xFEn\0", 4)); },
              testing::ThrowsMessage<Error>(HasSubstr("UTF-16")));
}

TEST(ReportReader, TakesNoAddressOfMassifsForAnOffset) {
  const Scratch scratch;
  scratch.write("report", kReportStart + kPeakRow + kRoot +
                              "->99.01% (1,000B) 0x48FB7B9: ??? (in /lib/libx.so)\n");
  EXPECT_THAT(scratch.must("cairn summary report"), HasSubstr("0x48fb7b9 in libx.so"));
}

TEST(ReportReader, LeavesAQuotedMassifFileToItsOwnReader) {
  const std::string file =
      "desc: (none)\ncmd: ./prog\ntime_unit: B\n#---\nsnapshot=0\n#---\ntime=9\nmem_heap_B=7\n"
      "mem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=peak\nn1: 7 (heap)\n n0: 7 0x1: a (p.c:1)\n";
  for (const char* gutter : {"\n> ", "\n  12  ", "\n3: ", "\n2026-01-02T03:04:05.678Z "}) {
    const Profile profile = parse_profile(replaced(file, "\n", gutter).insert(0, gutter));
    EXPECT_EQ(holders(profile, 0), (Holders{{"a", 7}})) << gutter;
    EXPECT_THAT(profile.warnings, testing::IsEmpty());
  }
}

TEST(ReportReader, SaysWhatIsMissing) {
  const auto expect_missing = [](const std::string& text, const std::string& warning) {
    const Profile profile = parse_profile(text);
    EXPECT_FALSE(profile.complete);
    EXPECT_THAT(profile.warnings, Contains(HasSubstr(warning)));
  };
  expect_missing(kReportStart, "the peak, snapshot 1, is not in the text");
  expect_missing(kReportStart + kPeakRow, "snapshot 1: the tree is missing");
  expect_missing(kReport.substr(0, kReport.find("->49.50% (500B) 0x2")), "does not add up");
  expect_missing(kReport.substr(0, kReport.size() - 4), "line 12: a node that is cut short");
  expect_missing(kReportStart + kCollapsedTree, "belongs to no row");
  expect_missing(kReport.substr(kReport.find("n time")), "the start of the report is missing");
  expect_missing(kReport + kReport, "a second report starts");
  expect_missing(kCollapsedTree, "no row above it");
  EXPECT_EQ(holders(parse_profile(kCollapsedTree), 0), (Holders{{"a", 500}, {"b c", 500}}));
  EXPECT_THROW(parse_profile(kReport.substr(0, kReport.find("0 0 0"))), Error);
}

TEST(ReportReader, RecoversReportsAsTheyWerePosted) {
  if (!std::filesystem::exists(corpus_dir())) GTEST_SKIP() << "no corpus of real profiles";
  struct Posted {
    std::string name;
    std::uint64_t largest_total;
    std::size_t snapshots;
    bool complete;
    std::size_t warnings;
  };
  for (const Posted& posted : {Posted{"qt-pull", 1064600, 90, true, 0},
                               {"xerces-dom", 2277520, 67, true, 1},
                               {"ignored", 800, 5, true, 0},
                               {"lto-link", 88575592, 67, false, 3}}) {
    const std::string text = read_file(corpus_dir() / "pasted" / (posted.name + ".ms_print.txt"));
    const Profile clean = parse_profile(text);
    const Process& process = clean.processes.front();
    EXPECT_EQ(std::ranges::max(process.timeline, {}, &Snapshot::total_bytes).total_bytes(),
              posted.largest_total);
    EXPECT_EQ(process.timeline.size(), posted.snapshots);
    EXPECT_EQ(clean.complete, posted.complete);
    EXPECT_THAT(clean.warnings, testing::SizeIs(posted.warnings)) << posted.name;
    const Profile saved = parse_profile("\xEF\xBB\xBF" + replaced(text, "\n", "  \r\n\r\n"));
    EXPECT_TRUE(saved.processes == clean.processes) << posted.name;
  }
}

}  // namespace
}  // namespace cairn::test
