#include <cmath>
#include <nlohmann/json.hpp>

#include "analysis/sampling_error.h"
#include "run/recording_test.h"

namespace cairn::test {
namespace {

using testing::HasSubstr;

constexpr std::array kHolders = {"tiny", "zeroed", "object", "aligned", "grown", "leaked"};

class Sampling : public RecordingTest {
 protected:
  Profile sample(const std::string& command, int seed, const std::string& size = "8K") const {
    return record(fmt::format("--sample={} --seed={} {}", size, seed, command));
  }

  // The mean of so many runs is within four of its standard deviations of the truth.
  static void expect_unbiased(std::uint64_t sum, int runs, std::uint64_t truth) {
    EXPECT_NEAR(static_cast<double>(sum) / runs, static_cast<double>(truth),
                4 * std::sqrt(static_cast<double>(truth) * 8192 / runs));
  }

  void expect_estimates_hold(const std::string& command, int runs, std::size_t process = 0) const {
    SCOPED_TRACE(command);
    const Profile exact = record(command);
    std::array<Figures, kHolders.size()> sums{};
    int covered = 0;
    for (int seed = 0; seed < runs; ++seed) {
      const Profile profile = sample(command, seed);
      ASSERT_TRUE(profile.complete);
      for (std::size_t index = 0; index < kHolders.size(); ++index) {
        const Figures figures = figures_of(profile, kHolders[index], process);
        sums[index].allocated += figures.allocated;
        sums[index].at_end += figures.at_end;
        const std::uint64_t truth = figures_of(exact, kHolders[index], process).allocated.bytes;
        const std::uint64_t bytes = figures.allocated.bytes;
        covered += static_cast<int>(std::max(bytes, truth) - std::min(bytes, truth) <=
                                    error_of_bytes(profile, bytes));
      }
      EXPECT_EQ(figures_of(profile, "large", process).allocated,
                figures_of(exact, "large", process).allocated);
    }
    EXPECT_GE(covered, 0.9 * runs * kHolders.size());
    for (std::size_t index = 0; index < kHolders.size(); ++index) {
      SCOPED_TRACE(kHolders[index]);
      const Figures truth = figures_of(exact, kHolders[index], process);
      expect_unbiased(sums[index].allocated.bytes, runs, truth.allocated.bytes);
      expect_unbiased(sums[index].at_end.bytes, runs, truth.at_end.bytes);
    }
  }
};

TEST_F(Sampling, IsUnbiasedOnEveryAllocator) {
  build("sampled.cpp");
  expect_estimates_hold("./prog", 20);
  for (const char* library : {"jemalloc.so.2", "tcmalloc_minimal.so.4", "mimalloc.so.2"}) {
    build("sampled.cpp", fmt::format("-l:lib{}", library));
    expect_estimates_hold("./prog", 6);
  }
}

TEST_F(Sampling, IsUnbiasedInThreadsAndForkedChildren) {
  build("sampled.cpp");
  expect_estimates_hold("./prog 3", 6);
  expect_estimates_hold("./prog 1", 6, 1);
}

TEST_F(Sampling, CountsNoChunkOfAPoolBesideItsBlocks) {
  write("pool.cpp", R"(
    #include <cstdlib>
    thread_local char *next, *end;
    void* volatile last;
    __attribute__((noipa)) void* operator new(std::size_t size) {
      if (size > 1000) return std::malloc(size);
      if (end - next < 1000) end = (next = (char*)std::malloc(1 << 16)) + (1 << 16);
      return (next += (size + 15) & -16) - ((size + 15) & -16);
    }
    __attribute__((noipa)) void operator delete(void* block) noexcept { last = block; }
    __attribute__((noipa)) void operator delete(void* block, std::size_t) noexcept { last = block; })");
  build("sampled.cpp", "pool.cpp");
  expect_estimates_hold("./prog", 6);
}

TEST_F(Sampling, StatesAnErrorOfCountsThatAllowsForUnseenSmallBlocks) {
  write("mixed.c", R"(
    #include <stdlib.h>
    int main(void) {
      for (int i = 0; i < 50000; ++i) free(malloc(i % 50 == 0 ? 1 << 20 : 16));
    })");
  must("gcc -fno-builtin -o prog mixed.c");
  for (int seed = 1; seed <= 10; ++seed) {
    const Profile profile = sample("./prog", seed, "512K");
    EXPECT_NEAR(figures_of(profile).allocated.blocks, 50000,
                error_of_allocations(profile, profile.processes[0], Confidence::sure));
    EXPECT_NE(run("cairn check out.cairn --max-allocations=40000").status, 0);
  }
}

TEST_F(Sampling, StatesAnErrorThatCoversThePeakOfALevelHeap) {
  write("level.c", R"(
    #include <stdlib.h>
    void* cache[10000];
    int main(void) {
      for (int i = 0; i < 3000000; ++i) {
        free(cache[i % 10000]);
        cache[i % 10000] = malloc(200);
      }
    })");
  must("gcc -g -fno-builtin -o prog level.c");
  constexpr double kTruth = 2'000'000;
  for (int seed = 1; seed <= 10; ++seed) {
    sample("./prog", seed, "64K");
    const auto json = nlohmann::json::parse(must("cairn summary --json out.cairn"));
    EXPECT_NEAR(json["peak_bytes"].get<double>(), kTruth,
                json["errors"]["peak_bytes"].get<double>());
    const nlohmann::json& holder = json["holders"][0];
    EXPECT_NEAR(holder["bytes"].get<double>(), kTruth, holder["error_bytes"].get<double>());
    EXPECT_EQ(run("cairn check out.cairn --max-peak=2000000").status, 2);
  }
}

TEST_F(Sampling, ADiffTellsAChangeFromChance) {
  write("two.c", R"(
    #include <stdlib.h>
    void same(void) { for (int i = 0; i < 50000; ++i) malloc(200); }
    void grows(int count) { for (int i = 0; i < count; ++i) malloc(200); }
    int main(int count, char** words) { same(); grows(atoi(words[1])); })");
  must(R"(gcc -g -w -fno-builtin -o prog two.c
          cairn run --sample=64K --seed=1 -o old.cairn ./prog 50000
          cairn run --sample=64K --seed=2 -o new.cairn ./prog 100000)");
  const auto changes =
      nlohmann::json::parse(must("cairn diff --json old.cairn new.cairn")).at("changes");
  ASSERT_EQ(changes.size(), 2);
  EXPECT_NEAR(changes[0]["delta_bytes"].get<double>(), 10e6, changes[0]["error"].get<double>());
  EXPECT_NEAR(changes[1]["delta_bytes"].get<double>(), 0, changes[1]["error"].get<double>());
  EXPECT_THAT(must("cairn diff old.cairn new.cairn"),
              testing::ContainsRegex("grows.*\n +sampling error ±.*same.*\n +within the sampling"));
}

TEST_F(Sampling, NumberedProfilesShowNoPeakThatNeverWas) {
  write("moves.c", R"(
    #include <stdlib.h>
    #include <time.h>
    void* volatile block;
    void branch(int depth) {
      if (depth == 0) return free(malloc(1));
      branch(depth - 1);
      branch(depth - 1);
    }
    int main(void) {
      for (int round = 0; clock() < CLOCKS_PER_SEC * 3 / 2; ++round) {
        block = malloc(10 << 20);
        if (round == 0) branch(15);
        free(block);
        free(block = malloc(10 << 20));
      }
    })");
  must("gcc -fno-builtin -o prog moves.c; cairn run --every=100ms --keep=99 -o out.cairn ./prog");
  int profiles = 0;
  for (const auto& entry : std::filesystem::directory_iterator(path())) {
    if (!entry.path().filename().native().starts_with("out-")) continue;
    ++profiles;
    EXPECT_LE(peak_bytes_of(load_profile(entry.path()).processes[0]), (10 << 20) + 1);
  }
  EXPECT_GT(profiles, 1);
}

TEST_F(Sampling, EstimatesThePeakTheCountsAndWhatIsShortLived) {
  build("sampled.cpp");
  const Profile exact = record();
  const Profile profile = sample("./prog", 1, "1K");
  const auto expect_close = [](std::uint64_t estimate, std::uint64_t truth) {
    EXPECT_NEAR(estimate, truth, 0.06 * static_cast<double>(truth));
  };
  for (const char* holder : kHolders) {
    expect_close(figures_of(profile, holder).at_peak.bytes,
                 figures_of(exact, holder).at_peak.bytes);
    expect_close(figures_of(profile, holder).at_peak.blocks,
                 figures_of(exact, holder).at_peak.blocks);
  }
  const Figures brief = figures_of(profile, "brief");
  expect_close(brief.allocated.blocks, 20000);
  EXPECT_EQ(brief.short_lived, brief.allocated.blocks);
  EXPECT_EQ(figures_of(profile, "zeroed").short_lived, 0);
  EXPECT_EQ(figures_of(sample("./prog", 1, "1K")).allocated, figures_of(profile).allocated);
  EXPECT_NE(figures_of(sample("./prog", 2, "1K")).allocated, figures_of(profile).allocated);
}

TEST_F(Sampling, ReportsShowTheErrorAndCheckRespectsIt) {
  build("sampled.cpp");
  sample("./prog", 1, "64K");
  EXPECT_THAT(must("cairn summary out.cairn"),
              testing::ContainsRegex("Peak heap .* MiB  ±[0-9]+%"));
  for (const char* report : {"sites", "print", "diff out.cairn", "export --format=csv"}) {
    EXPECT_THAT(must(fmt::format("cairn {} out.cairn 2>&1", report)), HasSubstr("may be off by"));
  }
  const auto json = nlohmann::json::parse(must("cairn summary --json out.cairn"));
  const auto peak = json.at("peak_bytes").get<std::uint64_t>();
  const double turnover = json.at("allocated_bytes").get<double>() / static_cast<double>(peak);
  EXPECT_NEAR(json.at("errors").at("peak_bytes").get<double>(),
              std::sqrt((4 + 3 * std::log(turnover)) * static_cast<double>(peak) * 65536), 3e5);
  EXPECT_THAT(must("cairn tree out.cairn"), HasSubstr(": ~"));
  EXPECT_THAT(must("cairn churn out.cairn"), testing::StartsWith("~"));
  must("cairn export --format=massif out.cairn -o massif.out; cairn print out.cairn > report.txt");
  for (const char* file : {"out.cairn", "massif.out", "report.txt"}) {
    EXPECT_EQ(run(fmt::format("cairn check {} --max-peak={}", file, peak + 1)).status, 2) << file;
  }
  EXPECT_EQ(run(fmt::format("cairn check out.cairn --max-peak={}", peak * 2)).status, 0);
  EXPECT_EQ(run(fmt::format("cairn check out.cairn --max-peak={}", peak / 2)).status, 1);
  // The leak is too small to be sampled, and must not pass for none.
  sample("./prog", 1, "1G");
  EXPECT_EQ(run("cairn check out.cairn --max-leaked=0").status, 2);
}

TEST_F(Sampling, NumberedProfilesKeepTheNewestAndLeaveOtherRunsAlone) {
  write("out-000007.cairn", "an earlier run's");
  write("prog.c", R"(
    #include <stdlib.h>
    #include <unistd.h>
    int main(void) {
      free(malloc(9 << 20));
      void* held = malloc(1 << 20);
      while (access("out-000012.cairn", F_OK) != 0) usleep(1000);
      return held == 0;
    })");
  must("gcc -g prog.c -o prog; timeout 100 cairn run --every=100ms --keep=2 -o out.cairn ./prog");
  EXPECT_EQ(read("out-000007.cairn"), "an earlier run's");
  EXPECT_EQ(must("ls out-*.cairn | wc -l"), "3\n");
  must("cp $(ls out-*.cairn | tail -1) newest.cairn");
  const Profile newest = load("newest.cairn");
  EXPECT_EQ(figures_of(newest).at_end.bytes, 1 << 20);
  EXPECT_NEAR(newest.taken_unix_microseconds / 1e6, std::time(nullptr), 100);
  EXPECT_EQ(load().taken_unix_microseconds, 0);
  EXPECT_EQ(run("cairn run --every=1s -o /dev/null ./prog").status, 2);

  if (run("command -v go").status != 0) GTEST_SKIP() << "go is not installed";
  const std::string text =
      must("cairn export --format=pprof newest.cairn -o heap.pb.gz; go tool pprof -top heap.pb.gz");
  EXPECT_THAT(text, HasSubstr("Time: "));
  EXPECT_THAT(text, HasSubstr("of 1MB total"));
}

}  // namespace
}  // namespace cairn::test
