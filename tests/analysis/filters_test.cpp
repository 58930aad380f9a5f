#include "analysis/filters.h"

#include <gmock/gmock.h>

#include "analysis/code_place.h"
#include "analysis/sketch.h"
#include "analysis/stack_rewriting.h"
#include "analysis/totals.h"
#include "profile/breakdown.h"

namespace cairn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// "inner outer 100" for each site, at the peak.
std::vector<std::string> sites_at_peak(const Profile& profile) {
  const Process& process = profile.processes.front();
  const Breakdown live = breakdown_at(process, process.peak.value_or(0));
  std::vector<std::string> lines;
  for (const SiteId site : process.sites.ids()) {
    std::string line;
    for (const CodePlace& place : trace_of(profile, process.sites[site].stack)) {
      line += name_of(profile, place) + " ";
    }
    lines.push_back(line + std::to_string(live[site].bytes));
  }
  return lines;
}

class FilterTest : public testing::Test {
 protected:
  FilterTest() {
    sketch.site({{"xmalloc(int)"}, {"load"}, {"main"}});
    sketch.site({{"xcalloc"}, {"xmalloc(int)"}, {"load"}, {"main"}});
    sketch.site({inlined({"grab"}), inlined({"wrap"}), {"save"}, {"main"}});
    sketch.snapshot(1, {100, 20, 3});
    sketch.snapshot(2, {0, 20, 50});
  }
  std::vector<std::string> filtered(const Filters& filters) {
    apply_filters(sketch.profile, filters);
    return sites_at_peak(sketch.profile);
  }

  Sketch sketch;
};

TEST_F(FilterTest, AllocFnStripsOnlyFromTheInnermostEnd) {
  EXPECT_THAT(
      filtered({.alloc_fns = {"xmalloc(int)"}}),
      ElementsAre("load main 100", "xcalloc xmalloc(int) load main 20", "grab wrap save main 3"));
  EXPECT_THAT(sketch.profile.warnings, IsEmpty());
}

TEST_F(FilterTest, SitesThatBecomeEqualAreMerged) {
  EXPECT_THAT(filtered({.alloc_fn_patterns = {"x?alloc"}}),
              ElementsAre("load main 120", "grab wrap save main 3"));
  EXPECT_EQ(sketch.process().sites.begin()->allocated, (Amount{2000, 20}));
}

TEST_F(FilterTest, AnInlinedWrapperGoesWithWhatIsInlinedIntoIt) {
  EXPECT_EQ(filtered({.alloc_fns = {"wrap"}}).back(), "save main 3");
}

TEST_F(FilterTest, ARealFunctionTakesItsWholeFrame) {
  EXPECT_EQ(filtered({.alloc_fns = {"save"}}).back(), "main 3");
}

TEST(AllocFn, TakesAHolderWithTheLibraryFramesThroughWhichItAllocates) {
  Sketch sketch;
  sketch.site({in_libc("vasprintf"), in_libc(), {"format"}, in_libc("qsort"), {"sort"}, {"main"}});
  sketch.site({{"compare"}, in_libc("qsort"), {"sort"}, {"main"}});
  sketch.snapshot(1, {100, 20});
  apply_filters(sketch.profile, {.alloc_fns = {"format", "sort", "main2"}});
  EXPECT_THAT(sites_at_peak(sketch.profile), ElementsAre("main 100", "compare qsort sort main 20"));
  EXPECT_THAT(sketch.profile.warnings, ElementsAre(HasSubstr("--alloc-fn=main2 matched nothing")));
}

TEST(AllocFn, TakesAHolderThatIsOnlyAnAddress) {
  Sketch sketch;
  sketch.site({in_libc("strdup"), in_module("/opt/app"), in_module("/opt/host")});
  sketch.snapshot(1, {100});
  apply_filters(sketch.profile, {.alloc_fns = {"app+0x20"}});
  EXPECT_THAT(sites_at_peak(sketch.profile), ElementsAre("host+0x30 100"));
}

TEST_F(FilterTest, IgnoreFnSeesWhatAllocFnLeavesAndThePeakMoves) {
  EXPECT_THAT(filtered({.alloc_fns = {"xmalloc"}, .ignore_fns = {"load"}}),
              ElementsAre("xcalloc xmalloc(int) load main 20", "grab wrap save main 50"));
  EXPECT_EQ(peak_bytes_of(sketch.process()), 70);
  EXPECT_THAT(sketch.profile.warnings, ElementsAre(HasSubstr("approximate")));
}

TEST_F(FilterTest, FocusLooksAtWholeStacks) {
  EXPECT_THAT(filtered({.focus = {"lo*"}}),
              ElementsAre("xmalloc(int) load main 100", "xcalloc xmalloc(int) load main 20"));
}

TEST_F(FilterTest, AFilterThatMatchesNothingIsNamed) {
  EXPECT_EQ(filtered({.alloc_fns = {"x*"}, .ignore_fns = {"main"}}).size(), 3);
  EXPECT_THAT(sketch.profile.warnings, ElementsAre(HasSubstr("--alloc-fn=x* matched nothing"),
                                                   HasSubstr("--ignore-fn=main matched nothing")));
}

TEST_F(FilterTest, SnapshotsWithoutATreeGoWhenSitesDo) {
  sketch.process().timeline.push_back({{3000, 4000}, 999});
  filtered({.focus = {"save"}});
  EXPECT_EQ(peak_bytes_of(sketch.process()), 50);
  EXPECT_THAT(sketch.profile.warnings.back(), HasSubstr("1 left out"));
}

TEST_F(FilterTest, DepthCountsRealFrames) {
  cut_to_depth(sketch.profile, 1);
  EXPECT_THAT(sites_at_peak(sketch.profile),
              ElementsAre("xmalloc(int) 100", "xcalloc 20", "grab wrap save 3"));
}

TEST(AllocatorFrames, GoWhenTheyAreReal) {
  Sketch sketch;
  sketch.site({{"operator new(unsigned long)"}, {"operator new[](unsigned long)"}, {"main"}});
  sketch.site({{"main"}});
  sketch.site({inlined({"realloc"}), {"grow"}});
  sketch.snapshot(1, {1, 2, 4});
  strip_allocator_frames(sketch.profile);
  EXPECT_THAT(sites_at_peak(sketch.profile), ElementsAre("main 3", "realloc grow 4"));
}

}  // namespace
}  // namespace cairn::test
