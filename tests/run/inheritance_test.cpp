// Forked children share what they inherit, and every report shows it as theirs all the same.
#include <nlohmann/json.hpp>

#include "analysis/shared_holdings.h"
#include "run/recording_test.h"

namespace cairn::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Inheritance : public RecordingTest {
 protected:
  Inheritance() { build("forking_server.c"); }

  static Figures expanded(Profile& profile, std::size_t process, std::string_view function) {
    expand_shared_part(profile, profile.processes.at(process));
    return figures_of(profile, function, process);
  }

  nlohmann::json summary(const std::string& options) const {
    return nlohmann::json::parse(must("cairn summary --json out.cairn " + options));
  }
};

TEST_F(Inheritance, IsExactThroughGenerations) {
  constexpr std::uint64_t kGenerations = 70;
  Profile profile = record(fmt::format("./prog 3 {} 0", kGenerations));
  ASSERT_EQ(profile.processes.size(), 1 + 3 * kGenerations);
  EXPECT_THAT(profile.warnings, testing::IsEmpty());
  for (std::uint64_t child = 1; child <= 3; ++child) {
    for (const std::uint64_t generation : {std::uint64_t{1}, std::uint64_t{2}, kGenerations}) {
      const std::size_t process = (child - 1) * kGenerations + generation;
      const std::uint64_t left = 4096 - child * generation;
      EXPECT_EQ(expanded(profile, process, "cache").at_end, (Amount{16 * left, left}));
      EXPECT_EQ(expanded(profile, process, "session").at_end, (Amount{100 * child, child}));
      const Figures served = expanded(profile, process, "serve");
      EXPECT_EQ(served.at_end, (Amount{1000 * generation, generation}));
      EXPECT_EQ(served.allocated, (Amount{1000, 1}));
    }
  }
}

TEST_F(Inheritance, IsExactWhileOtherThreadsAllocate) {
  Profile profile = record("./prog 150 2 3");
  ASSERT_EQ(profile.processes.size(), 301U);
  EXPECT_THAT(profile.warnings, testing::IsEmpty());
  for (std::size_t process = 1; process <= 300; ++process) {
    // Each thread may have had a block in its hands.
    ASSERT_LE(expanded(profile, process, "busy").at_end.blocks, 3U) << process;
  }
}

TEST_F(Inheritance, CostsWhatAChildChanges) {
  const Profile profile = record("./prog 300 1 0");
  EXPECT_EQ(profile.shared_holdings.size(), 1U);
  for (std::size_t child = 1; child <= 300; ++child) {
    ASSERT_LE(profile.processes.at(child).sites.size(), child % 100 + 4);
  }
  EXPECT_LT(read("out.cairn").size(), 40'000U);
}

TEST_F(Inheritance, IsShownFilteredAndJudgedAsAChildsOwnSites) {
  record("./prog 5 1 0");
  constexpr int kCached = 16 * 4096;
  const nlohmann::json child = summary("--process='#4'");
  EXPECT_EQ(child["peak_bytes"], kCached - 3 * 16 + 300 + 1000);
  EXPECT_EQ(child["holders"][0]["function"], "descend");
  EXPECT_EQ(child["holders"][0]["bytes"], kCached - 3 * 16);
  EXPECT_EQ(child["processes"][5]["live_bytes_at_exit"], kCached - 5 * 16 + 500 + 1000);
  EXPECT_EQ(summary("--focus=session")["processes"][5]["peak_bytes"], 500);
  EXPECT_EQ(summary("--focus=cache --process='#4'")["live_bytes_at_exit"], kCached - 3 * 16);
  EXPECT_EQ(summary("--alloc-fn=descend --process='#4'")["holders"][0]["function"], "cache");
  for (const char* command : {"print", "sites", "export --format=digest", "check --max-peak=1K"}) {
    EXPECT_THAT(run(fmt::format("cairn {} out.cairn", command)).out,
                testing::AllOf(HasSubstr("descend"), Not(HasSubstr("inherited by"))));
  }
}

TEST_F(Inheritance, ReachesMassifsFiles) {
  must("cairn massif --time-unit=B --peak-inaccuracy=0 --massif-out-file=m.%p ./prog 20 2 2");
  EXPECT_EQ(must("grep -l ' descend ' m.* | wc -l; grep -lx 'desc: .*[^]]' m.* | wc -l"),
            "41\n41\n");
}

TEST_F(Inheritance, IsReadFromARecordingWhoseLauncherWasKilled) {
  run("cairn run -o out.cairn sh -c './prog 4 2 0; sleep 0.3; kill -9 $PPID'");
  must(
      "sleep 0.2; cairn snapshot out.cairn.recording -o out.cairn; rm -r $(readlink "
      "out.cairn.recording)");
  Profile profile = load();
  std::size_t children = 0;
  for (std::size_t process = 0; process < profile.processes.size(); ++process) {
    if (!profile.processes[process].shared) continue;
    ++children;
    EXPECT_GE(expanded(profile, process, "cache").at_end.blocks, 4088U);
  }
  EXPECT_EQ(children, 8U);
}

}  // namespace
}  // namespace cairn::test
