#include "analysis/site_table.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/languages/language_rules.h"
#include "profile/stack_interner.h"

namespace cairn {
namespace {

constexpr double kHprofCutoff = 0.0001;

// Turns stacks of frames into stacks of places, so that those that read alike are one.
class TraceMaker {
 public:
  TraceMaker(const Profile& profile, SiteTable& table, std::size_t depth)
      : profile_(profile),
        table_(table),
        depth_(depth),
        interner_(table.traces),
        by_frame_(profile.frames.size()),
        whole_(profile.stacks.size(), StackId::empty) {}

  StackId trace_of(StackId stack) {
    return depth_ == SiteTableOptions().depth ? whole_trace(stack) : cut_trace(stack);
  }

  StackId trace_of(const CodePlace& place) {
    return interner_.intern(StackId::empty, id_of(place, place.offset));
  }

 private:
  StackId whole_trace(StackId stack) {
    unknown_.clear();
    for (; stack != StackId::empty && whole_[stack] == StackId::empty;
         stack = profile_.stacks[stack].caller) {
      unknown_.push_back(stack);
    }
    StackId trace = whole_[stack];
    for (auto next = unknown_.rbegin(); next != unknown_.rend(); ++next) {
      const std::vector<FrameId>& places = places_in(profile_.stacks[*next].frame);
      for (auto place = places.rbegin(); place != places.rend(); ++place) {
        trace = interner_.intern(trace, *place);
      }
      whole_[*next] = trace;
    }
    return trace;
  }

  StackId cut_trace(StackId stack) {
    kept_.clear();
    for (; stack != StackId::empty && kept_.size() < depth_;
         stack = profile_.stacks[stack].caller) {
      const std::vector<FrameId>& places = places_in(profile_.stacks[stack].frame);
      kept_.insert(kept_.end(), places.begin(), places.end());
    }
    kept_.resize(std::min(kept_.size(), depth_));
    return interner_.intern(kept_);
  }

  const std::vector<FrameId>& places_in(FrameId id) {
    std::vector<FrameId>& ids = by_frame_[id];
    if (!ids.empty()) return ids;
    const Frame& frame = profile_.frames[id];
    for (const CodePlace& place : places_of(profile_, frame)) {
      // HPROF keeps apart the traces of two threads, and two calls on one line.
      const std::uint64_t offset =
          rules_of(frame.language).is_machine_code ? place.offset : frame.address;
      ids.push_back(id_of(place, offset));
    }
    return ids;
  }

  FrameId id_of(const CodePlace& place, std::uint64_t offset) {
    const auto& [function, file, line] = place.location;
    const auto [entry, is_new] = place_ids_.try_emplace(
        {function, file, line, place.module, offset}, static_cast<FrameId>(table_.places.size()));
    if (is_new) table_.places.add(place);
    return entry->second;
  }

  const Profile& profile_;
  SiteTable& table_;
  std::size_t depth_;
  StackInterner interner_;
  std::map<std::tuple<StringId, StringId, std::uint32_t, ModuleId, std::uint64_t>, FrameId>
      place_ids_;
  Table<FrameId, std::vector<FrameId>> by_frame_;  // Innermost first.
  Table<StackId, StackId> whole_;
  std::vector<StackId> unknown_;
  std::vector<FrameId> kept_;
};

void apply_cutoff(SiteTable& table, std::optional<double> cutoff) {
  const auto is_under = [&](const SiteRow& row, SiteOrder order) {
    const double fraction = cutoff.value_or(kHprofCutoff);
    const auto amount = static_cast<double>(row.measure(order));
    const std::uint64_t whole = order == table.order ? table.whole : table.total.measure(order);
    return fraction > 0 && (amount == 0 || amount < fraction * static_cast<double>(whole));
  };
  table.omitted_sites = std::erase_if(table.rows, [&](const SiteRow& row) {
    return is_under(row, table.order) && (cutoff || is_under(row, SiteOrder::allocated_bytes));
  });
}

void keep_changed_rows(SiteTable& table) {
  table.is_range = true;
  std::erase_if(table.rows, [](const SiteRow& row) { return row.change == LiveChange(); });
  std::ranges::stable_sort(table.rows, std::greater(), [&](const SiteRow& row) {
    return std::abs(table.order == SiteOrder::live_objects ? row.change.blocks : row.change.bytes);
  });
}

}  // namespace

std::uint64_t SiteRow::measure(SiteOrder order) const {
  switch (order) {
    case SiteOrder::live_bytes: return live.bytes;
    case SiteOrder::allocated_bytes: return allocated.bytes;
    case SiteOrder::live_objects: return live.blocks;
    case SiteOrder::allocated_objects: break;
  }
  return allocated.blocks;
}

SiteTable tabulate_sites(const Profile& profile, const Process& process, const SnapshotChoice& at,
                         const SiteTableOptions& options) {
  SiteTable table{options.order};
  TraceMaker traces(profile, table, options.depth);
  std::map<std::pair<StackId, StringId>, std::size_t> row_of;
  const std::vector<bool> selected = select_sites(profile, process, options.selection);
  const std::optional<Blame> blame =
      options.by_line ? std::make_optional<Blame>(profile) : std::nullopt;
  const auto row_key = [&](const Site& site) -> std::pair<StackId, StringId> {
    if (!blame) return {traces.trace_of(site.stack), site.type};
    const PlaceId place = (*blame)[site.stack].blamed;
    return {place == PlaceId::none ? StackId::empty : traces.trace_of(blame->places()[place]), {}};
  };
  Table<SiteId, LiveChange> changes;
  if (at.since) changes = changes_over(profile, process, at);
  for (const SiteId id : process.sites.ids()) {
    const Site& site = process.sites[id];
    const LiveChange change = at.since ? changes[id] : LiveChange();
    if (!selected[index_of(id)]) continue;
    if (at.live[id] == Amount() && site.allocated == Amount() && change == LiveChange()) continue;
    const auto [trace, type] = row_key(site);
    const auto [entry, is_new] = row_of.try_emplace({trace, type}, table.rows.size());
    if (is_new) table.rows.push_back({type, trace});
    for (SiteRow* row : {&table.rows[entry->second], &table.total}) {
      row->live += at.live[id];
      row->allocated += site.allocated;
      row->change += change;
    }
  }
  if (at.since) {
    keep_changed_rows(table);
    return table;
  }
  table.turnover = turnover_at(process, process.timeline[at.index].heap_bytes);
  table.whole = table.total.measure(table.order);
  if (const Snapshot& snapshot = process.timeline[at.index]; table.order == SiteOrder::live_bytes &&
                                                             snapshot.unlisted_bytes != 0 &&
                                                             options.selection.is_everything()) {
    table.whole = snapshot.heap_bytes + snapshot.unlisted_bytes;
  }
  apply_cutoff(table, options.cutoff);
  std::ranges::stable_sort(table.rows, std::greater(), [&](const SiteRow& row) {
    return std::pair(row.measure(table.order), row.allocated.bytes);
  });
  return table;
}

Table<SiteId, StackId> trace_sites(const Profile& profile, const Process& process,
                                   SiteTable& table) {
  TraceMaker maker(profile, table, SiteTableOptions().depth);
  Table<SiteId, StackId> traces;
  for (const Site& site : process.sites) traces.add(maker.trace_of(site.stack));
  return traces;
}

std::string_view usual_moment_for_sites(const Profile& profile) {
  return profile.traits().is_garbage_collected ? "exit" : "peak";
}

}  // namespace cairn
