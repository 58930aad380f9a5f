#include "formats/hprof/hprof_reader.h"

#include <gmock/gmock.h>

#include "base/error.h"
#include "formats/load.h"
#include "massif_text/pastings.h"
#include "massif_text/random_recording.h"
#include "support/scratch.h"
#include "view/export/hprof_writer.h"

namespace cairn::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::string jdk8_file() { return read_file(source_dir() / "tests/fixtures/jdk8.hprof.txt"); }

SiteTable table_at_exit(const Profile& profile) {
  const Process& process = profile.processes.front();
  return tabulate_sites(profile, process, choose_snapshot(profile, process, "exit"), {});
}

std::string exported(const Profile& profile) {
  return write_hprof(profile, table_at_exit(profile), 0);
}

TEST(HprofReader, TakesEachTableAsASnapshot) {
  const Profile profile = parse_profile(jdk8_file());
  EXPECT_TRUE(profile.complete);
  EXPECT_EQ(profile.subject, Subject::java_objects);
  EXPECT_THAT(profile.warnings, Contains(HasSubstr("hold 99.17% of the live bytes")));
  const Process& process = profile.processes.front();
  ASSERT_EQ(process.timeline.size(), 2U);
  EXPECT_EQ(process.timeline[0].time.microseconds, 3'000'000U);
  EXPECT_EQ(process.timeline[1].heap_bytes, 66'136'016U);
  const std::string item = "Shop$Item.<init> Shop.stock Shop.main";
  EXPECT_EQ(holders(profile, 0)[item], 4'800'000U);
  EXPECT_EQ(holders(profile, 1)[item], 9'600'000U + 4'776'000U);
}

TEST(HprofReader, WritesBackTheRowsThatHprofWrote) {
  const std::string text = exported(parse_profile(jdk8_file()));
  EXPECT_THAT(text,
              HasSubstr("    1 48.95% 48.95%  32640000 40000  32640000 40000 300001 long[]\n"));
  EXPECT_THAT(text,
              HasSubstr("    4  7.16% 94.98%   4776000 199000   4800000 200000 300004 Shop$"));
  EXPECT_THAT(text,
              HasSubstr("TRACE 300001:\n\tShop.stock(Shop.java:9)\n\tShop.main(Shop.java:16)"));
}

TEST(HprofReader, APastedFileReadsAsTheCleanOne) {
  const std::string clean = jdk8_file();
  std::vector<std::string> pasted = {
      "\xEF\xBB\xBF" + replaced(clean, "\n", "\r\n"),
      replaced(clean, "\n", "\r"),
      replaced(replaced(clean, "48.95%", "48,95%"), "24.47%", "24,47%"),
      "Heap of the shop (see below)\n\n```\n" + clean + "```\nAny ideas?",
      clean.substr(0, clean.size() - 1),
      with_each_line(clean, [](int, const std::string& line) { return "| " + line + " | |\n"; })};
  for (const Pasting& pasting : kPastings) pasted.push_back(with_each_line(clean, pasting));
  const Profile expected = parse_profile(clean);
  for (const std::string& text : pasted) EXPECT_TRUE(parse_profile(text) == expected) << text;
}

TEST(HprofReader, AFileThatIsCutAnywhereSaysSo) {
  const std::string whole = jdk8_file();
  const std::size_t first_end = whole.find("SITES END") + 9;
  const std::size_t second_start = whole.find("TRACE 301199:") + 13;
  for (std::size_t size = 1; size + 1 < whole.size(); ++size) {
    // Here it is a whole file with one table.
    if (size >= first_end && size < second_start) continue;
    try {
      const Profile profile = parse_profile(whole.substr(0, size));
      EXPECT_FALSE(profile.complete) << size;
      for (const Site& site : profile.processes.front().sites) {
        const std::string type(profile.strings[site.type]);
        EXPECT_THAT(whole, HasSubstr(" " + type + "\n")) << size;
      }
    } catch (const Error&) {
      EXPECT_LT(size, whole.find("    2 18.63%"));
    }
  }
}

TEST(HprofReader, SaysWhatIsMissingFromAnExcerpt) {
  const std::string whole = jdk8_file();
  const Profile rows = parse_profile(whole.substr(whole.find("    2 24.47%")));
  EXPECT_FALSE(rows.complete);
  EXPECT_EQ(rows.processes.front().sites.size(), 4U);
  EXPECT_THAT(rows.warnings, Contains(HasSubstr("rows of the SITES table are missing")));
  EXPECT_THAT(rows.warnings, Contains(HasSubstr("not in the text")));
  EXPECT_THAT(parse_profile(whole + whole).warnings, Contains(HasSubstr("a second profile")));
}

TEST(HprofReader, IsIncompleteIfTheCutoffHidMuch) {
  const std::string whole = jdk8_file();
  const std::size_t cut = whole.find("    2 24.47%");
  EXPECT_FALSE(parse_profile(whole.substr(0, cut) + "SITES END\n").complete);
}

TEST(HprofReader, RefusesWhatHasNoSites) {
  EXPECT_THAT([] { parse_profile(std::string("JAVA PROFILE 1.0.2\0\0\0\0\x08", 23)); },
              ThrowsMessage<Error>(HasSubstr("binary heap dump")));
  EXPECT_THAT([] { parse_profile("JAVA PROFILE 1.0.1\nCPU SAMPLES BEGIN\nCPU SAMPLES END\n"); },
              ThrowsMessage<Error>(HasSubstr("heap=sites")));
  std::string deep = "TRACE 1:\n";
  for (int frame = 0; frame < 5000; ++frame) deep += "\tA.f(A.java:1)\n";
  EXPECT_THAT([&] { parse_profile(deep); }, ThrowsMessage<Error>(HasSubstr("limit")));
}

TEST(HprofReader, ReadsWhatCairnExports) {
  for (std::uint32_t seed = 0; seed < 200; ++seed) {
    Recording recording = random_recording(seed);
    recording.profile.subject = seed % 2 == 0 ? Subject::heap_blocks : Subject::java_objects;
    recording.profile.sample_interval_bytes = std::uint64_t{seed % 3} * 4096;
    for (Site& site : recording.process().sites) {
      site.allocated = {100'000, 1 + index_of(site.stack)};
      site.type = recording.profile.strings.intern(seed % 5 == 0 ? "" : "std::map<int, A> node");
    }
    const std::string text = exported(recording.profile);
    EXPECT_EQ(exported(read_hprof(text)), text) << seed;
  }
}

}  // namespace
}  // namespace cairn::test
