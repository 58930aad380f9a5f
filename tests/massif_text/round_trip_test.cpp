#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <cstdlib>
#include <functional>

#include "formats/load.h"
#include "formats/massif/massif_writer.h"
#include "massif_text/pastings.h"
#include "massif_text/random_recording.h"
#include "view/text/ms_print/ms_print.h"

namespace cairn::test {
namespace {

void for_random_recordings(const std::function<void(Recording&, double threshold)>& property) {
  ::setenv("RC_PARAMS", "seed=1", 0);
  EXPECT_TRUE(rc::check([&] {
    Recording recording =
        random_recording(*rc::gen::resize(100, rc::gen::arbitrary<std::uint32_t>()));
    property(recording, *rc::gen::element(0.0, 1.0, 20.0));
  }));
}

std::string report_of(const Profile& profile, double threshold) {
  return ms_print_report(profile, profile.processes.front(), {.threshold_percent = threshold});
}

TEST(MassifRoundTrip, WritingWhatWasReadGivesTheSameFile) {
  for_random_recordings([](Recording& recording, double threshold) {
    const MassifFileOptions options{.tree = {threshold}, .select_snapshots = false};
    const std::string text = write_massif(recording.profile, recording.process(), options);
    Profile read = parse_profile(text);
    RC_ASSERT(read.warnings.empty());
    RC_ASSERT(write_massif(read, read.processes.front(), options) == text);
    if (threshold > 0) return;
    for (std::size_t index = 0; index < recording.process().timeline.size(); ++index) {
      RC_ASSERT(holders(read, index) == holders(recording.profile, index));
    }
    forget_written_trees(read.processes.front());
    RC_ASSERT(write_massif(read, read.processes.front(), options) == text);
  });
}

TEST(MassifRoundTrip, AReportReadsBackHoweverItIsPasted) {
  for_random_recordings([](Recording& recording, double threshold) {
    const std::string report = report_of(recording.profile, threshold);
    const Profile clean = parse_profile(report);
    RC_ASSERT(clean.warnings.empty());
    RC_ASSERT(report_of(clean, threshold) == report);
    if (threshold == 0) RC_ASSERT(holders(clean, 0) == holders(recording.profile, 0));

    for (const auto& pasting : kPastings) {
      const Profile pasted =
          parse_profile("Posted 3 May\n1 2 3\n" + with_each_line(report, pasting) + "Reply\n12\n");
      RC_ASSERT(pasted.complete);
      for (std::size_t index = 0; index < recording.process().timeline.size(); ++index) {
        RC_ASSERT(holders(pasted, index) == holders(clean, index));
      }
      if (pasted.warnings.empty()) RC_ASSERT(report_of(pasted, threshold) == report);
    }
  });
}

TEST(MassifRoundTrip, AReportThatIsCutInventsNothing) {
  for_random_recordings([](Recording& recording, double threshold) {
    const std::string report =
        with_each_line(report_of(recording.profile, threshold), kPastings[3]);
    const Profile whole = parse_profile(report);
    const std::size_t size =
        *rc::gen::resize(100, rc::gen::inRange(report.find("% ("), report.size()));
    const Profile cut = parse_profile(report.substr(0, size) + "\nView raw\n");
    const std::vector<Snapshot>& timeline = cut.processes.front().timeline;
    if (timeline.size() < recording.process().timeline.size()) RC_ASSERT(!cut.complete);
    for (std::size_t index = 0; index < timeline.size(); ++index) {
      const Snapshot& real = whole.processes.front().timeline[index];
      RC_ASSERT(timeline[index].total_bytes() == real.total_bytes());
      for (std::size_t node = 1; node < timeline[index].written_tree.size(); ++node) {
        RC_ASSERT(cut.strings[timeline[index].written_tree[node].label] ==
                  whole.strings[real.written_tree[node].label]);
      }
    }
  });
}

}  // namespace
}  // namespace cairn::test
