#include <nlohmann/json.hpp>

#include "analysis/peak_certainty.h"
#include "analysis/totals.h"
#include "jvm/jvm.h"

namespace cairn::test {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

// Records a method of Peaks.java, which prints the truth.
Profile expect_true_peak(const Jdk& jdk, const std::string& flags, const std::string& method) {
  SCOPED_TRACE(flags + " " + method);
  const Outcome outcome = jdk.record("-Xmx128m " + flags + " Peaks " + method);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  const double truth = std::stod(outcome.out);
  Profile profile = jdk.profile();
  const Process& process = profile.processes[0];
  const auto peak = static_cast<double>(peak_bytes_of(process));
  EXPECT_GE(peak, 0.85 * truth);
  EXPECT_LE(peak, 1.04 * truth);  // The lists themselves, and the JDK's own objects.
  EXPECT_TRUE(peak_certainty_of(profile, process).is_vouched_for());
  EXPECT_THAT(profile.warnings, IsEmpty());
  return profile;
}

using CollectorAndMethod = std::tuple<std::string, std::string>;
class JavaPeakOf : public testing::TestWithParam<CollectorAndMethod> {};

TEST_P(JavaPeakOf, IsWhatWasReachable) {
  const std::string collector = std::get<0>(GetParam());
  on_each_jdk([&](const Jdk& jdk) {
    // JDK 11 is exact with G1 alone.
    if (jdk.version() < 17 && collector != "G1") return;
    expect_true_peak(jdk, "-XX:+Use" + collector + "GC", std::get<1>(GetParam()));
  });
}

INSTANTIATE_TEST_SUITE_P(
    Jvm, JavaPeakOf,
    testing::Combine(testing::Values("G1", "Parallel", "Serial", "Z"),
                     testing::Values("window", "oneArray", "spike", "spikes", "slowGrowth",
                                     "buffers", "threads", "references")),
    [](const auto& each) { return std::get<0>(each.param) + "_" + std::get<1>(each.param); });

TEST(JavaPeak, IsMeasuredWhileTheProgramIsQuiet) {
  expect_true_peak(Jdk(), "-XX:+UseG1GC", "rareRequest");
}

TEST(JavaPeak, FlagsAboutExplicitCollectionsDoNotMatter) {
  on_each_jdk([](const Jdk& jdk) {
    expect_true_peak(jdk, "-XX:+UseG1GC -XX:+DisableExplicitGC", "spike");
    expect_true_peak(jdk, "-XX:+UseG1GC -XX:+ExplicitGCInvokesConcurrent", "window");
    if (jdk.version() >= 17) expect_true_peak(jdk, "-XX:+UseZGC -XX:+DisableExplicitGC", "spike");
  });
}

TEST(JavaPeak, ShenandoahsIsWhatWasReachable) {
  if (Jdk().run("java -XX:+UseShenandoahGC --version").status != 0)
    GTEST_SKIP() << "this JDK has no Shenandoah";
  const Jdk jdk;
  expect_true_peak(jdk, "-XX:+UseShenandoahGC", "window");
  expect_true_peak(jdk, "-XX:+UseShenandoahGC", "references");
  expect_true_peak(jdk, "-XX:+UseShenandoahGC -XX:+DisableExplicitGC", "spike");
}

TEST(JavaPeak, TheHoldersTheTimelineAndChecksFollowIt) {
  const Jdk jdk;
  const Profile profile = expect_true_peak(jdk, "", "spike");
  const Process& process = profile.processes[0];
  const Breakdown held = breakdown_at(process, peak_with_breakdown(process).value());
  std::uint64_t in_list = 0;
  for (const SiteId id : process.sites.ids()) {
    const auto functions = functions_of(profile, process.sites[id].stack);
    if (std::ranges::count(functions, "Peaks.list") != 0) in_list += held[id].bytes;
  }
  EXPECT_GT(in_list, peak_bytes_of(process) / 100 * 99);
  EXPECT_LT(process.timeline.back().heap_bytes, 200'000);
  EXPECT_THAT(jdk.must("cairn summary out.cairn"), HasSubstr("Peak heap"));
  EXPECT_TRUE(
      nlohmann::json::parse(jdk.must("cairn summary --json out.cairn")).at("peak_doubt").is_null());
  EXPECT_EQ(jdk.run("cairn check --max-peak=16M out.cairn").status, 1);
  EXPECT_EQ(jdk.run("cairn check --max-peak=22M out.cairn").status, 0);
}

TEST(JavaPeak, GarbageAtAKillIsNotThePeak) {
  const Jdk jdk;
  jdk.must(R"(
    mkfifo in; exec 3<>in
    cairn run --jvm -o out.cairn sh -c 'echo $$ >pid; exec java Peaks window wait' <in >log &
    await grep . log; kill -KILL $(cat pid); wait $! || true)");
  EXPECT_NEAR(peak_bytes_of(jdk.profile().processes[0]), 10 << 20, 400'000);
}

TEST(JavaPeak, WithoutForcedCollectionsItIsBoundedAndNamedForWhatItIs) {
  const Jdk jdk;
  for (const std::string method : {"oneArray", "window"}) {
    const Outcome outcome = jdk.record(
        "-XX:+UseSerialGC -Xms128m -Xmx128m -Xlog:gc:log Peaks " + method, "--no-forced-gc");
    EXPECT_THAT(outcome.err, HasSubstr("Most after GC"));
    EXPECT_THAT(outcome.err, Not(HasSubstr("Peak heap")));
    EXPECT_EQ(jdk.must("grep -c ForceGarbageCollection log"), "2\n");  // At the start and the end.
    const auto doubt =
        nlohmann::json::parse(jdk.must("cairn summary --json out.cairn")).at("peak_doubt");
    EXPECT_LE(doubt.at("least_bytes").get<double>(), 1.04 * std::stod(outcome.out));
    EXPECT_GE(doubt.at("most_bytes").get<double>(), std::stod(outcome.out));
    EXPECT_EQ(jdk.run("cairn check --max-peak=20M out.cairn").status, 2);
    EXPECT_EQ(jdk.run("cairn check --max-peak=200M out.cairn").status, 0);
  }
}

TEST(JavaPeak, NothingVouchesForThatOfSamplesOrOfEpsilon) {
  const Jdk jdk;
  for (const std::string script :
       {"cairn run --jvm --sample=64K -o out java",
        "cairn run --jvm -o out java -XX:+UnlockExperimentalVMOptions -XX:+UseEpsilonGC"}) {
    SCOPED_TRACE(script);
    jdk.must(script + " Peaks oneArray");
    EXPECT_THAT(jdk.must("cairn summary out"), HasSubstr("Most after GC"));
    EXPECT_EQ(jdk.run("cairn check --max-peak=10M out").status, 2);
  }
}

}  // namespace
}  // namespace cairn::test
