#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <numeric>

#include "profile/breakdown.h"
#include "record/ledger_reader/ledger_reader.h"
#include "record/massif/heap_account.h"

namespace cairn::massif {
namespace {

using ledger::Event;
using ledger::JournalEntry;
using testing::ElementsAre;
using Numbers = std::vector<std::uint64_t>;

constexpr std::uint32_t kHiddenSite = 0;
constexpr std::uint32_t kSiteCount = 400;
constexpr Rules kBare{.time_unit = TimeUnit::bytes, .heap_admin_bytes = 0};

// Makes the events of heap calls.
class Program {
 public:
  explicit Program(const Rules& rules) : account(rules) {
    for (std::uint32_t site = 0; site < kSiteCount; ++site)
      account.treat_site(site, {site == kHiddenSite});
  }

  Event malloc(std::uint64_t bytes, std::uint32_t site = 1) {
    return send({next_address_ += 16, bytes, site, Event::allocation});
  }
  void free(Event block, Event::Kind kind = Event::release) {
    block.kind = kind;
    send(block);
  }
  Event realloc(const Event& block, std::uint64_t bytes, std::uint32_t site = 1) {
    free(block, Event::resize_from);
    return malloc(bytes, site);
  }
  void tick(std::uint64_t microseconds, bool has_clock_stopped = false) {
    account.apply(std::array{
        JournalEntry{.kind = JournalEntry::of_tick, .tick = {microseconds, has_clock_stopped}}});
  }
  Process result() const { return HeapAccount(account).into_process(); }

  Numbers column(std::uint64_t (*of)(const Snapshot&)) const {
    Numbers values;
    for (const Snapshot& snapshot : result().timeline) values.push_back(of(snapshot));
    return values;
  }
  Numbers times() const {
    return column([](const Snapshot& row) { return row.time.bytes + row.time.microseconds; });
  }
  Numbers useful() const {
    return column([](const Snapshot& row) { return row.heap_bytes; });
  }
  Numbers extra() const {
    return column([](const Snapshot& row) { return row.extra_bytes; });
  }

  HeapAccount account;
  std::uint64_t instructions = 0;

 private:
  Event send(const Event& event) {
    account.apply(std::array{JournalEntry{JournalEntry::of_event, instructions, {event}}});
    return event;
  }

  std::uint64_t next_address_ = 0;
};

TEST(Policy, StacksMakeAPeakWhenTheyShrink) {
  Program program(kBare);
  program.malloc(16);
  for (const std::uint64_t bytes : {100, 5000, 40}) program.free({.size = bytes}, Event::stack);
  const Process process = program.result();
  EXPECT_EQ(process.timeline[process.peak.value()].total_bytes(), 5016);
  EXPECT_EQ(process.timeline.back().stack_bytes, 40);
  EXPECT_EQ(process.timeline.back().time.bytes, 16 + 5000 + 4960);
}

TEST(Policy, SnapshotsMoveToMillisecondsWhenTheInstructionClockStops) {
  Program program({.time_unit = TimeUnit::instructions});
  program.instructions = 700'000;
  program.tick(3000);
  program.malloc(16);
  EXPECT_EQ(program.result().timeline.back().time, Moment{.instructions = 700'000});
  program.tick(8000, true);
  program.malloc(16);
  EXPECT_THAT(program.times(), ElementsAre(0, 3000, 8000));
}

TEST(MassifPolicy, ABlockCostsItsAdminBytesAndItsSlop) {
  Program program({.time_unit = TimeUnit::bytes});
  program.malloc(0);
  program.malloc(17);
  program.malloc(5'000'000);
  EXPECT_THAT(program.extra(), ElementsAre(0, 8, 8 + 23, 8 + 23 + 1160));
  EXPECT_THAT(program.times(), ElementsAre(0, 8, 48, 48 + 5'001'160));
}

TEST(MassifPolicy, ABlockKeepsItsCapacityWhenItShrinksThoughItMoves) {
  Program program(kBare);
  const Event small = program.realloc(program.malloc(800), 100, 2);
  program.free(program.realloc(program.realloc(small, 700), 801));
  EXPECT_THAT(program.useful(), ElementsAre(0, 800, 800, 100, 700, 801, 801, 0));
  EXPECT_THAT(program.extra(), ElementsAre(0, 0, 0, 700, 100, 15, 15, 0));
  EXPECT_THAT(program.times(), ElementsAre(0, 800, 800, 800, 800, 816, 816, 1632));
}

TEST(MassifPolicy, CullingDropsTheMostCrowdedSnapshots) {
  Rules rules = kBare;
  rules.max_snapshots = 10;
  Program program(rules);
  const auto times_after = [&](int calls) {
    while (calls-- > 0) program.malloc(16);
    return program.times();
  };
  EXPECT_THAT(times_after(9), ElementsAre(0, 32, 64, 96, 144));
  EXPECT_THAT(times_after(4), ElementsAre(0, 32, 64, 96, 144, 176, 208));
  EXPECT_THAT(times_after(7), ElementsAre(0, 64, 144, 208, 304));
}

TEST(MassifPolicy, ANewPeakMustBeatTheLastByTheInaccuracy) {
  Program program(kBare);
  program.free(program.malloc(1600));
  program.free(program.malloc(1616));
  EXPECT_EQ(program.result().peak, 2);
  program.free(program.malloc(1632));
  EXPECT_EQ(program.result().peak, 7);
  EXPECT_TRUE(program.result().timeline[2].has_breakdown);
}

TEST(MassifPolicy, AReallocHidesOrRevealsTheWholeBlock) {
  Program program(kBare);
  const Event hidden = program.realloc(program.malloc(160), 320, kHiddenSite);
  program.free(program.realloc(hidden, 48));
  EXPECT_THAT(program.useful(), ElementsAre(0, 160, 160, 0, 48, 0));
}

TEST(MassifPolicy, MillisecondsComeFromTheTicksAndNeverGoBack) {
  Program program({});
  for (const std::uint64_t microseconds : {900, 5200, 4000}) {
    program.tick(microseconds);
    program.malloc(1);
  }
  EXPECT_THAT(program.times(), ElementsAre(0, 0, 5000, 5000));
}

TEST(MassifPolicy, AClosingSnapshotIsThePeakOnlyIfNothingWasHigher) {
  Program program(kBare);
  program.free(program.malloc(1600));
  program.malloc(1600);
  program.account.take_closing_snapshot(0);
  EXPECT_EQ(program.result().peak, 2);
  EXPECT_TRUE(program.result().timeline.back().has_breakdown);
  program.malloc(1);
  program.account.take_closing_snapshot(0);
  EXPECT_EQ(program.result().peak, program.result().timeline.size() - 1);
}

TEST(MassifPolicy, PagesHaveNoOverheadAndCanGoInPart) {
  Program program({.subject = Subject::pages, .time_unit = TimeUnit::bytes});
  Event mapping = program.realloc(program.malloc(5 << 20), 8192);
  mapping.size = 4096;
  program.free(mapping, Event::trim);
  program.free(mapping);
  EXPECT_THAT(program.useful(), ElementsAre(5 << 20, 5 << 20, 8192, 4096, 0));
  EXPECT_THAT(program.extra(), testing::Each(0));
}

TEST(MassifPolicy, AReallocCutShortByAKillLeavesTheOldBlock) {
  Program program(kBare);
  program.free(program.malloc(160), Event::resize_from);
  program.account.take_closing_snapshot(0);
  EXPECT_THAT(program.useful(), ElementsAre(0, 160, 160));
}

TEST(MassifPolicy, ImpossibleEventsAreRefused) {
  Program program(kBare);
  Event block = program.malloc(160);
  EXPECT_THROW(program.malloc(16, kSiteCount), DamagedLedger);
  EXPECT_THROW(program.malloc(UINT64_MAX), DamagedLedger);
  EXPECT_THROW(program.free(block, static_cast<Event::Kind>(77)), DamagedLedger);
  block.size = 161;
  EXPECT_THROW(program.free(block), DamagedLedger);
  EXPECT_THROW(program.free({.site = 2}), DamagedLedger);
}

TEST(MassifPolicy, EveryTreeThatSurvivesCullingIsTheHeapOfItsMoment) {
  ::setenv("RC_PARAMS", "seed=1 max_success=25", 0);
  EXPECT_TRUE(rc::check([] {
    const auto below = [](std::uint32_t end) {
      return *rc::gen::resize(100, rc::gen::inRange(0U, end));
    };
    const Rules rules{.peak_inaccuracy_percent = 0,
                      .detailed_frequency = 1 + below(12),
                      .max_snapshots = 10 + below(30)};
    Program program(rules);
    // Each call has a millisecond to itself, and a peak shows the heap from before its call.
    std::vector<Numbers> heaps(1, Numbers(kSiteCount));
    std::vector<Event> live;
    std::uint64_t microseconds = 0;
    for (std::uint32_t calls = below(1500); calls > 0; --calls) {
      program.tick(microseconds += 1000);
      Numbers heap = heaps.back();
      if (below(5) < 3 || live.empty()) {
        live.push_back(program.malloc(1 + below(999), 1 + below(kSiteCount - 1)));
        heap[live.back().site] += live.back().size;
      } else {
        std::swap(live[below(static_cast<std::uint32_t>(live.size()))], live.back());
        program.free(live.back());
        heap[live.back().site] -= live.back().size;
        live.pop_back();
      }
      heaps.push_back(heap);
    }

    const Process process = program.result();
    RC_ASSERT(process.timeline.size() < rules.max_snapshots);
    for (std::size_t index = 1; index < process.timeline.size(); ++index) {
      if (!process.timeline[index].has_breakdown) continue;
      Numbers heap;
      for (const Amount& site : breakdown_at(process, index)) heap.push_back(site.bytes);
      const std::size_t call = process.timeline[index].time.microseconds / 1000;
      RC_ASSERT(heap == heaps[call] || heap == heaps[call - 1]);
      RC_ASSERT(std::reduce(heap.begin(), heap.end()) == process.timeline[index].heap_bytes);
    }
  }));
}

}  // namespace
}  // namespace cairn::massif
