#include "analysis/scans.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

namespace cairn {
namespace {

std::string name_of_root(Owner::Kind kind, std::string_view name) {
  switch (kind) {
    case Owner::Kind::module_data: return fmt::format("unnamed variables of {}", name);
    case Owner::Kind::thread_stack: return fmt::format("stack of {}", name);
    case Owner::Kind::thread_locals: return fmt::format("thread-locals of {}", name);
    case Owner::Kind::mapping: return "memory that the program mapped";
    case Owner::Kind::unrecorded_heap: return "blocks that cairn did not record";
    default: return std::string(name);
  }
}

std::optional<CodePlace> place_if_any(const Blame& blame, PlaceId place) {
  return place == PlaceId::none ? std::nullopt : std::optional(blame.places()[place]);
}

// Blocks that are too small to list one by one are a single owner, with no line in common.
bool is_of_one_line(const Blame& blame, const Scan& scan, const Owner& owner) {
  const auto line_of = [&](const Holding& held) {
    return blame[scan.sites[held.site].stack].blamed;
  };
  return std::ranges::all_of(
      owner.held, [&](const Holding& held) { return line_of(held) == line_of(owner.held[0]); });
}

}  // namespace

std::string_view name_of(Scan::Point point) {
  constexpr std::array kNames = {"peak", "exit", "snapshot"};
  return kNames[index_of(point)];
}

const Scan* last_scan_of(const Process& process) {
  const auto found = std::ranges::find_if(
      process.scans, [](const Scan& scan) { return scan.point != Scan::Point::peak; });
  return found == process.scans.end() ? nullptr : &*found;
}

const Scan* peak_scan_of(const Process& process) {
  if (process.scans.empty()) return nullptr;
  // A scan at the peak that failed is not replaced by one of a smaller heap.
  return &*std::ranges::max_element(process.scans, {}, [](const Scan& scan) {
    const bool is_failed_peak = scan.point == Scan::Point::peak && !scan.failure.empty();
    return std::tuple(is_failed_peak, scan.failure.empty(), total_of(scan).live.bytes);
  });
}

ScannedSite& operator+=(ScannedSite& sum, const ScannedSite& site) {
  sum.live += site.live;
  sum.lost += site.lost;
  sum.indirect += site.indirect;
  sum.through += site.through;
  sum.resident_bytes += site.resident_bytes;
  sum.pinned_bytes += site.pinned_bytes;
  return sum;
}

ScannedSite total_of(const Scan& scan) {
  ScannedSite total;
  for (const ScannedSite& site : scan.sites) total += site;
  return total;
}

std::vector<ScannedLine> lines_of(const Blame& blame, const Scan& scan, Types types) {
  std::vector<ScannedLine> lines;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> largest;
  std::map<std::tuple<PlaceId, PlaceId, StringId>, std::size_t> rows;
  for (const ScannedSite& site : scan.sites) {
    if (site.live == Amount()) continue;
    const PlaceId place = blame[site.stack].blamed;
    const PlaceId caller = types == Types::apart ? blame[site.stack].caller : PlaceId::none;
    const auto [entry, is_new] = rows.try_emplace(
        {place, caller, types == Types::apart ? site.type : StringId::empty}, lines.size());
    if (is_new) {
      lines.push_back({{}, blame.places()[place], place_if_any(blame, caller)});
      largest.emplace_back();
    }
    ScannedLine& line = lines[entry->second];
    line += site;
    const std::pair size(site.lost.bytes + site.through.bytes, site.live.bytes);
    if (size < largest[entry->second]) continue;
    largest[entry->second] = size;
    line.stack = site.stack;
    line.type = site.type;
  }
  return lines;
}

Table<OwnerId, Amount> retained_of(const Scan& scan) {
  Table<OwnerId, Amount> retained(scan.owners.size());
  for (std::size_t index = scan.owners.size() - 1; index > 0; --index) {
    const auto id = static_cast<OwnerId>(index);
    for (const Holding& held : scan.owners[id].held) retained[id] += held.live;
    retained[scan.owners[id].parent] += retained[id];
  }
  return retained;
}

Table<OwnerId, std::vector<OwnerId>> children_of(const Scan& scan,
                                                 const Table<OwnerId, Amount>& retained) {
  Table<OwnerId, std::vector<OwnerId>> children(scan.owners.size());
  for (const OwnerId id : scan.owners.ids()) {
    if (id != OwnerId::none && retained[id] != Amount()) {
      children[scan.owners[id].parent].push_back(id);
    }
  }
  for (std::vector<OwnerId>& siblings : children) {
    std::ranges::stable_sort(siblings, std::greater(),
                             [&](OwnerId id) { return retained[id].bytes; });
  }
  return children;
}

OwnerName name_owner(const Profile& profile, const Blame& blame, const Scan& scan, OwnerId id) {
  const Owner& owner = scan.owners[id];
  const std::string_view name = profile.strings[owner.name];
  if (owner.kind != Owner::Kind::blocks) {
    return {.name = name_of_root(owner.kind, name),
            .place = {.location = {.file = owner.file, .line = owner.line}}};
  }
  const std::string_view noun = profile.traits().block_noun;
  if (owner.held.empty() || !is_of_one_line(blame, scan, owner)) {
    return {.name = fmt::format("other {}s", noun), .member = std::string(name)};
  }
  const ScannedSite& site =
      scan.sites[std::ranges::max_element(owner.held, {}, [](const Holding& held) {
                   return held.live.bytes;
                 })->site];
  const CodePlace& place = blame.places()[blame[site.stack].blamed];
  std::string text = site.type == StringId::empty ? fmt::format("{}s", noun)
                                                  : std::string(profile.strings[site.type]);
  if (site.stack != StackId::empty) text += " from " + brief_name_of(profile, place);
  return {
      text, std::string(name), site.type, place,
      site.type == StringId::empty ? place_if_any(blame, blame[site.stack].caller) : std::nullopt};
}

std::vector<std::string> caveats_of(const Scan& scan) {
  std::vector<std::string> caveats;
  if (scan.has_unrecorded_roots) {
    caveats.emplace_back(
        "Blocks that cairn did not record (older ones, or those that hold a pool) count as roots.");
  }
  if (scan.is_lower_bound) {
    caveats.emplace_back(
        "What is lost is a lower bound: stale pointers in memory that was not zeroed may hide "
        "more.");
  }
  return caveats;
}

}  // namespace cairn
