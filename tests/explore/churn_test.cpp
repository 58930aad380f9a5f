#include "analysis/churn.h"

#include <random>

#include "explore/explore.h"

namespace cairn::test {
namespace {

using Churns = ExploreTest;
using Threads = ExploreTest;

TEST_F(Churns, SavingsFromASampledRunHaveTheirError) {
  record("needless.cpp");
  must("cairn run --sample=4K -o p.cairn ./prog");
  const json advice = entry_of(ask("churn p.cairn")["sites"], "function", "scratch")["advice"];
  EXPECT_GT(advice["error"], 0);
  EXPECT_NEAR(advice["saved_allocations"], 30'000, 3 * advice["error"].get<double>());
}

TEST_F(Churns, ReserveCountsElementsThatComeInGroups) {
  write("a.cpp", R"(#include <vector>
    int main() {
      for (int round = 0; round < 1000; ++round) {
        std::vector<double> values;
        while (values.size() < 800) values.insert(values.end(), 8, 1.0);
      }
    })");
  must("g++ -g a.cpp && cairn run -o p.cairn ./a.out");
  EXPECT_EQ(ask("churn p.cairn")["sites"][0]["advice"]["elements"], 1024);
}

// One thread picks the same samples in every run.
TEST_F(Churns, AdviceRemovesTheAllocationsThatItPredicts) {
  record("needless.cpp");
  const json sites = ask("churn p.cairn")["sites"];
  const auto site = [&](const char* function) { return entry_of(sites, "function", function); };
  EXPECT_EQ(sites[0], site("scratch"));
  EXPECT_EQ(sites[1], site("fill"));
  for (const auto& [function, allocations, kind] :
       {std::tuple("scratch", 30'000, "constant_temporary"), std::tuple("fill", 22'000, "reserve"),
        std::tuple("append", 20'000, "reserve"), std::tuple("copy", 16'000, "freed_at_once"),
        std::tuple("replace", 14'000, ""), std::tuple("collect", 10'000, ""),
        std::tuple("keep", 2'000, "")}) {
    SCOPED_TRACE(function);
    const json advice = site(function)["advice"];
    EXPECT_EQ(site(function)["allocations"], allocations);
    EXPECT_EQ(advice.is_null() ? "" : advice["kind"].get<std::string>(), kind);
    EXPECT_EQ(site(function)["regrows"], std::string(kind) == "reserve");
  }
  EXPECT_EQ(site("append")["advice"]["bytes"], 1000);
  EXPECT_EQ(site("keep")["never_freed"], 2000);
  EXPECT_EQ(site("keep")["lifetimes"], json::array());
  for (const json& size : site("copy").at("sizes").get<std::vector<json>>()) {
    EXPECT_NEAR(size["allocations"], size["least_bytes"] == 300 ? 4000 : 12'000, size["error"]);
    EXPECT_LT(size["error"], 4000);
  }
  const std::string text = must("cairn churn p.cairn");
  EXPECT_THAT(text, HasSubstr("reserve 1,024 elements of 4 B to save ~"));
  EXPECT_THAT(text, HasSubstr("100% are never freed"));

  const json reserve = site("fill")["advice"];
  record("needless.cpp", "-DADVISED=" + reserve["elements"].dump());
  const json after = ask("churn p.cairn")["sites"];
  EXPECT_EQ(entry_of(after, "function", "fill")["allocations"], 2000);
  EXPECT_NEAR(reserve["saved_allocations"], 20'000, reserve["error"]);
  EXPECT_THAT(after.dump(), Not(HasSubstr(R"("function":"scratch")")));
}

TEST_F(Churns, ALifetimeIsTheTimeUntilTheFree) {
  write("a.c", R"(#include <stdlib.h>
    #include <unistd.h>
    int main() { void* volatile held = malloc(777); usleep(30000); free(held); })");
  must("gcc -g a.c && cairn run -o p.cairn ./a.out");
  const json site = entry_of(ask("churn p.cairn")["sites"], "function", "main");
  ASSERT_EQ(site["lifetimes"].size(), 1U);
  EXPECT_GE(site["lifetimes"][0]["least_nanoseconds"], 10'000'000);
  EXPECT_EQ(site["sampled"], false);
  EXPECT_EQ(site["advice"], nullptr);
  EXPECT_EQ(run("cairn export --format=massif p.cairn | cairn churn -").status, 2);
}

TEST(Distributions, TheStatedErrorHoldsInOver99PercentOfRuns) {
  std::mt19937 random(19);
  int misses = 0;
  int buckets = 0;
  for (int round = 0; round < 200; ++round) {
    std::geometric_distribution<std::uint64_t> size_of(0.3);
    std::vector<std::uint64_t> truth(200);
    std::vector<BlockSample> samples;
    constexpr std::uint64_t kAllocations = 3000;
    for (std::uint64_t index = 0; index < kAllocations; ++index) {
      const std::uint64_t size = size_of(random);
      const std::uint64_t weight = 1 + index / 50;
      ++truth.at(size);
      if (random() % weight == 0) samples.push_back({.size = size, .weight = weight});
    }
    for (const auto& [size, most, count] :
         Distribution::of_sizes(samples, kAllocations).buckets(2, 64)) {
      ++buckets;
      misses +=
          count.blocks + count.error < truth[size] || truth[size] + count.error < count.blocks;
    }
  }
  EXPECT_GT(buckets, 1500);
  EXPECT_LT(misses, buckets / 100);
}

TEST_F(Threads, AreCountedByTheNameThatTheyHadAtTheTime) {
  record("named.c");
  const json summary = ask("summary p.cairn");
  const auto expect = [&](const std::string& name, int allocations, int bytes) {
    EXPECT_EQ(entry_of(summary["threads"], "name", name),
              json({{"name", name}, {"allocations", allocations}, {"allocated_bytes", bytes}}));
  };
  expect("worker", 30'000, 300'000);
  expect("before", 50, 50'000);
  expect("after\033[m", 51, 51'000);
  EXPECT_EQ(summary["threads"].size(), 4U);

  const json filtered = ask("summary p.cairn --thread=before --thread='aft*'");
  EXPECT_EQ(filtered["allocations"], 101);
  EXPECT_EQ(filtered["peak_bytes"], 101'000);
  EXPECT_EQ(ask("churn p.cairn --thread=before")["sites"][0]["sizes"][0]["least_bytes"], 1000);
  EXPECT_THAT(ask("summary p.cairn --thread=nobody")["warnings"].dump(),
              HasSubstr("--thread=nobody matched nothing"));
  EXPECT_EQ(must("cairn export p.cairn --format=csv | grep -c ',101000,101,'"), "1\n");
}

TEST_F(Threads, WithManyNamesTakeBoundedRoomAndShortenNoStack) {
  record("named.c");
  must("cairn run --max-stacks=20 -o p.cairn ./prog job");
  const json summary = ask("summary p.cairn");
  EXPECT_EQ(summary["warnings"], json::array());
  EXPECT_EQ(summary["threads"].size(), 201U);
  EXPECT_EQ(entry_of(summary["threads"], "name", "(other threads)")["allocations"], 103 * 100);
}

}  // namespace
}  // namespace cairn::test
