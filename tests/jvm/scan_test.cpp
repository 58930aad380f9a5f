#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "jvm/jvm.h"

namespace cairn::test {
namespace {

class JavaOwners : public testing::TestWithParam<const char*> {};

TEST_P(JavaOwners, AreStaticFieldsAndMethods) {
  const Jdk jdk;
  const Outcome recorded = jdk.record(std::string(GetParam()) + " Owners", "--scan");
  ASSERT_EQ(recorded.status, 0) << recorded.err;
  const auto owners_at = [&](const std::string& at) {
    return nlohmann::json::parse(jdk.must("cairn owners out.cairn --json --at=" + at))["owners"];
  };
  const nlohmann::json at_exit = owners_at("exit")[0];
  EXPECT_EQ(at_exit["name"], "Owners.pages");
  const Profile profile = jdk.profile();
  EXPECT_EQ(at_exit["retained_bytes"],
            tally(profile, "Owners$Page").live.bytes +
                tally(profile, "byte[]", "Owners$Page.<init>").live.bytes);
  EXPECT_EQ(at_exit["owns"][0]["type"], "Owners$Page");
  EXPECT_EQ(at_exit["owns"][0]["owns"][0]["member"], "content");

  const nlohmann::json at_peak = owners_at("peak")[0];
  EXPECT_EQ(at_peak["name"], "stack of Owners.work");
  EXPECT_GT(at_peak["retained_bytes"], 14'000'000);
  EXPECT_EQ(jdk.run("cairn leaks out.cairn").status, 2);
}

INSTANTIATE_TEST_SUITE_P(Collectors, JavaOwners, testing::Values("-XX:+UseG1GC", "-XX:+UseZGC"));

}  // namespace
}  // namespace cairn::test
