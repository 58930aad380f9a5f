#pragma once

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string_view>

#include "analysis/totals.h"
#include "base/error.h"
#include "formats/massif/massif_writer.h"
#include "profile/breakdown.h"
#include "view/export/hprof_writer.h"
#include "view/text/churn_text.h"
#include "view/text/diff/diff_report.h"
#include "view/text/ms_print/ms_print.h"
#include "view/text/summary.h"

namespace cairn::test {

inline std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// Reports trust that a breakdown is its snapshot's bytes, no more and no less.
inline void check_breakdowns(const Process& process) {
  Breakdown breakdown(process.sites.size());
  std::uint64_t bytes = 0;
  for (const Snapshot& snapshot : process.timeline) {
    for (const Holding& change : snapshot.changes) {
      bytes += change.live.bytes - breakdown[change.site].bytes;
    }
    advance(breakdown, snapshot);
    if (snapshot.has_breakdown && bytes != snapshot.heap_bytes) std::abort();
  }
}

// The peak against the exit, the table of sites, and the busiest of them.
inline void compare_and_tabulate(const Profile& profile, const Process& process) {
  if (!peak_with_breakdown(process)) return;
  const SnapshotChoice peak = choose_snapshot(profile, process, "peak");
  const SnapshotChoice end = choose_snapshot(profile, process, "exit");
  render_diff_markdown({diff_heaps({profile, process, peak.live}, {profile, process, end.live})},
                       5);
  write_hprof(profile, tabulate_sites(profile, process, end, {}), 0);
  const Blame blame(profile);
  Screen screen(80, false);
  show_churn(profile, process, find_churn(profile, blame, process, 3), screen);
}

// A reader may refuse its input. What it accepts, every report must be able to show.
template <class Reader>
void exercise(Reader read, std::string_view content) {
  std::optional<Profile> profile;
  try {
    profile = read(content);
  } catch (const Error&) {
    return;
  }
  render_summary(*profile, {});
  for (Process& process : profile->processes) {
    check_breakdowns(process);
    compare_and_tabulate(*profile, process);
    ms_print_report(*profile, process, {});
    if (!process.written_header) continue;
    forget_written_trees(process);
    ms_print_report(*profile, process, {.threshold_percent = 0});
    write_massif(*profile, process, {});
  }
}

}  // namespace cairn::test
