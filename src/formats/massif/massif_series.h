#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "formats/massif/frame_label.h"
#include "formats/massif/heap_tree.h"
#include "profile/profile.h"

namespace cairn {

// An imported file keeps all its snapshots, and also its trees unless it was filtered.
struct MassifFileOptions {
  // What follows "desc: ". By default an imported file's own, or else "(none)".
  std::optional<std::string> description;
  std::optional<TimeUnit> time_unit;  // By default the profile's first.
  HeapTreeOptions tree;
  LabelOptions labels;
  // True: about 100 snapshots, a few of them detailed. False: every snapshot as it stands.
  bool select_snapshots = true;
};

// What a massif.out holds, and so what ms_print's report is made from.
struct MassifSeries {
  struct Row {
    std::uint64_t time = 0;
    const Snapshot* snapshot = nullptr;
    const WrittenTree* tree = nullptr;  // Null unless it is detailed.
  };

  WrittenHeader header;  // With a number for each row.
  TimeUnit time_unit{};
  std::vector<Row> rows;
  std::optional<std::size_t> peak;  // Indexes the rows.
  const StringTable* labels = nullptr;

  // What the pointers above lead to when the trees were built from sites.
  std::vector<WrittenTree> built_trees;
  std::unique_ptr<StringTable> built_labels;
};

// The result points into both arguments. Throws if the profile lacks the unit of time.
MassifSeries massif_series(const Profile& profile, const Process& process,
                           const MassifFileOptions& options);

// "ms", "B" or "i".
std::string_view time_unit_name(TimeUnit unit);
std::optional<TimeUnit> time_unit_named(std::string_view name);

}  // namespace cairn
