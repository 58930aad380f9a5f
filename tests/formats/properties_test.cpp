#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <random>

#include "analysis/filters.h"
#include "analysis/totals.h"
#include "base/error.h"
#include "formats/cairn/cairn_reader.h"
#include "formats/cairn/cairn_writer.h"
#include "formats/cairn/container.h"
#include "formats/consistency.h"
#include "profile/breakdown.h"
#include "profile/stack_interner.h"
#include "view/export/csv_writer.h"
#include "view/export/folded_writer.h"
#include "view/export/pprof_writer.h"

namespace cairn {
namespace {

// Any consistent profile, with every field in use.
class RandomProfile {
 public:
  explicit RandomProfile(std::uint64_t seed) : random_(seed) {}

  Profile make() && {
    for (int count = 0; count < 8; ++count) profile_.strings.intern(text());
    for (auto left = below(3); left > 0; --left) {
      profile_.modules.add({text(), text(), random_(), below<NameSource>(5)});
    }
    for (auto left = 1 + below(12); left > 0; --left) add_frame();
    StackInterner interner(profile_.stacks);
    for (auto left = below(40); left > 0; --left) {
      interner.intern(id_in<StackId>(profile_.stacks), id_in<FrameId>(profile_.frames));
    }
    for (auto left = 1 + below(3); left > 0; --left) add_process();
    profile_.subject = below<Subject>(2);
    profile_.time_units = {below<TimeUnit>(3)};
    profile_.measures = below<bool>(2) ? recorded_measures(profile_.subject) : Measures();
    profile_.complete = below<bool>(2);
    profile_.warnings.resize(below(3), text());
    return std::move(profile_);
  }

 private:
  template <class Number = std::uint64_t>
  Number below(std::uint64_t limit) {
    return static_cast<Number>(random_() % limit);
  }
  template <class Id, class Rows>
  Id id_in(const Rows& rows) {
    return below<Id>(rows.size());
  }
  std::uint64_t amount() {
    const std::uint64_t shift = 8 + below(56);
    return random_() >> shift;
  }
  std::string text() {
    std::string bytes(below(6), '\0');
    for (char& byte : bytes) byte = below<bool>(2) ? below<char>(256) : "a<(;) "[below(6)];
    return bytes;
  }

  void add_frame() {
    Frame frame{random_(), id_in<ModuleId>(profile_.modules), std::vector<Location>(below(4))};
    for (Location& location : frame.locations) {
      location = {id_in<StringId>(profile_.strings), id_in<StringId>(profile_.strings),
                  static_cast<std::uint32_t>(amount())};
    }
    profile_.frames.add(frame);
  }

  void add_process() {
    Process process{below<std::uint32_t>(1 << 22),
                    below<std::uint32_t>(9),
                    std::vector(below(3), text()),
                    amount(),
                    {below<Ending::Kind>(5), static_cast<int>(random_())}};
    for (const StackId stack : profile_.stacks.ids()) {
      if (below(3) != 0)
        process.sites.add({stack,
                           {amount(), amount()},
                           amount(),
                           below<bool>(2),
                           id_in<StringId>(profile_.strings)});
    }
    std::shuffle(process.sites.begin(), process.sites.end(), random_);
    Breakdown live(process.sites.size());
    Moment now;
    for (auto left = below(8); left > 0; --left) {
      now = {now.microseconds + amount(), now.bytes + amount(), now.instructions + amount()};
      process.timeline.push_back(snapshot_at(now, live));
      if (below(3) == 0) process.peak = process.timeline.size() - 1;
      if (below(3) == 0) process.marks.push_back({now, text()});
      if (below(3) != 0) continue;
      process.memory.push_back({now.microseconds, amount(), amount(), amount(), amount()});
    }
    if (below(2) == 0) process.java_peak = {below<JavaPeak::Method>(4), amount(), amount()};
    profile_.processes.push_back(process);
  }

  Snapshot snapshot_at(const Moment& now, Breakdown& live) {
    Snapshot snapshot{now, amount(), amount(), amount(), below(4) != 0};
    if (!snapshot.has_breakdown) return snapshot;
    snapshot.heap_bytes = 0;
    for (const SiteId site : live.ids()) {
      if (below(3) == 0) snapshot.changes.push_back({site, live[site] = {amount(), amount()}});
      snapshot.heap_bytes += live[site].bytes;
    }
    return snapshot;
  }

  std::mt19937_64 random_;
  Profile profile_;
};

class Property : public testing::Test {
 protected:
  Property() { ::setenv("RC_PARAMS", "seed=1 max_success=300", 0); }
};

TEST_F(Property, AFileReadsBackAsItWasWritten) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed) {
    const Profile profile = RandomProfile(seed).make();
    RC_ASSERT(read_cairn(write_cairn(profile)) == profile);
  }));
}

TEST_F(Property, AChangedMessageIsRefusedOrSafeToUse) {
  int refused = 0;
  EXPECT_TRUE(rc::check([&](std::uint64_t seed, std::uint32_t at, char byte) {
    std::string message = container::unwrap(write_cairn(RandomProfile(seed).make()));
    message[at % message.size()] = byte;
    try {
      const Profile profile = read_cairn_message(message);
      const Process& process = profile.processes.back();
      if (process.timeline.empty()) return;
      const Breakdown live = breakdown_at(process, process.timeline.size() - 1);
      for (const auto write : {write_csv, write_folded, write_pprof}) write(profile, process, live);
    } catch (const Error& error) {
      RC_ASSERT(std::string_view(error.what()).starts_with("is damaged"));
      ++refused;
    }
  }));
  EXPECT_GT(refused, 30);
}

TEST_F(Property, FiltersLeaveAConsistentProfileAndAllocFnLosesNothing) {
  EXPECT_TRUE(rc::check([](std::uint64_t seed) {
    Profile profile = RandomProfile(seed).make();
    profile.measures = recorded_measures(profile.subject);
    for (Process& process : profile.processes) {
      for (Site& site : process.sites) site.kept_by_runtime = false;
    }
    const Totals before = totals_of(profile, profile.processes.front());
    apply_filters(profile, {.alloc_fn_patterns = {"*a*"}});
    check_consistency(profile);
    const Totals after = totals_of(profile, profile.processes.front());
    RC_ASSERT(after.allocated == before.allocated && after.live_at_end == before.live_at_end);
    apply_filters(profile, {.ignore_fn_patterns = {"*;*"}, .focus = {"* *", "*<*"}});
    check_consistency(profile);
  }));
}

}  // namespace
}  // namespace cairn
