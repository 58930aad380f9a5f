#include <climits>

#include "analysis/totals.h"
#include "jvm/jvm.h"

namespace cairn::test {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// The table at the top of KnownCounts.java.
void expect_known_counts(const Profile& profile, std::uint64_t n) {
  const std::pair<std::string, Objects> rows[] = {
      {"First", {10, 10}},
      {"Kept", {n, n}},
      {"Dropped", {0, 3 * n}},
      {"Tenth", {n / 10, n}},
      {"Cell[]", {n / 2, n}},
      {"Cloned", {1, n + 1}},
      {"Copied[]", {1, n + 1}},
      {"Grid[][]", {1, n / 10}},
      {"Grid[]", {3, 3 * n / 10}},
      {"Reflected", {0, n}},
      {"Reflected[]", {0, n}},
      {"Worker", {8, 8}},
      {"PerThread", {8, 8 * n / 100}},
      {"Huge[]", {1, 4}},
  };
  for (const auto& [type, objects] : rows) {
    EXPECT_EQ(tally(profile, "KnownCounts$" + type).objects(), objects) << type;
  }
  const auto [live, allocated] = tally(profile, "KnownCounts$Local").objects();
  EXPECT_EQ(live, 0);
  EXPECT_LE(allocated, 10 * n);
}

void expect_what_was_printed(const Profile& profile, const std::string& printed) {
  std::istringstream words(printed);
  int lines = 0;
  for (std::string kind, name; words >> kind >> name; ++lines) {
    Objects wanted;
    if (kind == "objects") {
      words >> wanted.first >> wanted.second;
      EXPECT_EQ(tally(profile, name).objects(), wanted) << name;
    } else {
      words >> wanted.second;
      // The JVM does not report the few Class objects that it makes for array types.
      EXPECT_NEAR(tally(profile, "", name).allocated.bytes, wanted.second, 1500) << name;
    }
  }
  EXPECT_EQ(lines, 13);
}

class Collector : public testing::TestWithParam<std::string> {
 protected:
  // JDK 11 is exact with G1 alone. A small heap makes for many collections.
  template <class Check>
  static void on_each_exact_jdk(const Check& check) {
    on_each_jdk([&](const Jdk& jdk) {
      if (jdk.version() >= 17 || GetParam() == "G1")
        check(jdk, "-Xmx64m -XX:+Use" + GetParam() + "GC ");
    });
  }
};

TEST_P(Collector, KnownCountsAreExact) {
  on_each_exact_jdk([](const Jdk& jdk, const std::string& flags) {
    ASSERT_EQ(jdk.record(flags + "KnownCounts 20000 exit").status, 3);
    const Profile profile = jdk.profile();
    expect_known_counts(profile, 20000);
    EXPECT_THAT(profile.warnings, IsEmpty());
  });
}

TEST_P(Collector, CompiledCodeIsCountedExactly) {
  on_each_exact_jdk([](const Jdk& jdk, const std::string& flags) {
    const Outcome outcome = jdk.record(flags + "HotCounts 20000", "--depth=100");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    expect_what_was_printed(jdk.profile(), outcome.out);
  });
}

TEST_P(Collector, ThePeakIsWhatACollectionLeftAndUnloadedClassesKeepTheirNames) {
  on_each_exact_jdk([](const Jdk& jdk, const std::string& flags) {
    ASSERT_EQ(jdk.record(flags + "-Xlog:class+unload:unloaded Scenarios peak unload hook").status,
              0);
    const Profile profile = jdk.profile();
    // The list and the JDK's own objects come on top of the arrays.
    EXPECT_NEAR(totals_of(profile, profile.processes[0]).peak_bytes, 20000 * 1024 + 200'000,
                200'000);
    EXPECT_THAT(jdk.scratch.read("unloaded"), HasSubstr("Castor"));
    EXPECT_EQ(tally(profile, "Scenarios$Marker", "Scenarios$Castor.run").allocated.blocks, 1000);
    EXPECT_EQ(tally(profile, "Scenarios$Marker", "Scenarios$Pollux.run").allocated.blocks, 2000);
    EXPECT_EQ(tally(profile, "Scenarios$Late").objects(), Objects(50, 100));
  });
}

TEST_P(Collector, AFullHeapIsBlamedOnTheLeak) {
  on_each_exact_jdk([](const Jdk& jdk, const std::string& flags) {
    const Outcome outcome = jdk.record(flags + "-Xmx24m Scenarios leak");
    EXPECT_EQ(outcome.status, 1);
    const Profile profile = jdk.profile();
    EXPECT_GT(tally(profile, "long[]", "Scenarios.leak").live.bytes, 15'000'000);
    EXPECT_GT(totals_of(profile, profile.processes[0]).peak_bytes, 15'000'000);
    EXPECT_EQ(outcome.out, "");
  });
}

TEST_P(Collector, TheLastCollectionWaitsForCriticalSections) {
  on_each_exact_jdk([](const Jdk& jdk, const std::string& flags) {
    ASSERT_EQ(jdk.record(flags + "Scenarios compressing").status, 0);
    EXPECT_EQ(tally(jdk.profile(), "Scenarios$Link").objects(), Objects(10, 1000));
  });
}

INSTANTIATE_TEST_SUITE_P(Jvm, Collector, testing::Values("G1", "Parallel", "Serial", "Z"),
                         [](const auto& each) { return each.param; });

TEST(Jvm, RememberedStacksAreJvmtis) {
  on_each_jdk([](const Jdk& jdk) {
    ASSERT_EQ(jdk.record("HotCounts 10000", "--check-stacks").status, 0);
    // So many are checked only if most stacks are remembered.
    EXPECT_THAT(jdk.profile().warnings,
                ElementsAre(ContainsRegex("(^| )0 of [0-9]{6} checked stacks differ")));
  });
}

TEST(Jvm, CountsAreTheSameWithNothingButJvmti) {
  on_each_jdk([](const Jdk& jdk) {
    jdk.must(jdk.java() + "-agentpath:$AGENT=heap=sites,cutoff=0,internals=n KnownCounts 2000");
    expect_known_counts(jdk.profile("java.hprof.txt"), 2000);
  });
}

TEST(Jvm, VirtualThreadsAreCounted) {
  on_each_jdk([](const Jdk& jdk) {
    ASSERT_EQ(jdk.record("Scenarios virtual", "--check-stacks").status, 0);
    const Profile profile = jdk.profile();
    EXPECT_EQ(tally(profile, "Scenarios$Marker", "Scenarios.markAndYield").objects(),
              Objects(0, 4000));
    EXPECT_THAT(profile.warnings, ElementsAre(ContainsRegex("(^| )0 of [0-9]+ checked")));
  });
}

TEST(Jvm, AThinnedTimelineKeepsItsPeak) {
  const Jdk jdk;
  ASSERT_EQ(jdk.record("-Xmx16m Scenarios collections").status, 0);
  const Profile profile = jdk.profile();
  const Process& process = profile.processes[0];
  EXPECT_LT(process.timeline.size(), 230);
  EXPECT_GT(process.timeline[process.peak.value()].heap_bytes, 1 << 20);
  EXPECT_EQ(tally(profile, "Scenarios$Link").objects(), Objects(230, 230));
}

TEST(Jvm, SamplesAreUnbiasedForSmallAndLargeObjects) {
  on_each_jdk([](const Jdk& jdk) {
    ASSERT_EQ(jdk.record("-Xmx32m Scenarios garbage", "--sample=64K").status, 0);
    const Profile profile = jdk.profile();
    // Five standard deviations of each.
    const auto objects = [&](const char* type) {
      return tally(profile, type, "Scenarios.garbage").allocated.blocks;
    };
    EXPECT_NEAR(objects("long[]"), 2'000'000, 57'000);
    EXPECT_NEAR(objects("int[]"), 2000, 11);
    EXPECT_NEAR(objects("Scenarios$Small"), 40'000'000, 2'030'000);
    EXPECT_EQ(tally(profile, "Scenarios$Small").live, Amount{});
  });
}

TEST(Jvm, FlagsGiveExactCountsExceptWhereTheManualSaysSo) {
  struct Case {
    std::string flags;
    int first_exact_jdk;
    std::string warning = "too low";
  };
  const Case cases[] = {
      {"-XX:+UseG1GC -XX:-UseTLAB", 11},
      {"-XX:+UseParallelGC", 17},
      {"-XX:+DisableExplicitGC -Xint", 17},
      {"-XX:+UseSerialGC -XX:-UseTLAB", 21},
      {"-XX:+UnlockExperimentalVMOptions -XX:+UseEpsilonGC", INT_MAX, "Epsilon"},
  };
  on_each_jdk([&](const Jdk& jdk) {
    for (const auto& [flags, first_exact_jdk, warning] : cases) {
      SCOPED_TRACE(flags);
      jdk.must("cairn run --jvm -o out.cairn java " + flags + " KnownCounts 2000");
      const Profile profile = jdk.profile();
      EXPECT_EQ(profile.complete, jdk.version() >= first_exact_jdk);
      if (jdk.version() >= first_exact_jdk) {
        expect_known_counts(profile, 2000);
        EXPECT_THAT(profile.warnings, IsEmpty());
      } else {
        EXPECT_THAT(profile.warnings, Contains(HasSubstr(warning)));
      }
    }
  });
}

TEST(JavaThreads, AreCountedByName) {
  on_each_jdk([](const Jdk& jdk) {
    ASSERT_EQ(jdk.record("NamedThreads").status, 0);
    const Profile profile = jdk.profile();
    std::map<std::string_view, std::uint64_t> items;
    for (const Site& site : profile.processes.front().sites) {
      if (profile.strings[site.type] != "NamedThreads$Item") continue;
      items[profile.strings[site.thread]] += site.allocated.blocks;
    }
    EXPECT_EQ(items, (decltype(items){{"reader", 1000}, {"worker", 3000}}));
  });
}

}  // namespace
}  // namespace cairn::test
