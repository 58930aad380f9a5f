#include "live/live.h"

namespace cairn::test {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr std::uint64_t kPage = 4096;

class Pages : public testing::Test {
 protected:
  void record(const std::string& mode, const std::string& variables = "") {
    build_program(scratch, "pages");
    summary = scratch.must(variables + " cairn run --pages -o out.cairn ./pages " + mode + " 2>&1");
    profile = load_profile(scratch / "out.cairn");
  }

  Amount pages_under(const std::string& function, std::size_t process = 0) const {
    const Amount held = held_under(profile, profile.processes.at(process), function);
    EXPECT_EQ(held.bytes % kPage, 0);
    return {held.bytes / kPage, held.blocks};
  }

  std::vector<std::string> stack_under(const std::string& function) const {
    for (const Site& site : profile.processes[0].sites) {
      std::vector<std::string> names = functions_of(profile, site.stack);
      if (std::ranges::count(names, function) != 0) return names;
    }
    return {"none"};
  }

  // What the kernel listed at the end, without cairn's own mappings.
  void expect_kernels_total(const Process& process) const {
    const std::string total = scratch.must(R"(awk '
      /^[0-9a-f]+-/ { own = /cairn-[^\/]*\/([0-9]+|session)$|vsyscall|libcairn-recorder/ }
      /^Size:/ { size = $2 }
      /^VmFlags:/ && !own && !(/ dd/ && / rr/) { total += size }
      END { print total }' smaps.)" + std::to_string(process.pid));
    // The recorder's zeroed data has no path.
    const std::string zeroed = scratch.must(R"(
      readelf -lW $(dirname $(command -v cairn))/../lib/cairn/libcairn-recorder.so |
        grep 'LOAD.* RW' | { read _ _ at _ file memory _
        echo $(( (at + memory + 4095) / 4096 - (at + file + 4095) / 4096 )); })");
    EXPECT_EQ(process.timeline.back().heap_bytes,
              std::stoull(total) * 1024 - std::stoull(zeroed) * kPage);
  }

  Scratch scratch;
  std::string summary;
  Profile profile;
};

TEST_F(Pages, EachKindOfCallIsExact) {
  record("each-kind");
  EXPECT_EQ(profile.subject, Subject::pages);
  EXPECT_THAT(profile.warnings, IsEmpty());
  EXPECT_EQ(pages_under("rounded_up"), (Amount{11, 1}));
  EXPECT_EQ(pages_under("holed"), (Amount{89, 1}));
  EXPECT_EQ(pages_under("covered"), (Amount{43, 1}));
  EXPECT_EQ(pages_under("covering"), (Amount{7, 1}));
  EXPECT_EQ(pages_under("gone_in_parts"), Amount{});
  EXPECT_EQ(pages_under("before_growing"), Amount{});
  EXPECT_EQ(pages_under("grown"), (Amount{333, 1}));
  EXPECT_EQ(pages_under("large_block"), (Amount{1001, 1}));
  EXPECT_EQ(pages_under("small_block"), Amount{});
  EXPECT_EQ(pages_under("[malloc's main arena]"), (Amount{33, 1}));
  EXPECT_EQ(pages_under("moved_break"), (Amount{60, 1}));
  EXPECT_EQ(pages_under("attached"), (Amount{17, 1}));
  EXPECT_EQ(pages_under("detached"), Amount{});
  EXPECT_EQ(pages_under("by_number"), (Amount{13, 1}));
  EXPECT_EQ(pages_under("loaded").blocks, 1);
  EXPECT_EQ(pages_under("unloaded"), Amount{});
  EXPECT_NE(stack_under("unloaded").front(), "none");
  expect_kernels_total(profile.processes[0]);

  EXPECT_THAT(stack_under("holed").front(), HasSubstr("mmap"));
  EXPECT_THAT(stack_under("grown").front(), HasSubstr("mremap"));
  EXPECT_THAT(stack_under("moved_break").front(), HasSubstr("brk"));
  EXPECT_THAT(stack_under("large_block"),
              Contains(ContainsRegex("^(__GI___libc_|__libc_)?malloc")));
  const Stack& at_start = profile.stacks[profile.processes[0].sites.begin()->stack];
  EXPECT_EQ(at_start.caller, StackId::empty);
  EXPECT_EQ(profile.frames[at_start.frame].address, 0);
  EXPECT_THAT(summary, HasSubstr("Still mapped"));
  EXPECT_THAT(summary, HasSubstr("large_block"));
  EXPECT_THAT(summary, HasSubstr("(mapped at the start)"));
  EXPECT_THAT(summary, Not(HasSubstr("libraries keep")));
}

TEST_F(Pages, MallocsArenasAreBlamedOnNoCall) {
  build_program(scratch, "holder");
  summary = scratch.must("cairn run --pages -o out.cairn ./holder small 10 threads 2 large 5 2>&1");
  profile = load_profile(scratch / "out.cairn");
  EXPECT_EQ(pages_under("small_blocks"), Amount{});
  EXPECT_EQ(pages_under("[malloc's thread arenas]"), (Amount{(128 << 20) / kPage, 2}));
  EXPECT_GE(pages_under("[malloc's main arena]").bytes * kPage, 10 << 20);
  EXPECT_EQ(pages_under("large_block").blocks, 1);
  EXPECT_THAT(summary, HasSubstr("[malloc's thread arenas]"));
}

TEST_F(Pages, SoAreThoseOfAnAllocatorThatIsLinkedIn) {
  const std::string build = "cc -g -pthread $SRC/tests/live/programs/holder.c -l:libjemalloc.a -lm";
  if (scratch.run(build).status != 0) GTEST_SKIP() << "no static jemalloc";
  scratch.must("cairn run --pages -o out.cairn ./a.out small 10");
  profile = load_profile(scratch / "out.cairn");
  EXPECT_EQ(pages_under("small_blocks"), Amount{});
  EXPECT_GE(pages_under("[jemalloc's arenas]").bytes * kPage, 10 << 20);
}

TEST_F(Pages, RandomOverlapsAndHolesAgreeWithTheKernel) {
  record("at-random");
  expect_kernels_total(profile.processes[0]);
}

TEST_F(Pages, ChildrenOfABusyProgramInheritItsMappings) {
  record("threads-and-forks");
  EXPECT_THAT(profile.warnings, IsEmpty());
  ASSERT_EQ(profile.processes.size(), 21);
  expect_kernels_total(profile.processes[0]);
  for (std::size_t child = 1; child < 21; child += 4) {
    EXPECT_EQ(pages_under("holed", child), (Amount{100, 1}));
    EXPECT_EQ(pages_under("rounded_up", child), (Amount{11, 1}));
    expect_kernels_total(profile.processes[child]);
  }
}

TEST_F(Pages, OtherAllocatorsMapThroughTheHooks) {
  for (const std::string library : {"libjemalloc.so.2", "libtcmalloc_minimal.so.4"}) {
    if (!scratch.run("LD_PRELOAD=" + library + " /bin/true").err.empty()) GTEST_SKIP() << library;
    record("threads-and-forks", "TCMALLOC_SKIP_SBRK=1 LD_PRELOAD=" + library);
    expect_kernels_total(profile.processes[0]);
    EXPECT_THAT(summary, ContainsRegex("(jemalloc|TCMalloc)'s arenas"));
  }
}

}  // namespace
}  // namespace cairn::test
