#include "formats/massif/massif_series.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "formats/massif/snapshot_selection.h"

namespace cairn {
namespace {

// Words the nodes of heap trees, and expands a frame into its chain of inlined calls.
class TreeWording {
 public:
  TreeWording(const Profile& profile, const MassifFileOptions& options, StringTable& labels)
      : profile_(profile), options_(options), labels_(labels), chains_(profile.frames.size()) {}

  WrittenTree word(const HeapTree& tree) {
    WrittenTree written;
    for (const HeapNode& node : tree) {
      if (node.kind == HeapNode::Kind::frame) {
        for (const StringId label : chain_of(node.frame)) written.push_back({node.bytes, label, 1});
        written.back().children = node.children;
      } else {
        written.push_back({node.bytes, labels_.intern(label_without_frame(node)), node.children});
      }
    }
    return written;
  }

 private:
  const std::vector<StringId>& chain_of(FrameId frame) {
    std::vector<StringId>& chain = chains_[frame];
    if (chain.empty()) {
      for (const std::string& label : frame_labels(
               profile_, profile_.frames[frame], options_.labels, options_.tree.show_below_main)) {
        chain.push_back(labels_.intern(label));
      }
    }
    return chain;
  }

  std::string label_without_frame(const HeapNode& node) const {
    if (node.kind == HeapNode::Kind::root) {
      if (profile_.subject == Subject::java_objects) return std::string(kJavaRootLabel);
      return std::string(profile_.subject == Subject::pages ? kPagesRootLabel : kHeapRootLabel);
    }
    if (node.kind == HeapNode::Kind::no_callers)
      return "in 1+ places (not itemised in the profile)";
    return fmt::format("in {} {} below massif's threshold ({:.2f}%)", node.places,
                       node.places == 1 ? "place," : "places, all",
                       options_.tree.threshold_percent);
  }

  const Profile& profile_;
  const MassifFileOptions& options_;
  StringTable& labels_;
  Table<FrameId, std::vector<StringId>> chains_;
};

TimeUnit choose_time_unit(const Profile& profile, std::optional<TimeUnit> wanted) {
  const std::vector<TimeUnit>& units = profile.time_units;
  if (units.empty()) return wanted.value_or(TimeUnit::milliseconds);
  if (!wanted) return units.front();
  if (std::ranges::find(units, *wanted) != units.end()) return *wanted;
  std::vector<std::string_view> names(units.size());
  std::ranges::transform(units, names.begin(), time_unit_name);
  throw Error("this profile has no time in '{}', only in '{}'", time_unit_name(*wanted),
              fmt::join(names, "' and '"));
}

WrittenHeader header_of(const Process& process, const MassifFileOptions& options) {
  WrittenHeader header = process.written_header.value_or(
      WrittenHeader{" (none)\n", on_one_line(fmt::format("{}", fmt::join(process.command, " ")))});
  if (options.description) header.description = " " + on_one_line(*options.description) + "\n";
  return header;
}

}  // namespace

MassifSeries massif_series(const Profile& profile, const Process& process,
                           const MassifFileOptions& options) {
  MassifSeries series;
  series.header = header_of(process, options);
  if (profile.sample_interval_bytes != 0) {
    series.header.description =
        fmt::format(" --sample={} (every amount is an estimate)\n", profile.sample_interval_bytes);
  }
  series.time_unit = choose_time_unit(profile, options.time_unit);
  series.labels = &profile.strings;
  const std::vector<SelectedSnapshot> selection =
      options.select_snapshots && !process.written_header
          ? select_snapshots(process, series.time_unit)
          : all_snapshots(process);
  if (std::vector<std::uint64_t>& numbers = series.header.numbers;
      numbers.size() != selection.size()) {
    numbers.resize(selection.size());
    std::iota(numbers.begin(), numbers.end(), 0);
  }
  bool lacks_trees = false;
  for (const auto [index, detailed] : selection) {
    const Snapshot& snapshot = process.timeline[index];
    if (index == process.peak) series.peak = series.rows.size();
    series.rows.push_back({time_in(series.time_unit, snapshot.time), &snapshot,
                           detailed ? &snapshot.written_tree : nullptr});
    lacks_trees |= detailed && (snapshot.written_tree.empty() || !process.written_header);
  }
  if (!lacks_trees) {
    if (process.written_header && !series.header.peak_number) series.peak.reset();
    return series;
  }

  series.built_labels = std::make_unique<StringTable>();
  series.labels = series.built_labels.get();
  series.built_trees.resize(selection.size());
  HeapTreeBuilder builder(profile, process, options.tree);
  TreeWording wording(profile, options, *series.built_labels);
  for (std::size_t row = 0; row < selection.size(); ++row) {
    if (!selection[row].detailed) continue;
    series.built_trees[row] = wording.word(builder.tree_at(selection[row].index));
    series.rows[row].tree = &series.built_trees[row];
  }
  return series;
}

std::string_view time_unit_name(TimeUnit unit) {
  if (unit == TimeUnit::milliseconds) return "ms";
  return unit == TimeUnit::bytes ? "B" : "i";
}

std::optional<TimeUnit> time_unit_named(std::string_view name) {
  for (const TimeUnit unit : {TimeUnit::milliseconds, TimeUnit::bytes, TimeUnit::instructions}) {
    if (name == time_unit_name(unit)) return unit;
  }
  return std::nullopt;
}

}  // namespace cairn
