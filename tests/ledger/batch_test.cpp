// Batches that are counted by a plan, beside the same events in a full merge.
#include <gmock/gmock.h>

#include <random>

#include "ledger/simulated_threads.h"

namespace cairn::ledger {
namespace {

// Threads allocate, free and reallocate one another's blocks, while the heap rises and falls.
class RandomBatches {
 public:
  explicit RandomBatches(unsigned seed)
      : random_(seed),
        threads_(1 + random_() % 12),
        sites_(seed % 4 == 0 ? 6000 : 2 + random_() % 40),
        largest_(seed % 3 == 0 ? 2 : 5000),
        planned(threads_, sites_),
        merged(threads_, sites_) {}

  void count_one(bool may_skip) {
    const std::size_t active = 1 + random_() % threads_;
    const std::size_t most = random_() % 2 == 0 ? 1 + random_() % 50 : kLargeLog - 1;
    const unsigned percent_frees = 47 + random_() % 7;
    for (std::size_t thread = 0; planned.logged_by(thread) < most; thread = random_() % active) {
      stamp_ += random_() % 1000 == 0 ? 100'000 : 1 + random_() % 20;
      const bool frees = !blocks_.empty() && random_() % 100 < percent_frees;
      const bool resizes = frees && random_() % 8 == 0;
      if (frees) {
        std::swap(blocks_[random_() % blocks_.size()], blocks_.back());
        Event event = blocks_.back();
        blocks_.pop_back();
        event.kind = resizes ? Event::resize_from : Event::release;
        event.is_short_lived = random_() % 2;
        log(thread, event);
      }
      if (!frees || resizes) {
        const auto site = static_cast<std::uint32_t>(1 + random_() % (sites_ - 1));
        log(thread, blocks_.emplace_back(Event{.size = random_() % largest_, .site = site}));
      }
    }
    planned.seal([&](std::size_t /*thread*/) { return random_() % 4 != 0; });
    merged.seal([](std::size_t /*thread*/) { return false; });
    planned.count_by_plan(may_skip);
    merged.count_in_order();
    if (random_() % 6 == 0) close_intervals();
  }

  void close_intervals() {
    planned.aggregator.close_interval(planned.tables);
    merged.aggregator.close_interval(merged.tables);
  }

 private:
  void log(std::size_t thread, const Event& event) {
    planned.log(thread, stamp_, event);
    merged.log(thread, stamp_, event);
  }

  std::mt19937 random_;
  std::size_t threads_;
  std::uint32_t sites_;
  std::uint64_t largest_;
  std::uint64_t stamp_ = 0;
  std::vector<Event> blocks_;

 public:
  SimulatedThreads planned;
  SimulatedThreads merged;
};

// For each point: its level, and then what every site holds. Last come the sites' totals.
std::vector<std::uint64_t> all_figures(MemoryTables& tables) {
  std::vector<std::uint64_t> figures;
  std::vector<Count> held(tables.sites().size());
  std::size_t next = 0;
  for (const auto& [level, changes_end] : tables.points()) {
    for (; next < changes_end; ++next)
      held[tables.changes()[next].site] = tables.changes()[next].live();
    figures.insert(figures.end(), {level.bytes, level.overhead_bytes, level.moved_bytes});
    for (const Count& live : held) figures.insert(figures.end(), {live.bytes, live.blocks});
  }
  for (const Site& site : tables.sites()) {
    figures.insert(figures.end(),
                   {site.allocated.bytes, site.allocated.blocks, site.short_lived_blocks});
  }
  return figures;
}

std::uint64_t highest_bytes(MemoryTables& tables) {
  return std::ranges::max(tables.points(), {}, [](const Point& point) { return point.level.bytes; })
      .level.bytes;
}

TEST(Batches, GiveThePeaksTheHoldersAndTheTimelineOfAFullMerge) {
  for (unsigned seed = 1; seed <= 24; ++seed) {
    RandomBatches batches(seed);
    for (int batch = 0; batch < 24; ++batch) batches.count_one(false);
    batches.close_intervals();
    ASSERT_TRUE(all_figures(batches.planned.tables) == all_figures(batches.merged.tables)) << seed;
    EXPECT_EQ(batches.planned.tables.header().most_unordered_bytes, 0);
  }
}

TEST(Batches, BoundThePeakWithinOnePercentIfWindowsAreSkipped) {
  int inexact = 0;
  for (unsigned seed = 1; seed <= 24; ++seed) {
    SCOPED_TRACE(seed);
    RandomBatches batches(seed);
    for (int batch = 0; batch < 24; ++batch) batches.count_one(true);
    batches.close_intervals();
    const std::uint64_t least = highest_bytes(batches.planned.tables);
    const std::uint64_t most =
        std::max(least, batches.planned.tables.header().most_unordered_bytes);
    const std::uint64_t truth = highest_bytes(batches.merged.tables);
    EXPECT_THAT(truth, testing::AllOf(testing::Ge(least), testing::Le(most)));
    EXPECT_LE(most - least, least / 100);
    inexact += least < truth ? 1 : 0;
  }
  EXPECT_GT(inexact, 0);
}

TEST(Batches, AreNotPutInOrderWhereThePeakCannotBe) {
  SimulatedThreads threads(2, 2);
  std::uint64_t stamp = 0;
  const auto log_pairs = [&](std::uint64_t size) {
    for (std::size_t pair = 0; pair < 1000; ++pair) {
      threads.log(pair % 2, ++stamp, {.size = size, .site = 1, .kind = Event::allocation});
      threads.log(pair % 2, ++stamp, {.size = size, .site = 1, .kind = Event::release});
    }
    threads.seal([](std::size_t /*thread*/) { return true; });
    threads.count_by_plan(false);
    return threads.planner.ordered_events();
  };
  const std::uint64_t near_the_peak = log_pairs(1000);
  EXPECT_GT(near_the_peak, 0);
  EXPECT_EQ(log_pairs(500), near_the_peak);
  EXPECT_EQ(threads.tables.header().interval_peak.bytes, 1000);
}

}  // namespace
}  // namespace cairn::ledger
