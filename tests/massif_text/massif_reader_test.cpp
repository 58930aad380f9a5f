#include <gmock/gmock.h>

#include "base/error.h"
#include "formats/massif/frame_label.h"
#include "formats/massif/massif_reader.h"
#include "formats/massif/text_limits.h"
#include "massif_text/profiles.h"

namespace cairn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

const std::string kHeader = "desc: (none)\ncmd: ./prog a#b\ntime_unit: ms\n";

std::string snapshot_text(int number, std::uint64_t bytes, const std::string& tree) {
  return fmt::format(
      "#-----------\nsnapshot={}\n#-----------\ntime={}\nmem_heap_B={}\nmem_heap_extra_B=8\n"
      "mem_stacks_B=0\nheap_tree={}",
      number, number * 5, bytes, tree);
}

const std::string kTwoSnapshots =
    kHeader +
    snapshot_text(0, 1000,
                  "peak\nn3: 1000 (heap allocation functions)\n"
                  " n1: 600 0x10: push (v.h:3)\n  n2: 600 0x10: fill() (p.c:9)\n"
                  "   n0: 550 0x20: main (p.c:20)\n"
                  "   n0: 50 in 2 places, all below massif's threshold (10.00%)\n"
                  " n1: 300 0x30: rec (p.c:5)\n  n0: 300 0x30: rec (p.c:5)\n"
                  " n0: 100 in 9 places, all below massif's threshold (10.00%)\n") +
    snapshot_text(1, 70, "detailed\nn1: 70 (heap allocation functions)\n n0: 70 0x40: g (p.c:1)\n");

TEST(MassifReader, ChargesSummariesToTheirParentsAndJoinsInlinedCallsButNotRecursion) {
  const Profile profile = read_massif(kTwoSnapshots);
  EXPECT_EQ(holders(profile, 0),
            (Holders{{"push+fill() main", 550}, {"push+fill()", 50}, {"rec rec", 300}, {"", 100}}));
  EXPECT_EQ(holders(profile, 1), (Holders{{"g", 70}}));
  const Process& process = profile.processes.front();
  EXPECT_EQ(process.peak, 0U);
  EXPECT_EQ(process.timeline[1].time.microseconds, 5000U);
  EXPECT_THAT(process.command, ElementsAre("./prog", "a#b"));
  EXPECT_TRUE(profile.complete && profile.warnings.empty() && !profile.has(Measure::allocations));
}

TEST(MassifReader, ReadsTheFileAsEditorsSaveIt) {
  const Profile clean = read_massif(kTwoSnapshots);
  for (const std::string& text :
       {"\xEF\xBB\xBF" + kTwoSnapshots, replaced(kTwoSnapshots, "\n", "\r\n"),
        replaced(kTwoSnapshots, "\n", "\r"), replaced(kTwoSnapshots, " ", "\xC2\xA0"),
        replaced(kTwoSnapshots, "\n", " \t\n\n"), "My run\n\n" + kTwoSnapshots + "thanks\n",
        kTwoSnapshots.substr(0, kTwoSnapshots.size() - 1)}) {
    ASSERT_TRUE(looks_like_massif(text));
    const Profile profile = read_massif(text);
    EXPECT_TRUE(profile.complete);
    EXPECT_EQ(holders(profile, 0), holders(clean, 0));
    EXPECT_EQ(holders(profile, 1), holders(clean, 1));
  }
}

TEST(MassifReader, InventsNothingWhereverTheFileIsCut) {
  const Profile whole = read_massif(kTwoSnapshots);
  const std::size_t first_tree = kTwoSnapshots.find("n3:");
  const std::size_t between = kTwoSnapshots.find("\n#-----------\nsnapshot=1");
  for (std::size_t size = first_tree; size + 1 < kTwoSnapshots.size(); ++size) {
    const Profile cut = read_massif(kTwoSnapshots.substr(0, size));
    // A file that ends between two snapshots is like any other.
    EXPECT_EQ(cut.complete, size >= between && size <= between + 14) << size;
    for (const Frame& frame : cut.frames) {
      EXPECT_THAT(cut.strings[frame.locations.back().function],
                  testing::AnyOf("push", "fill()", "main", "rec", "g"));
    }
    const std::vector<Snapshot>& timeline = cut.processes.front().timeline;
    EXPECT_EQ(timeline.back().total_bytes(),
              whole.processes.front().timeline[timeline.size() - 1].total_bytes());
  }
}

TEST(MassifReader, ReadsSecondsAndAHeaderThatComesLast) {
  const Profile profile =
      read_massif(replaced(snapshot_text(0, 9, "empty\n"), "time=0", "time=1.067") +
                  "desc: heaptrack\ncmd: ./a\ntime_unit: s\n");
  EXPECT_EQ(profile.processes.front().timeline.front().time.microseconds, 1'067'000U);
  EXPECT_THAT(profile.processes.front().command, ElementsAre("./a"));
  EXPECT_TRUE(profile.warnings.empty());
}

TEST(MassifReader, JoinsACommandThatHoldsNewlines) {
  const Profile profile = read_massif(replaced(kTwoSnapshots, "a#b", "-c x=1\nn1: 2\ntime=3"));
  EXPECT_EQ(profile.processes.front().written_header->command, "./prog -c x=1 n1: 2 time=3");
  EXPECT_TRUE(profile.warnings.empty());
}

TEST(MassifReader, WarnsOfASecondProfileAndOfChildrenThatExceedTheirParent) {
  const Profile twice = read_massif(kTwoSnapshots + kTwoSnapshots);
  EXPECT_EQ(twice.processes.front().timeline.size(), 2U);
  EXPECT_THAT(twice.warnings, ElementsAre(HasSubstr("a second profile starts on line 30")));

  const Profile overfull = read_massif(replaced(kTwoSnapshots, "n0: 70", "n0: 99"));
  EXPECT_EQ(holders(overfull, 1), (Holders{{"g", 70}}));
  EXPECT_THAT(overfull.warnings, ElementsAre(HasSubstr("larger than their whole")));
}

TEST(MassifReader, RefusesWhatIsPastItsLimits) {
  const auto expect_refusal = [](const std::string& text, const std::string& cause) {
    EXPECT_THAT([&] { read_massif(text); }, ThrowsMessage<Error>(HasSubstr(cause)));
  };
  expect_refusal(kHeader, "without one whole snapshot");
  expect_refusal(replaced(kTwoSnapshots, "time_unit: ms", "time_unit: days"), "time_unit");
  expect_refusal(kHeader + std::string(kLongestLineBytes + 1, 'x'), "line 4 is longer");

  std::string chain = "detailed\n";
  for (std::size_t depth = 0; depth <= kDeepestTree + 1; ++depth) chain += "n1: 1 f\n";
  expect_refusal(kHeader + snapshot_text(0, 1, chain), "deeper than the limit");

  std::string broom = "detailed\n" + chain.substr(9, 8 * 4000) + "n8000: 1 g\n";
  for (int leaf = 0; leaf < 8000; ++leaf) broom += fmt::format("n0: 0 f{}\n", leaf);
  expect_refusal(kHeader + snapshot_text(0, 1, broom), "more frames in all");
}

TEST(FrameLabel, SplitsEverySpelling) {
  const auto parts = [](std::string_view label) {
    const ParsedLabel parsed = parse_frame_label(label);
    return fmt::format("{:X}|{}|{}|{}|{}|{:X}", parsed.address, parsed.function, parsed.file,
                       parsed.line, parsed.module, parsed.module_offset.value_or(0));
  };
  EXPECT_EQ(parts("0x1A: f(int) const (a b.c:12)"), "1A|f(int) const|a b.c|12||0");
  EXPECT_EQ(parts("0x1A: g(void (*)()) (in /x (copy)/l.so)"),
            "1A|g(void (*)())||0|/x (copy)/l.so|0");
  EXPECT_EQ(parts("0x1A: (within /l.so)"), "1A|||0|/l.so|0");
  EXPECT_EQ(parts("0x1A: ??? (in /libc++.so+0xA)"), "1A|||0|/libc++.so|A");
  EXPECT_EQ(parts("0x1A: (below main) (in /l.so)"), "1A|(below main)||0|/l.so|0");
  EXPECT_EQ(parts("0x........: {lambda()#1} (???:4)"), "0|{lambda()#1}||4||0");
  EXPECT_EQ(parts("0x0: ???"), "0|||0||0");
}

}  // namespace
}  // namespace cairn::test
