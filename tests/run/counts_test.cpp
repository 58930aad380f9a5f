#include <algorithm>
#include <sstream>

#include "run/recording_test.h"

namespace cairn::test {
namespace {

class Counts : public RecordingTest {
 protected:
  // The three totals that DHAT prints.
  std::string dhat_totals(const std::string& command) const {
    return must("valgrind --tool=dhat --dhat-out-file=/dev/null " + command +
                R"( 2>&1 >/dev/null | tr -d , | awk '/ Total:/ { printf "%s %s ", $3, $6 }
                                                     / At t-gmax:/ { print $4 }')");
  }

  std::string own_totals(const std::string& command) const {
    const Figures all = figures_of(record(command));
    return fmt::format("{} {} {}\n", all.allocated.bytes, all.allocated.blocks, all.at_peak.bytes);
  }

  void expect_own_counts_match(int seed, int steps, int threads) const {
    SCOPED_TRACE(fmt::format("seed {}, {} steps, {} threads", seed, steps, threads));
    std::istringstream counts(
        must(fmt::format("cairn run -o out.cairn ./prog {} {} {}", seed, steps, threads)));
    const Profile profile = load();
    for (int site = 0; site < 8; ++site) {
      const Figures figures = figures_of(profile, fmt::format("site{}", site));
      for (const Amount& recorded : {figures.allocated, figures.at_peak, figures.at_end}) {
        Amount expected;
        ASSERT_TRUE(counts >> expected.bytes >> expected.blocks);
        EXPECT_EQ(recorded, expected);
      }
    }
  }
};

TEST_F(Counts, CountEveryFunctionOfTheMallocFamily) {
  build("malloc_family.c");
  const Profile profile = record("./prog all");
  for (const auto& [function, bytes] : {std::pair("by_malloc", 1001U),
                                        {"by_calloc", 2002},
                                        {"by_realloc", 3003},
                                        {"by_reallocarray", 4004},
                                        {"by_memalign", 5005},
                                        {"by_aligned_alloc", 6016},
                                        {"by_posix_memalign", 7007},
                                        {"by_valloc", 8008},
                                        {"by_pvalloc", 9009},
                                        {"by_strdup", 13}}) {
    EXPECT_EQ(figures_of(profile, function).at_peak, (Amount{bytes, 1})) << function;
  }
  EXPECT_EQ(figures_of(profile, "by_realloc").allocated, (Amount{3006, 2}));
  EXPECT_EQ(figures_of(profile, "empty").allocated, (Amount{0, 1}));
  EXPECT_EQ(figures_of(profile, "fails").allocated, Amount{});
  EXPECT_EQ(figures_of(profile).at_end, (Amount{777, 1}));
  EXPECT_TRUE(profile.complete);
  EXPECT_THAT(profile.warnings, testing::IsEmpty());
}

TEST_F(Counts, CountEveryFormOfNewOnceAndAtTheSizeAskedFor) {
  build("operators.cpp");
  const Profile profile = record("./prog failing");
  EXPECT_EQ(figures_of(profile, "plain").allocated, (Amount{406, 4}));
  EXPECT_EQ(figures_of(profile, "nothrow").allocated, (Amount{2007, 2}));
  EXPECT_EQ(figures_of(profile, "aligned").allocated, (Amount{60037, 6}));
  EXPECT_EQ(figures_of(profile, "empty").allocated, (Amount{0, 1}));
  // The handler's block is the program's; the exceptions of failed calls are not.
  EXPECT_EQ(figures_of(profile, "fails").allocated, (Amount{55, 1}));
  EXPECT_EQ(figures_of(profile, "exercise").at_end, (Amount{55, 2}));
}

TEST_F(Counts, CountTheNewOfARuntimeThatAPluginLoads) {
  build("operators.cpp", "-shared -fPIC && mv prog plugin.so");
  build("load_plugin.c");
  const Profile profile = record("--depth=1 ./prog");
  EXPECT_EQ(figures_of(profile, "plain").allocated, (Amount{406, 4}));
  EXPECT_EQ(figures_of(profile, "nothrow").allocated, (Amount{2007, 2}));
  EXPECT_EQ(figures_of(profile, "aligned").allocated.blocks, 6U);
  EXPECT_EQ(figures_of(profile, "aligned").at_end, Amount{});
}

TEST_F(Counts, EqualThoseOfDhat) {
  build("malloc_family.c");
  EXPECT_EQ(own_totals("./prog"), dhat_totals("./prog"));
  build("operators.cpp");
  EXPECT_EQ(own_totals("./prog"), dhat_totals("./prog"));
  build("random_heap.c");
  EXPECT_EQ(own_totals("./prog 7 20000 1"), dhat_totals("./prog 7 20000 1"));
  must(R"(sed s/10000/300/ "$SRC/docs/examples/indexer.cpp" | g++ -O2 -xc++ -o prog -)");
  EXPECT_EQ(own_totals("./prog"), dhat_totals("./prog"));
}

TEST_F(Counts, EqualARandomProgramsOwn) {
  build("random_heap.c");
  for (int seed = 1; seed <= 12; ++seed) expect_own_counts_match(seed, seed * seed * seed * 50, 1);
}

TEST_F(Counts, EqualARandomThreadedProgramsOwn) {
  build("random_heap.c");
  for (int seed = 1; seed <= 12; ++seed) {
    expect_own_counts_match(seed, seed * seed * seed * 50, 1 + seed);
  }
}

// Only a long run has batches that are applied out of order.
TEST_F(Counts, EqualALongThreadedProgramsOwn) {
  build("random_heap.c");
  for (int seed = 1; seed <= 3; ++seed) expect_own_counts_match(seed, 3'000'000, 2 * seed);
}

TEST_F(Counts, FindTheKnownPeakOfUnsynchronizedThreads) {
  build("scenes.c");
  const Figures held = figures_of(record("./prog shared_peak"), "hold");
  EXPECT_EQ(held.at_peak, (Amount{4'000'000, 4000}));
  EXPECT_EQ(held.allocated.blocks, 200'000U);
}

TEST_F(Counts, CoverThousandsOfThreadsAndTheirDestructors) {
  build("scenes.c");
  const Profile profile = record("./prog many_threads");
  EXPECT_EQ(figures_of(profile, "brief_thread").at_peak, (Amount{200'000, 2000}));
  EXPECT_EQ(figures_of(profile, "brief_thread").at_end, Amount{});
  EXPECT_EQ(figures_of(profile, "in_destructor").at_end, (Amount{33'000, 3000}));
}

TEST_F(Counts, TellShortLivedBlocks) {
  build("scenes.c");
  const Profile profile = record("./prog lifetimes");
  EXPECT_EQ(figures_of(profile, "temporary").short_lived, 1000U);
  EXPECT_EQ(figures_of(profile, "overlapping").short_lived, 0U);
}

TEST_F(Counts, HoldABlockOverFourGibibytes) {
  build("scenes.c");
  if (run("./prog over_4_gib").status != 0) GTEST_SKIP() << "the system refuses a 5 GiB block";
  const Figures huge = figures_of(record("./prog over_4_gib"), "huge");
  EXPECT_EQ(huge.at_peak, (Amount{5ULL << 30, 1}));
  EXPECT_EQ(huge.at_end, Amount{});
}

TEST_F(Counts, KeepEverySpikeInABoundedTimeline) {
  build("scenes.c");
  const Profile profile = record("./prog spikes");
  const Process& process = profile.processes[0];
  std::vector<std::uint64_t> spikes;
  for (const Snapshot& snapshot : process.timeline) {
    if (snapshot.heap_bytes > 5000) spikes.push_back(snapshot.heap_bytes);
  }
  EXPECT_THAT(spikes, testing::ElementsAre(100'000, 200'000, 900'000, 400'000, 500'000));
  EXPECT_EQ(figures_of(profile, "spike").at_peak, (Amount{900'000, 1}));
  EXPECT_LE(process.timeline.size(), 201U);
  EXPECT_EQ(process.timeline.back().time.bytes, 2 * figures_of(profile).allocated.bytes);
}

TEST_F(Counts, PlaceEventsOnEitherSideOfAPause) {
  build("scenes.c");
  const Process process = record("./prog plateau").processes[0];
  const Snapshot& peak = process.timeline[process.peak.value()];
  const Snapshot& freed = process.timeline.at(*process.peak + 1);
  EXPECT_EQ(freed.heap_bytes, 0U);
  EXPECT_GE(freed.time.microseconds - peak.time.microseconds, 140'000U);
  EXPECT_GE(process.timeline.back().time.microseconds - freed.time.microseconds, 140'000U);
}

}  // namespace
}  // namespace cairn::test
