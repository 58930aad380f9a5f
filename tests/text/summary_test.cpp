#include "view/text/summary.h"

#include <gmock/gmock.h>

#include <sstream>

#include "analysis/sketch.h"
#include "base/plain_text.h"
#include "view/text/summary_json.h"
#include "view/text/units.h"

namespace cairn::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr std::uint64_t kMiB = 1 << 20;

class SummaryTest : public testing::Test {
 protected:
  SummaryTest() {
    const Call main{"main", "/src/main.cpp", 30};
    sketch
        .site({{"std::vector<Row>::push_back(Row&&)"},
               {"Index<int>::add(Row)", "/src/index.h", 42},
               main},
              {90 * kMiB, 12'000})
        .short_lived_blocks = 3000;
    sketch.site({main});
    sketch.site({in_libc("_IO_file_doallocate"), in_libc("puts"), main}).kept_by_runtime = true;
    sketch.snapshot(100, {0, 2 * kMiB, 0});
    sketch.snapshot(900, {6 * kMiB, 2 * kMiB, 4096});
    sketch.snapshot(1200, {0, 100, 4096});
    sketch.snapshot(1500, {0, 100, 4096});
    sketch.process().timeline[1].extra_bytes = kMiB;
  }
  std::string summary(const SummaryOptions& options = {.width = 80}) const {
    return render_summary(sketch.profile, options);
  }
  Sketch sketch;
};

TEST_F(SummaryTest, ReadsLikeThis) {
  EXPECT_EQ(summary({.width = 80, .file = "my app.cairn"}),
            R"(./app  exited with status 0 after 1.50 s

Peak heap     8.00 MiB  at 900 ms; 9.00 MiB with overhead
Allocated     90.0 MiB  in 12,020 allocations
Live at exit     100 B  in 1 block, besides 4.00 KiB that system libraries keep
Timeline      ▁▁▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃▃███████▁▁▁▁▁▁  1.50 s

Held at the peak by
  6.00 MiB   75%  1 block   Index<>::add  index.h:42
                            calls std::vector<>::push_back; called by main
  2.00 MiB   25%  2 blocks  main  main.cpp:30

Next: cairn tree 'my app.cairn' --bottom-up
)");
}

TEST_F(SummaryTest, FitsOneScreenWhateverItHasToSay) {
  for (std::uint32_t pid = 200; pid < 240; ++pid) {
    sketch.start(std::string(300, 'p'), pid);
    for (std::uint32_t line = 1; line <= 20; ++line) {
      sketch.site(
          {{std::string(200, 'f'), "/" + std::string(200, 's'), line}, {std::string(90, 'c')}});
    }
    sketch.snapshot(100, std::vector(20, kMiB));
    sketch.process().memory = {{100'000, 30 * kMiB, 90 * kMiB}};
  }
  sketch.profile.warnings = {"one warning"};
  std::istringstream lines(summary({.width = 80, .file = "a"}));
  int count = 0;
  for (std::string line; std::getline(lines, line); ++count)
    EXPECT_LE(columns_of(line), 80) << line;
  EXPECT_LE(count, 24) << lines.str();
  EXPECT_THAT(lines.str(), HasSubstr("41 processes"));
  EXPECT_THAT(lines.str(), HasSubstr("cairn tree a --process='#2'"));
}

TEST_F(SummaryTest, SplitsResidentMemoryAndPointsAtPages) {
  sketch.process().memory = {{1'000'000, 10 * kMiB, kMiB, 20 * kMiB, 4096}};
  EXPECT_THAT(summary(), HasSubstr("live heap 8.00 MiB, allocator and free space 2.00 MiB"));
  EXPECT_THAT(summary(), Not(HasSubstr("--pages")));
  sketch.process().memory[0].anonymous_bytes = 100 * kMiB;
  EXPECT_THAT(summary(), HasSubstr("cairn run --pages"));
}

TEST_F(SummaryTest, HintsAtNamesOnlyForARealShare) {
  sketch.profile.modules[sketch.module(in_libc().module)].names = NameSource::exported_symbols;
  EXPECT_THAT(summary(), Not(HasSubstr("Hint")));
  sketch.profile.modules[sketch.module(Call().module)].names = NameSource::symbol_table;
  EXPECT_THAT(summary({.width = 200}), HasSubstr("build it with -g"));
}

TEST_F(SummaryTest, SaysHowTheProcessDied) {
  sketch.process().ending = {Ending::Kind::killed, 9};
  EXPECT_THAT(summary(), HasSubstr("killed by SIGKILL after 1.50 s"));
}

TEST_F(SummaryTest, KeepsUsersTextHarmless) {
  const std::string nasty = "\033[2J\xff\xc2\x9b\r\x7f";
  sketch.start(nasty, 7);
  sketch.site({{nasty, nasty, 1, nasty}, {nasty + "2"}});
  sketch.snapshot(1, {99 * kMiB});
  sketch.profile.warnings = {nasty};
  for (const std::string& text :
       {summary({.file = nasty}), render_summary_json(sketch.profile, 1)}) {
    EXPECT_EQ(text.find_first_of("\033\xff\x9b\r\x7f"), std::string::npos) << text;
  }
  EXPECT_THAT(summary({.colour = true}), HasSubstr("\033[1m"));
}

TEST(PlainText, CountsColumnsAndQuotesForAShell) {
  EXPECT_EQ(printable("größe\t日本"), "größe\\x09日本");
  EXPECT_EQ(keep_start("日本語", 5), "日本…");
  EXPECT_EQ(keep_end("abcdef", 4), "…def");
  EXPECT_EQ(shell_quoted("a.cairn"), "a.cairn");
  EXPECT_EQ(shell_quoted("it's $HOME"), R"('it'\''s $HOME')");
  EXPECT_EQ(shell_quoted("a\n'\\"), R"($'a\x0a\'\\')");
}

TEST(Units, RoundWithoutMisleading) {
  EXPECT_EQ(format_bytes(1023), "1023 B");
  EXPECT_EQ(format_bytes(kMiB - 1), "1.00 MiB");
  EXPECT_EQ(format_bytes(~0ULL), "16.0 EiB");
  EXPECT_EQ(format_count(1'234'567, "process"), "1,234,567 processes");
  EXPECT_EQ(format_share(999, 1000), "99%");
  EXPECT_EQ(format_share(1, 1000), "<1%");
  EXPECT_EQ(format_duration(185'000'000), "3 min 05 s");
}

}  // namespace
}  // namespace cairn::test
