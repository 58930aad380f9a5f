#include <fmt/core.h>

#include "analysis/totals.h"
#include "live/live.h"
#include "record/ledger_reader/ledger_notes.h"

namespace cairn::test {
namespace {

struct Mebibytes {
  int live_heap = 0;
  int allocator = 0;
  int other_mappings = 0;
  int files = 0;
  int stacks = 0;
};

class Memory : public testing::Test {
 protected:
  Memory() { build_program(scratch, "holder"); }

  // The program holds still at its peak, and a process that rests there always has its smaps read.
  std::string expect_split(const std::string& steps, Mebibytes expected,
                           const std::string& variables = "", int slack = 4) {
    SCOPED_TRACE(steps);
    std::string summary = scratch.must(kPrelude + fmt::format(R"(rm -f at-1 go-1
        {} cairn run -o out.cairn ./holder {} stop 1 2>summary &
        await test -e at-1; sleep 1.5; touch go-1; wait $!; cat summary)",
                                                              variables, steps));
    const Process process = load_profile(scratch / "out.cairn").processes.at(0);
    const ResidentSplit split = largest_resident(process).value_or(ResidentSplit{});
    const auto mebibytes = [](std::uint64_t bytes) { return static_cast<double>(bytes) / 0x1p20; };
    EXPECT_NEAR(mebibytes(split.live_heap_bytes), expected.live_heap, slack);
    EXPECT_NEAR(mebibytes(split.allocator_bytes), expected.allocator, slack);
    EXPECT_NEAR(mebibytes(split.sample.anonymous_bytes), expected.other_mappings, slack);
    EXPECT_NEAR(mebibytes(split.sample.file_bytes), expected.files, slack);
    EXPECT_NEAR(mebibytes(split.sample.stack_bytes), expected.stacks, slack);
    return summary;
  }

  Scratch scratch;
};

TEST_F(Memory, AMappingIsNotHeapAndTheHintNamesPages) {
  EXPECT_THAT(expect_split("mapping 60 shared 20", {.other_mappings = 80}),
              testing::HasSubstr("cairn run --pages"));
  const Process process = load_profile(scratch / "out.cairn").processes.at(0);
  EXPECT_LE(process.memory.size(), kMostMemorySamples);
  EXPECT_GE(largest_resident(process).value_or(ResidentSplit{}).sample.anonymous_bytes, 76 << 20);
}

TEST_F(Memory, LargeBlocksAreToldFromTheMappingsThatTheyMergeWith) {
  expect_split("large 30 mapping 20 untouched 500 large 10",
               {.live_heap = 40, .other_mappings = 20});
}

TEST_F(Memory, ABlockIsHeapHoweverItsMappingIsSplit) {
  EXPECT_THAT(
      expect_split("advised 60 mapping 10 advised 40", {.live_heap = 100, .other_mappings = 10}),
      testing::Not(testing::HasSubstr("--pages")));
  expect_split("advised-in-thread 20 mapping 10",
               {.live_heap = 20, .allocator = 20, .other_mappings = 10});
}

TEST_F(Memory, IsWatchedAfterTheFirstThreadsHaveEnded) {
  expect_split("hand-over 0 sleep 100 hand-over 0 sleep 100 large 30 mapping 20",
               {.live_heap = 30, .other_mappings = 20});
}

TEST_F(Memory, MappedFilesGetNoHint) {
  EXPECT_THAT(expect_split("file 60", {.files = 61}), testing::Not(testing::HasSubstr("--pages")));
}

TEST_F(Memory, TheRecordersOwnPagesAreLeftOut) {
  EXPECT_THAT(expect_split("small 80", {.live_heap = 78, .allocator = 2}),
              testing::Not(testing::HasSubstr("--pages")));
}

TEST_F(Memory, AThreadsArenaCountsOnceWhileItGrows) {
  expect_split("small-in-thread 100", {.live_heap = 98, .allocator = 2});
}

TEST_F(Memory, AFragmentedHeapIsTheAllocators) {
  expect_split("fragments 64", {.live_heap = 36, .allocator = 28});
}

TEST_F(Memory, FilesStacksAndThreadArenasAreToldApart) {
  expect_split("file 30 threads 16", {.live_heap = 31, .files = 31, .stacks = 16});
}

TEST_F(Memory, APeakBetweenTwoSamplesIsCaught) {
  scratch.must(kPrelude + R"(
    cairn run -o out.cairn ./holder stop 1 spike 64 stop 2 &
    shows() { cairn summary out.cairn.recording >summary; grep -q "$1" summary; }
    await test -e at-1; await shows 'Peak resident'
    kill -STOP $!; await grep -q stopped /proc/$!/status
    touch go-1; await test -e at-2; kill -CONT $!
    sleep 1; touch go-2; wait $!)");
  const Process process = load_profile(scratch / "out.cairn").processes.at(0);
  EXPECT_GT(largest_resident(process).value_or(ResidentSplit{}).live_heap_bytes, 60 << 20);
}

TEST_F(Memory, AnotherAllocatorsMappingsAreHeap) {
  const std::string preload = "LD_PRELOAD=libjemalloc.so.2";
  if (!scratch.run(preload + " /bin/true").err.empty()) GTEST_SKIP() << "no jemalloc";
  expect_split("small 40 mapping 30 large 20", {.live_heap = 59, .other_mappings = 30}, preload, 8);
  expect_split("advised 60 mapping 30", {.live_heap = 60, .other_mappings = 30}, preload, 8);
}

}  // namespace
}  // namespace cairn::test
