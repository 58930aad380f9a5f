#include <fmt/core.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <random>

#include "analysis/diff/diff.h"
#include "analysis/sketch.h"
#include "analysis/totals.h"
#include "formats/digest/digest.h"
#include "view/export/digest_writer.h"
#include "view/text/diff/diff_report.h"

namespace cairn::test {
namespace {

struct Allocation {
  std::vector<Call> calls;
  std::string type;
  Amount live;
  Amount allocated;
};
using Program = std::vector<Allocation>;

// Few names and few sizes, so that there is much to confuse.
class Programmer {
 public:
  explicit Programmer(std::uint64_t seed) : random_(seed) {}

  std::uint32_t below(std::size_t end) { return static_cast<std::uint32_t>(random_() % end); }

  Program program() {
    Program written(below(25));
    std::ranges::generate(written, [&] { return allocation(); });
    return written;
  }

  Program edited(Program old) {
    for (auto edits = below(8); edits > 0 && !old.empty(); --edits) {
      Allocation& some = old[below(old.size())];
      switch (below(6)) {
        case 0: some = allocation(); break;
        case 1: some.live.bytes *= 2, some.allocated.bytes *= 2; break;
        case 2: some.type = type(); break;
        case 3: some.calls.insert(some.calls.begin(), call()); break;
        case 4: old.push_back(allocation()); break;
        default: old.pop_back();
      }
    }
    return old;
  }

 private:
  std::string type() { return std::array{"", "Node", "char[]"}[below(3)]; }

  Call call() {
    if (below(8) == 0) return below(2) == 0 ? in_libc("strdup") : in_module("/opt/stripped.so");
    const std::uint32_t function = below(6);
    return {fmt::format("f{}(int)", function), fmt::format("/src/{}.c", function % 2),
            1 + function * 10 + below(3)};
  }

  Allocation allocation() {
    Allocation made{std::vector<Call>(below(5)), type()};
    std::ranges::generate(made.calls, [&] { return call(); });
    const std::uint64_t size = 8U << below(3);
    const std::uint64_t blocks = 1 + below(4);
    const std::uint64_t live = below(blocks + 1);
    made.allocated = {size * blocks, blocks};
    made.live = {size * live, live};
    return made;
  }

  std::mt19937_64 random_;
};

Profile profile_of(const Program& program) {
  Sketch sketch;
  std::map<std::uint64_t, SiteId> sites;
  std::map<SiteId, Amount> live;
  for (const auto& [calls, type, held, allocated] : program) {
    const Site site{.stack = sketch.stack(calls), .type = sketch.profile.strings.intern(type)};
    if (!sites.contains(site.key())) sites[site.key()] = sketch.process().sites.add(site);
    sketch.process().sites[sites[site.key()]].allocated += allocated;
    live[sites[site.key()]] += held;
  }
  Snapshot& snapshot = sketch.process().timeline.emplace_back(Snapshot{.has_breakdown = true});
  for (const auto& [site, amount] : live) {
    snapshot.changes.push_back({site, amount});
    snapshot.heap_bytes += amount.bytes;
  }
  return std::move(sketch.profile);
}

Diff diff_of(const Profile& before, const Profile& after, Metric metric) {
  return diff_heaps({before, before.processes[0], breakdown_at(before.processes[0], 0)},
                    {after, after.processes[0], breakdown_at(after.processes[0], 0)},
                    {metric, /*with_successors=*/true});
}

std::uint64_t total_of(const Program& program, Metric metric) {
  std::uint64_t total = 0;
  for (const Allocation& one : program) {
    total += measure_of(metric == Metric::live ? one.live : one.allocated, metric);
  }
  return total;
}

std::string side_of(const std::optional<BlamedPlace>& blamed, const Amount& amount) {
  if (!blamed) return "nothing";
  return fmt::format("{} {}:{} {} {} {}", blamed->function, blamed->file, blamed->line,
                     blamed->type, amount.bytes, amount.blocks);
}

class DiffProperty : public testing::TestWithParam<Metric> {
 protected:
  DiffProperty() { ::setenv("RC_PARAMS", "seed=1 max_success=150", 0); }
};

INSTANTIATE_TEST_SUITE_P(, DiffProperty,
                         testing::Values(Metric::live, Metric::allocated, Metric::count),
                         [](const auto& test) { return std::to_string(test.index); });

TEST_P(DiffProperty, RowsAddUpToTheChangeAndFall) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed) {
    Programmer programmer(seed);
    const Program before = programmer.program();
    const Program after = programmer.edited(before);
    std::uint64_t total = total_of(before, GetParam());
    std::uint64_t last = UINT64_MAX;
    for (const Change& row : diff_of(profile_of(before), profile_of(after), GetParam()).changes) {
      total += measure_of(row.after, GetParam()) - measure_of(row.before, GetParam());
      const std::uint64_t size = distance_between(row.before, row.after, GetParam());
      RC_ASSERT((size > 0 || row.callers.size() > 1) && size <= last);
      std::uint64_t by_callers = measure_of(row.before, GetParam());
      for (const CallerShare& caller : row.callers) {
        by_callers += measure_of(caller.after, GetParam()) - measure_of(caller.before, GetParam());
      }
      RC_ASSERT(row.callers.empty() || by_callers == measure_of(row.after, GetParam()));
      last = size;
    }
    RC_ASSERT(total == total_of(after, GetParam()));
  }));
}

TEST_P(DiffProperty, SwappingTheSidesGivesTheMirrorImage) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed) {
    Programmer programmer(seed);
    const Program first = programmer.program();
    const Profile a = profile_of(first);
    const Profile b = profile_of(seed % 4 == 0 ? programmer.program() : programmer.edited(first));
    std::vector<std::string> forth;
    std::vector<std::string> back;
    for (const Change& row : diff_of(a, b, GetParam()).changes) {
      forth.push_back(side_of(row.old_place, row.before) + side_of(row.new_place, row.after));
    }
    for (const Change& row : diff_of(b, a, GetParam()).changes) {
      back.push_back(side_of(row.new_place, row.after) + side_of(row.old_place, row.before));
    }
    RC_ASSERT(forth == back);
  }));
}

TEST_P(DiffProperty, MovingAndRenamingChangeNothing) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed) {
    Programmer programmer(seed);
    Program before = programmer.program();
    // The only name of such a frame is its address, which a sketch gives out in turn.
    for (Allocation& one : before) std::erase_if(one.calls, [](auto& c) { return c.line == 0; });
    Program after = before;
    std::ranges::reverse(after);
    const std::string renamed = fmt::format("f{}(int)", programmer.below(6));
    const std::uint32_t first_moved = programmer.below(60);
    for (Allocation& one : after) {
      for (Call& call : one.calls) {
        call.file = "/elsewhere" + call.file;
        if (call.line >= first_moved) call.line += 1 + seed % 11;
        if (call.function == renamed) call.function = "another_name(long)";
      }
    }
    RC_ASSERT(diff_of(profile_of(before), profile_of(after), GetParam()).changes.empty());
  }));
}

TEST_P(DiffProperty, ADigestStandsForItsProfile) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed) {
    const Profile profile = profile_of(Programmer(seed).program());
    const Profile digest = read_digest(write_digest(profile, std::array<std::size_t, 1>{}, {}));
    RC_ASSERT(peak_bytes_of(digest.processes[0]) == peak_bytes_of(profile.processes[0]));
    RC_ASSERT(diff_of(digest, profile, GetParam()).changes.empty());
  }));
}

Allocation held(const std::string& function, std::uint32_t line, std::uint64_t bytes,
                const std::string& type = "") {
  return {{{function, "/src/a.c", line}, {"main", "/src/a.c", 99}}, type, {bytes, 1}, {bytes, 1}};
}

Profile without_counts(const Program& program) {
  Profile profile = profile_of(program);
  profile.measures = {};
  return profile;
}

TEST(DiffWithoutCounts, PairsLinesThatChangedPlacesThoughTheirBytesAreALittleOff) {
  for (const std::string name : {"f", "Shop::f"}) {
    const Diff diff =
        diff_of(without_counts({held("f", 10, 97'000), held("f", 11, 291'000)}),
                without_counts({held(name, 13, 300'000), held(name, 14, 100'000)}), Metric::live);
    ASSERT_EQ(diff.changes.size(), 2U);
    EXPECT_EQ(diff.changes[0].before.bytes, 291'000U) << name;
    EXPECT_EQ(diff.changes[0].after.bytes, 300'000U) << name;
  }
}

TEST(DiffWithoutCounts, DoesNotPairLinesThatHaveOnlyTheirSurroundingsInCommon) {
  const Diff diff =
      diff_of(without_counts({held("login", 10, 100'000), held("f", 12, 5000)}),
              without_counts({held("f", 12, 5000), held("audit", 30, 700'000)}), Metric::live);
  ASSERT_EQ(diff.changes.size(), 2U);
  EXPECT_FALSE(diff.changes[0].old_place);
}

TEST(DiffWithoutCounts, ALineUnderOnePercentOfHeapAndOverheadIsNotGone) {
  const Profile before = without_counts({held("f", 10, 900'000), held("g", 30, 11'000)});
  Profile after = without_counts({held("f", 10, 980'000), {{}, "", {20'000, 1}, {20'000, 1}}});
  after.processes[0].peak = 0;
  after.processes[0].timeline[0].extra_bytes = 200'000;
  const Diff diff = diff_of(before, after, Metric::live);
  ASSERT_EQ(diff.changes.size(), 2U);
  EXPECT_EQ(diff.changes[1].before.bytes, 11'000U);
  EXPECT_EQ(diff.changes[1].after.bytes, 20'000U);
}

TEST(DiffWithoutCounts, NamesATypeOnlyIfTheOthersOfItsLineCannotBeTheCause) {
  const Profile after = profile_of({held("f", 10, 900'000, "Node"), held("f", 10, 90'000, "Key")});
  const auto type_against = [&](std::uint64_t bytes) {
    const Profile before = without_counts({held("f", 10, bytes)});
    return diff_of(before, after, Metric::live).changes.at(0).blamed().type;
  };
  EXPECT_EQ(type_against(950'000), "");
  EXPECT_EQ(type_against(500'000), "Node");
}

TEST(DiffMarkdown, NamesStayText) {
  const Profile before = profile_of({});
  const Profile after =
      profile_of({{{{"a|b`\x1b", "/src/[x](y).c", 3}}, "<img> @me", {8, 1}, {8, 1}}});
  const std::string text = render_diff_markdown({diff_of(before, after, Metric::live)}, 20);
  EXPECT_EQ(text.substr(text.find("| +8")),
            "| +8 B | `` a\\|b`\\x1b `` | `[x](y).c:3` | `<img> @me` | new |\n");
}

}  // namespace
}  // namespace cairn::test
