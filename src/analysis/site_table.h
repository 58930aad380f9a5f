#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "analysis/code_place.h"
#include "analysis/range.h"
#include "analysis/sampling_error.h"
#include "analysis/site_selection.h"
#include "analysis/snapshot_choice.h"

namespace cairn {

enum class SiteOrder : std::uint8_t {
  live_bytes,
  allocated_bytes,
  live_objects,
  allocated_objects
};

struct SiteTableOptions {
  SiteOrder order = SiteOrder::live_bytes;
  // Sites under this fraction of what they are ordered by are left out. Without it, those under
  // HPROF's default both of that and of the allocated bytes.
  std::optional<double> cutoff = 0;
  // Of a trace, where an inlined call counts. At 0 there is a row for each type.
  std::size_t depth = std::numeric_limits<std::size_t>::max();
  bool by_line = false;  // A row for each blamed place, which is all of its trace.
  SiteSelection selection;
};

struct SiteRow {
  StringId type = StringId::empty;
  StackId trace = StackId::empty;  // In SiteTable::traces.
  Amount live;
  Amount allocated;
  LiveChange change;  // Over a range.

  std::uint64_t measure(SiteOrder order) const;
};

// Live and allocated amounts for each type and trace.
struct SiteTable {
  SiteOrder order = SiteOrder::live_bytes;
  std::vector<SiteRow> rows;  // Largest first.
  SiteRow total;              // With the sites that were left out.
  std::size_t omitted_sites = 0;
  bool is_range = false;
  // What percentages are of. It is more than the total if HPROF's own cutoff left sites out.
  std::uint64_t whole = 0;
  Turnover turnover;  // For the error of sampled live bytes.

  // Each frame of these stacks is one place.
  Table<StackId, Stack> traces{1};
  Table<FrameId, CodePlace> places;
};

// Over a range, the rows are those that changed, by the size of their change.
SiteTable tabulate_sites(const Profile& profile, const Process& process, const SnapshotChoice& at,
                         const SiteTableOptions& options);

// The whole trace of every site, which it adds to an empty table's traces and places.
Table<SiteId, StackId> trace_sites(const Profile& profile, const Process& process,
                                   SiteTable& table);

// A JVM's table is taken at the exit, as HPROF's was; any other at the peak.
std::string_view usual_moment_for_sites(const Profile& profile);

}  // namespace cairn
