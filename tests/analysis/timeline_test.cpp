#include <gmock/gmock.h>

#include <random>

#include "analysis/curve.h"
#include "analysis/processes.h"
#include "analysis/sketch.h"
#include "analysis/snapshot_choice.h"
#include "analysis/totals.h"
#include "base/error.h"

namespace cairn::test {
namespace {

class TreeTest : public testing::Test {
 protected:
  TreeTest() {
    sketch.site({{"shell"}});
    sketch.snapshot(0, {10});
    sketch.snapshot(40, {10});
    sketch.start("/bin/cc", 200, 10);
    sketch.site({{"compile"}});
    sketch.snapshot(0, {500});
    sketch.snapshot(9, {300});
    sketch.start("/bin/cc", 300, 15);
    sketch.site({{"compile"}});
    sketch.snapshot(0, {200});
    sketch.snapshot(10, {600});
  }
  Sketch sketch;
};

TEST_F(TreeTest, AProcessHoldsNothingAfterItsLastSnapshot) {
  const Curve curve = combined_heap_curve(sketch.profile);
  EXPECT_EQ(highest_point(curve), (CurvePoint{15'000, 710}));
  EXPECT_THAT(maxima(curve, 4), testing::ElementsAre(10, 710, 610, 10));
}

TEST_F(TreeTest, IsChosenFromByPidNumberOrName) {
  EXPECT_EQ(choose_process(sketch.profile, ""), 2);
  EXPECT_EQ(choose_process(sketch.profile, "200"), 1);
  EXPECT_EQ(choose_process(sketch.profile, "#1"), 0);
  EXPECT_EQ(choose_process(sketch.profile, "cc"), 2);
  EXPECT_THROW(choose_process(sketch.profile, "#4"), Error);
}

TEST(SnapshotChoice, IsTheLastUpToATime) {
  Sketch sketch;
  sketch.site({{"main"}});
  for (const std::uint64_t time : {10, 20, 30}) sketch.snapshot(time, {100 - time});
  const auto at = [&](const char* when) {
    return choose_snapshot(sketch.profile, sketch.process(), when);
  };
  EXPECT_EQ(at("peak").index, 0);
  EXPECT_EQ(at("exit").index, 2);
  EXPECT_EQ(at("0.029s").index, 1);
  EXPECT_EQ(at("20KB").index, 1);
  EXPECT_EQ(at("1h").caveat, "the profile ends before 1h");
  for (const char* bad : {"1ms", "20", "5Mi", "soon"}) EXPECT_THROW(at(bad), Error) << bad;
}

TEST(SnapshotChoice, FollowsEveryPrintedTimeBack) {
  std::mt19937_64 random(20);
  for (const std::uint64_t step : {300ULL, 40'000ULL, 9'000'000ULL, 400'000'000ULL}) {
    Sketch sketch;
    sketch.profile.time_units.push_back(TimeUnit::instructions);
    sketch.site({{"main"}});
    Moment time;
    for (int count = 0; count < 40; ++count) {
      sketch.snapshot(0, {random() % 1000});
      for (std::uint64_t* ticks : {&time.microseconds, &time.bytes, &time.instructions}) {
        *ticks += random() % 3 == 0 ? random() % step : 0;
      }
      sketch.process().timeline.back().time = time;
    }
    for (std::size_t index = 0; index < 40; ++index) {
      for (const TimeUnit unit : sketch.profile.time_units) {
        const std::string text =
            format_snapshot_time(sketch.profile, sketch.process(), index, unit);
        EXPECT_EQ(choose_snapshot(sketch.profile, sketch.process(), text).index, index) << text;
        EXPECT_TRUE(index != sketch.process().peak || !text.ends_with(')')) << text;
      }
    }
    EXPECT_EQ(choose_snapshot(sketch.profile, sketch.process(), "snapshot:7").index, 7);
    EXPECT_THROW(choose_snapshot(sketch.profile, sketch.process(), "snapshot:40"), Error);
  }
}

TEST(Totals, OfAnImportedFileTakeEachLargestAndKnowNoExit) {
  Sketch sketch;
  sketch.profile.measures = {};
  sketch.process().timeline = {{{1}, 100, 8}, {{2}, 90, 8, 50}};
  const Totals totals = totals_of(sketch.profile, sketch.process());
  EXPECT_EQ(totals.peak_bytes, 100);
  EXPECT_EQ(totals.peak_total_bytes, 148);
  EXPECT_FALSE(totals.allocated || totals.live_at_end);
}

TEST(LargestResident, IsSplitByWhatWasLiveBeforeTheFinalFrees) {
  Process process;
  process.timeline = {{{100}, 9000}, {{200}, 1000}, {{300}, 8000}, {{400}, 10}};
  process.memory = {{100, 9100}, {200, 2000}, {300, 9950}, {400, 10000}};
  const ResidentSplit split = largest_resident(process).value_or(ResidentSplit{});
  EXPECT_EQ(split.sample.resident_bytes(), 10000);
  EXPECT_EQ(split.live_heap_bytes, 8000);

  process.memory = {{100, 9100}, {200, 2000}, {400, 10000}};
  EXPECT_EQ(largest_resident(process).value_or(ResidentSplit{}).live_heap_bytes, 8000);
}

}  // namespace
}  // namespace cairn::test
