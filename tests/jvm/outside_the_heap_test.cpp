#include <nlohmann/json.hpp>

#include "jvm/jvm.h"

namespace cairn::test {
namespace {

TEST(Jvm, FrozenCallersOfVirtualThreadsAreToldApart) {
  on_each_jdk([](const Jdk& jdk) {
    ASSERT_EQ(jdk.record("Frozen", "--check-stacks").status, 0);
    const Profile profile = jdk.profile();
    EXPECT_EQ(tally(profile, "Frozen$Marker", "Frozen.left").allocated.blocks, 200 * 65);
    EXPECT_EQ(tally(profile, "Frozen$Marker", "Frozen.right").allocated.blocks, 400 * 65);
    EXPECT_THAT(profile.warnings,
                testing::ElementsAre(testing::ContainsRegex("(^| )0 of [0-9]+ checked")));
  });
}

TEST(Jvm, AHintTellsWhenNativeMemoryOutweighsTheJavaHeap) {
  on_each_jdk([](const Jdk& jdk) {
    const auto summary_of = [&](const std::string& arguments) {
      EXPECT_EQ(jdk.record("-Xmx512m " + arguments).status, 0);
      return nlohmann::json::parse(jdk.must("cairn summary --json out.cairn"));
    };
    const nlohmann::json direct = summary_of("Resident direct");
    EXPECT_GT(direct["resident"]["other_mapping_bytes"], 128 << 20);
    EXPECT_THAT(direct["hints"].dump(), testing::HasSubstr("outweigh the Java heap"));
    const nlohmann::json in_heap = summary_of("Resident");
    EXPECT_GT(in_heap["resident"]["bytes"], 160 << 20);
    EXPECT_EQ(in_heap["hints"].dump(), "[]");
  });
}

}  // namespace
}  // namespace cairn::test
