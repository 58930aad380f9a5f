#include <gmock/gmock.h>

#include "base/error.h"
#include "formats/massif/massif_writer.h"
#include "formats/massif/snapshot_selection.h"
#include "massif_text/profiles.h"

namespace cairn::test {
namespace {

using testing::HasSubstr;

// The last snapshot's tree, without its root.
std::string last_tree(Recording& recording, const MassifFileOptions& options = {}) {
  const std::string text = write_massif(recording.profile, recording.process(), options);
  return text.substr(text.rfind("etc.\n") + 5);
}

TEST(MassifWriter, WritesTheHeaderAndEachSnapshot) {
  Recording recording;
  recording.process().command = {"sh", "-c", "a\nsnapshot=9"};
  const SiteId site = recording.site({recording.frame(0x1094A8, {"main"})});
  recording.snapshot({}).has_breakdown = false;
  recording.snapshot({{site, 800}}).extra_bytes = 8;
  recording.process().peak = 1;

  EXPECT_EQ(write_massif(recording.profile, recording.process(),
                         {.description = "--time-unit=B", .select_snapshots = false}),
            "desc: --time-unit=B\ncmd: sh -c a snapshot=9\ntime_unit: B\n"
            "#-----------\nsnapshot=0\n#-----------\ntime=0\n"
            "mem_heap_B=0\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=empty\n"
            "#-----------\nsnapshot=1\n#-----------\ntime=100\n"
            "mem_heap_B=800\nmem_heap_extra_B=8\nmem_stacks_B=0\nheap_tree=peak\n"
            "n1: 800 (heap allocation functions) malloc/new/new[], --alloc-fns, etc.\n"
            " n0: 800 0x1094A8: main (prog.c:7)\n");
  EXPECT_THROW(last_tree(recording, {.time_unit = TimeUnit::instructions}), Error);
}

TEST(MassifWriter, SortsTheSummaryAmongItsSiblingsAndTiesByAddress) {
  Recording recording;
  const auto site = [&](std::uint64_t at) { return recording.site({recording.frame(at, {"f"})}); };
  recording.snapshot({{site(5), 20}, {site(4), 20}, {site(3), 10}, {site(2), 10}, {site(9), 40}});
  EXPECT_EQ(last_tree(recording, {.tree = {.threshold_percent = 20.9}}),
            " n0: 40 0x9: f (prog.c:7)\n"
            " n0: 20 in 2 places, all below massif's threshold (20.90%)\n"
            " n0: 20 0x4: f (prog.c:7)\n"
            " n0: 20 0x5: f (prog.c:7)\n");
}

TEST(MassifWriter, KeepsFreedSitesAsPlacesButNotThoseYetToCome) {
  Recording recording;
  const SiteId freed = recording.site({recording.frame(1, {"freed"})});
  const SiteId kept = recording.site({recording.frame(2, {"kept"})});
  recording.site({recording.frame(3, {"later"})});
  recording.snapshot({{freed, 0}, {kept, 500}});
  EXPECT_EQ(last_tree(recording),
            " n0: 500 0x2: kept (prog.c:7)\n n0: 0 in 1 place, below massif's threshold (1.00%)\n");
  recording.snapshot({{kept, 99}});
  EXPECT_EQ(last_tree(recording), " n0: 99 0x2: kept (prog.c:7)\n n0: 0 0x1: freed (prog.c:7)\n");
  recording.snapshot({{kept, 0}});
  EXPECT_EQ(last_tree(recording), " n0: 0 in 2 places, all below massif's threshold (1.00%)\n");
}

TEST(MassifWriter, EndsStacksAtTheOutermostMainOrBelowIt) {
  Recording recording;
  const FrameId main = recording.frame(1, {"main"});
  const FrameId caller = recording.frame(2, {"__libc_start_call_main"});
  const FrameId start = recording.frame(3, {"_start"});
  recording.snapshot({{recording.site({main, main, caller, start}), 200},
                      {recording.site({recording.frame(4, {"exit"}), caller, start}), 100}});
  EXPECT_EQ(last_tree(recording),
            " n1: 200 0x1: main (prog.c:7)\n  n0: 200 0x1: main (prog.c:7)\n"
            " n1: 100 0x4: exit (prog.c:7)\n  n0: 100 0x2: (below main) (prog.c:7)\n");
  EXPECT_THAT(
      last_tree(recording, {.tree = {.show_below_main = true}}),
      HasSubstr("  n1: 100 0x2: __libc_start_call_main (prog.c:7)\n   n0: 100 0x3: _start"));
}

TEST(MassifWriter, ExpandsInlinedCallsWithoutCountingThemAsDepth) {
  Recording recording;
  recording.snapshot({{recording.site({recording.frame(1, {"inner", "outer"}),
                                       recording.frame(2, {"g"}), recording.frame(3, {"main"})}),
                       100}});
  EXPECT_EQ(last_tree(recording, {.tree = {.depth = 2}, .labels = {.fullpath_after = {""}}}),
            " n1: 100 0x1: inner (/src/prog.c:7)\n  n1: 100 0x1: outer (/src/prog.c:7)\n"
            "   n0: 100 0x2: g (/src/prog.c:7)\n");
}

TEST(MassifWriter, GivesANamelessFrameItsOffset) {
  Recording recording;
  const ModuleId module = recording.profile.modules.add({"/lib/z.so", "", 0x7000});
  recording.snapshot({{recording.site({recording.profile.frames.add({0x70AB, module})}), 100}});
  EXPECT_EQ(last_tree(recording), " n0: 100 0x70AB: ??? (in /lib/z.so+0xAB)\n");
  EXPECT_EQ(last_tree(recording, {.labels = {.module_offsets = false}}),
            " n0: 100 0x70AB: ??? (in /lib/z.so)\n");
}

TEST(MassifWriter, AccountsForAStackThatEndsWhereOthersGoOn) {
  Recording recording;
  const FrameId f = recording.frame(1, {"f"});
  recording.snapshot(
      {{recording.site({f}), 30}, {recording.site({f, recording.frame(2, {"g"})}), 70}});
  EXPECT_EQ(last_tree(recording),
            " n2: 100 0x1: f (prog.c:7)\n  n0: 70 0x2: g (prog.c:7)\n"
            "  n0: 30 in 1+ places (not itemised in the profile)\n");
}

TEST(SnapshotSelection, KeepsThePeakTheEndsAndEverySpikeAndSpreadsTheRest) {
  Recording recording;
  const SiteId site = recording.site({recording.frame(1, {"f"})});
  for (std::uint64_t index = 0; index < 250; ++index) {
    recording.snapshot({{site, 1000 + 10 * index + (index % 17 == 3 ? 600 : 0)}});
  }
  recording.process().peak = 241;

  const auto rows = select_snapshots(recording.process(), TimeUnit::bytes);
  ASSERT_EQ(rows.size(), 100U);
  std::map<std::size_t, bool> detailed;
  for (const SelectedSnapshot& row : rows) detailed[row.index] = row.detailed;
  for (std::size_t spike = 3; spike < 250; spike += 17) EXPECT_TRUE(detailed.contains(spike));
  EXPECT_TRUE(detailed.contains(0));
  EXPECT_TRUE(detailed[241] && detailed[249]);
  EXPECT_THAT(std::ranges::count(rows, true, &SelectedSnapshot::detailed), testing::AnyOf(10, 11));
  for (std::size_t row = 1; row < rows.size(); ++row) {
    EXPECT_LE(rows[row].index - rows[row - 1].index, 6U);
  }
}

}  // namespace
}  // namespace cairn::test
