#include "formats/massif/snapshot_selection.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace cairn {
namespace {

constexpr std::size_t kMostRows = 100;
constexpr std::size_t kRowsPerTree = 10;

// A snapshot on a graph of width and height 1, linked to its surviving neighbours.
struct GraphPoint {
  double x = 0;
  double y = 0;
  std::size_t before = 0;
  std::size_t after = 0;
  double loss = 0;
};

// What the graph loses with a point: the gap that opens, and its height over or under the rest.
double loss_without(const GraphPoint& point, const GraphPoint& before, const GraphPoint& after) {
  const double gap = std::abs(after.x - before.x);
  const double low = std::min(before.y, after.y);
  const double high = std::max(before.y, after.y);
  if (point.y > high) return gap + (point.y - low);
  const double share = gap > 0 ? std::clamp((point.x - before.x) / gap, 0.0, 1.0) : 0.5;
  // Half weight, so that a trough goes before a spike of the same size.
  return gap + std::abs(point.y - std::lerp(before.y, after.y, share)) / 2;
}

std::vector<std::size_t> thin_timeline(const Process& process, TimeUnit axis) {
  const std::vector<Snapshot>& timeline = process.timeline;
  const auto position = [&](const Snapshot& snapshot) {
    return static_cast<double>(axis == TimeUnit::milliseconds ? snapshot.time.microseconds
                                                              : time_in(axis, snapshot.time));
  };
  const auto largest = std::ranges::max_element(timeline, {}, &Snapshot::total_bytes);
  const double width = std::max(1.0, position(timeline.back()));
  const double height = std::max(1.0, static_cast<double>(largest->total_bytes()));
  std::vector<GraphPoint> points;
  points.reserve(timeline.size());
  for (const Snapshot& snapshot : timeline) {
    points.push_back({position(snapshot) / width,
                      static_cast<double>(snapshot.total_bytes()) / height, points.size() - 1,
                      points.size() + 1});
  }

  std::set<std::pair<double, std::size_t>> by_loss;
  const auto rate = [&](std::size_t index) {
    if (index == 0 || index + 1 == points.size() || index == process.peak ||
        &timeline[index] == &*largest) {
      return;
    }
    GraphPoint& point = points[index];
    by_loss.erase({point.loss, index});
    point.loss = loss_without(point, points[point.before], points[point.after]);
    by_loss.emplace(point.loss, index);
  };
  for (std::size_t index = 0; index < points.size(); ++index) rate(index);
  for (std::size_t left = points.size(); left > kMostRows; --left) {
    const GraphPoint& dropped = points[by_loss.extract(by_loss.begin()).value().second];
    points[dropped.before].after = dropped.after;
    points[dropped.after].before = dropped.before;
    rate(dropped.before);
    rate(dropped.after);
  }

  std::vector<std::size_t> kept;
  for (std::size_t index = 0; index < points.size(); index = points[index].after) {
    kept.push_back(index);
  }
  return kept;
}

}  // namespace

std::uint64_t time_in(TimeUnit unit, const Moment& moment) {
  if (unit == TimeUnit::milliseconds) return moment.microseconds / 1000;
  return unit == TimeUnit::bytes ? moment.bytes : moment.instructions;
}

std::vector<SelectedSnapshot> all_snapshots(const Process& process) {
  std::vector<SelectedSnapshot> rows;
  rows.reserve(process.timeline.size());
  for (const Snapshot& snapshot : process.timeline) {
    rows.push_back({rows.size(), snapshot.has_breakdown || !snapshot.written_tree.empty()});
  }
  return rows;
}

std::vector<SelectedSnapshot> select_snapshots(const Process& process, TimeUnit axis) {
  std::vector<SelectedSnapshot> rows;
  if (process.timeline.empty()) return rows;
  std::size_t since_tree = 0;
  for (const std::size_t index : thin_timeline(process, axis)) {
    const bool due = ++since_tree >= kRowsPerTree || index == process.peak ||
                     index + 1 == process.timeline.size();
    rows.push_back({index, due && process.timeline[index].has_breakdown});
    if (rows.back().detailed) since_tree = 0;
  }
  return rows;
}

}  // namespace cairn
