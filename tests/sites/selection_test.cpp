#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/scratch.h"

namespace cairn::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Selection : public testing::Test {
 protected:
  Selection() { scratch.must("gcc -g -o phases \"$SRC/tests/web/programs/phases.c\""); }
  nlohmann::json json_of(const std::string& command) const {
    return nlohmann::json::parse(scratch.must("cairn " + command + " --json"));
  }
  Scratch scratch;
};

TEST_F(Selection, KeepsAPartOfTheSites) {
  scratch.must("cairn run -o a.cairn ./phases");
  for (const auto& [options, bytes] : std::initializer_list<std::pair<std::string, int>>{
           {"--search=LOAD_con", 40'000'000},
           {"--search=phases.c:7", 20'000'000},
           {"--search=phases.c:1", 0},
           {"--line=make_buffer@phases.c:5", 60'000'000},
           {"--line=make_buffer@phases.c:6", 0},
           {"--path=main --path=table", 500'000},
           {"--path=table", 0},
           {"--path=main --all-frames", 0},
           {"--bottom-up --path=make_buffer --path=handle_request@phases.c", 20'000'000},
           {"--line=make_buffer --search=load_config --type ''", 40'000'000}}) {
    const nlohmann::json found = json_of("sites a.cairn " + options);
    EXPECT_EQ(found["live_bytes"], bytes) << options;
    EXPECT_EQ(found["warnings"].empty(), bytes != 0) << options;
  }
  const nlohmann::json lines = json_of("sites a.cairn --by-line")["sites"];
  ASSERT_EQ(lines.size(), 2U);
  EXPECT_EQ(lines[0]["live_objects"], 21);
  EXPECT_EQ(lines[0]["trace"].size(), 1U);
}

TEST_F(Selection, ARangeHasNoFreeOfWhatFellUnderMassifsThreshold) {
  scratch.must("cairn massif --time-unit=B --detailed-freq=1 --massif-out-file=a.out ./phases");
  const std::string range = "sites a.out --at=snapshot:2..snapshot:22";
  const nlohmann::json changes = json_of(range)["sites"];
  ASSERT_EQ(changes.size(), 1U);
  EXPECT_EQ(changes[0]["delta_bytes"], 20'000'000);
  EXPECT_EQ(changes[0]["trace"][1]["function"], "handle_request");
  EXPECT_THAT(scratch.must("cairn " + range), HasSubstr("+20000000"));
  EXPECT_THAT(scratch.must("cairn tree a.out --at=snapshot:2..snapshot:22"),
              Not(HasSubstr("table")));
}

TEST_F(Selection, DiffPicksAProcessAgainstAProfileThatHasOne) {
  scratch.must("cairn run -o one.cairn ./phases; cairn run -o tree.cairn sh -c './phases; true'");
  const std::string process = json_of("summary tree.cairn")["pid"].dump();
  for (const std::string files : {"one.cairn tree.cairn", "tree.cairn one.cairn"}) {
    EXPECT_EQ(json_of(fmt::format("diff --process={} {}", process, files))["delta_bytes"], 0);
    EXPECT_EQ(scratch.run("cairn diff --process=absent " + files).status, 2);
  }
}

TEST_F(Selection, AnExecutionTreeHasLiveBytesAndNoPeak) {
  scratch.must("valgrind --xtree-memory=full --xtree-memory-file=x.ms ls / 2>&1");
  const std::string live = scratch.must("sed -n 's/^n[0-9]*: \\([0-9]*\\) curB .*/\\1/p' x.ms");
  const nlohmann::json summary = json_of("summary x.ms");
  EXPECT_EQ(summary["peak_bytes"], std::stoi(live));
  EXPECT_FALSE(summary["peak_doubt"].is_null());
  EXPECT_THAT(scratch.must("cairn summary x.ms"), Not(HasSubstr("Peak heap")));
  EXPECT_EQ(scratch.run("cairn check x.ms --max-peak=1G").status, 2);
  EXPECT_THAT(scratch.must("cairn export --format=massif x.ms"), HasSubstr("totFdBk"));
}

}  // namespace
}  // namespace cairn::test
