// The aggregator on hand-written events, and on random ones beside a plain model of the heap.
#include "ledger/aggregator.h"

#include <gmock/gmock.h>

#include <random>

#include "record/ledger_reader/ledger_copy.h"

namespace cairn::ledger {
namespace {

using testing::ElementsAre;
using Bytes = std::vector<std::uint64_t>;

constexpr std::uint32_t kSiteCount = 4;

class Heap {
 public:
  Heap() {
    tables.header().allocator = Allocator::glibc;
    for (std::uint32_t site = 0; site < kSiteCount; ++site) tables.append(kSites, Site{});
    aggregator_.start(tables);
  }

  bool apply(Event::Kind kind, std::uint32_t site, std::uint64_t size) {
    return aggregator_.apply(tables, {.size = size, .site = site, .kind = kind});
  }
  void close_interval() { ASSERT_TRUE(aggregator_.close_interval(tables)); }

  Bytes heights() {
    Bytes all;
    for (const Point& point : tables.points()) all.push_back(point.level.height());
    return all;
  }
  Bytes held_at(std::size_t point) {
    Bytes by_site(kSiteCount);
    for (const Change& change : tables.changes().first(tables.points()[point].changes_end)) {
      by_site[change.site] = change.bytes;
    }
    return by_site;
  }

  MemoryTables tables;

 private:
  Aggregator aggregator_;
};

TEST(Aggregator, AnIntervalKeepsWhoHeldItsPeak) {
  Heap heap;
  heap.apply(Event::allocation, 1, 100);
  heap.apply(Event::allocation, 2, 50);
  heap.apply(Event::release, 1, 100);
  heap.apply(Event::allocation, 3, 70);
  heap.close_interval();
  EXPECT_THAT(heap.heights(), ElementsAre(0, 150, 120));
  EXPECT_THAT(heap.held_at(1), ElementsAre(0, 100, 50, 0));
  EXPECT_THAT(heap.held_at(2), ElementsAre(0, 0, 50, 70));
}

TEST(Aggregator, OfEqualPeaksTheFirstCounts) {
  Heap heap;
  heap.apply(Event::allocation, 1, 100);
  heap.apply(Event::release, 1, 100);
  heap.apply(Event::allocation, 2, 100);
  heap.close_interval();
  EXPECT_THAT(heap.held_at(1), ElementsAre(0, 100, 0, 0));
}

TEST(Aggregator, NoIntervalEndsInTheMiddleOfARealloc) {
  Heap heap;
  EXPECT_TRUE(heap.apply(Event::allocation, 1, 100));
  EXPECT_FALSE(heap.apply(Event::resize_from, 1, 100));
  EXPECT_TRUE(heap.apply(Event::allocation, 2, 300));
  heap.close_interval();
  EXPECT_THAT(heap.heights(), ElementsAre(0, 300));
}

TEST(Aggregator, ATrimmedMappingIsStillOneBlock) {
  Heap heap;
  heap.apply(Event::allocation, 1, 8192);
  heap.apply(Event::trim, 1, 4096);
  EXPECT_EQ(heap.tables.sites()[1].live(), (Count{4096, 1}));
}

TEST(Aggregator, StacksCanMakeThePeakButBelongToNoSite) {
  Heap heap;
  heap.apply(Event::allocation, 1, 24);
  heap.apply(Event::stack, 0, 5000);
  heap.apply(Event::stack, 0, 40);
  heap.close_interval();
  EXPECT_THAT(heap.heights(), ElementsAre(0, 5024, 64));
  EXPECT_THAT(heap.held_at(1), ElementsAre(0, 24, 0, 0));
  EXPECT_EQ(heap.tables.points()[1].level.overhead_bytes, 8);
}

TEST(Aggregator, ThePeakAndItsHoldersSurviveThinning) {
  for (unsigned seed = 1; seed <= 10; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    Heap heap;
    std::vector<std::pair<std::uint32_t, std::uint64_t>> blocks;
    Bytes held(kSiteCount);
    Bytes held_at_peak = held;
    std::uint64_t total = 0;
    std::uint64_t peak = 0;
    for (int step = 0; step < 20'000; ++step) {
      const bool frees = !blocks.empty() && random() % 2 == 0;
      if (!frees) blocks.emplace_back(1 + random() % (kSiteCount - 1), 1 + random() % 1000);
      if (frees) std::swap(blocks[random() % blocks.size()], blocks.back());
      const auto [site, size] = blocks.back();
      if (frees) blocks.pop_back();
      held[site] += frees ? -size : size;
      total += frees ? -size : size;
      if (total > peak) held_at_peak = held;
      peak = std::max(peak, total);
      if (heap.apply(frees ? Event::release : Event::allocation, site, size)) heap.close_interval();
    }
    heap.close_interval();
    const Bytes heights = heap.heights();
    ASSERT_GT(heap.tables.header().timeline.thinnings, 0);
    EXPECT_EQ(heap.held_at(std::ranges::max_element(heights) - heights.begin()), held_at_peak);
    EXPECT_EQ(heap.held_at(heights.size() - 1), held);
  }
}

}  // namespace
}  // namespace cairn::ledger
