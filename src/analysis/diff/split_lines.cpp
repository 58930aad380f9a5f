#include "analysis/diff/split_lines.h"

#include <algorithm>
#include <map>

namespace cairn {
namespace {

using Partners = std::array<std::vector<std::uint32_t>, 2>;

// A line of one side, and the sites of the other side that it is.
struct Split {
  std::uint32_t whole = 0;
  std::vector<SiteId> part;
};

// The ways to divide a line: by what it calls, by type, and by who calls it.
constexpr std::array<std::uint64_t (*)(const Side&, SiteId), 3> kDivisions = {
    [](const Side& side, SiteId site) { return side.callee(site); },
    [](const Side& side, SiteId site) { return side.type(site); },
    [](const Side& side, SiteId site) -> std::uint64_t {
      return index_of(side.chains[side.chains[side.links[site]].caller].place);
    },
};

bool could_be_related(const SourceLine& a, const SourceLine& b) {
  if (a.function == 0 || b.function == 0) return false;
  return a.file == b.file || a.file == 0 || b.file == 0 || a.file_is_lost || b.file_is_lost;
}

std::vector<Split> find_splits(const Sides& sides, const Partners& partners, std::size_t side) {
  const Side& here = sides[side];
  const Side& there = sides[1 - side];
  std::multimap<std::pair<std::uint64_t, std::uint64_t>, std::uint32_t> wholes;
  for (std::uint32_t index = 0; index < here.lines.size(); ++index) {
    const SourceLine& line = here.lines[index];
    if (partners[side][index] != kNoLine || line.bytes < kLeastTellingBytes) continue;
    wholes.insert({{line.bytes, line.blocks}, index});
  }

  if (wholes.empty()) return {};

  // A line can have lost a part only if it allocated more than its partner does.
  std::vector<SiteId> sites;
  for (const SiteId site : there.links.ids()) {
    const std::uint32_t line = there.line_of[site];
    if (line == kNoLine) continue;
    const std::uint32_t partner = partners[1 - side][line];
    if (partner == kNoLine || here.lines[partner].activity() < there.lines[line].activity()) {
      sites.push_back(site);
    }
  }

  std::vector<Split> splits;
  std::vector<bool> is_taken(there.links.size());
  for (const auto divide : kDivisions) {
    if (wholes.empty()) break;
    std::vector<std::pair<std::pair<std::uint32_t, std::uint64_t>, SiteId>> parts;
    for (const SiteId site : sites) {
      if (!is_taken[index_of(site)])
        parts.push_back({{there.line_of[site], divide(there, site)}, site});
    }
    std::ranges::sort(parts);
    for (auto next = parts.begin(); next != parts.end();) {
      const auto key = next->first;
      std::vector<SiteId> part;
      for (; next != parts.end() && next->first == key; ++next) part.push_back(next->second);
      Amount amount;
      for (const SiteId site : part) amount += there.identifying_amount(site);
      const SourceLine& line = there.lines[key.first];
      const auto whole = wholes.lower_bound({amount.bytes, amount.blocks});
      if (whole == wholes.end() || whole->first != std::pair(amount.bytes, amount.blocks) ||
          amount.bytes == line.bytes || !could_be_related(here.lines[whole->second], line)) {
        continue;
      }
      for (const SiteId site : part) is_taken[index_of(site)] = true;
      splits.push_back({whole->second, std::move(part)});
      wholes.erase(whole);
    }
  }
  return splits;
}

}  // namespace

bool mark_split_lines(Sides& sides, const Partners& partners) {
  const std::array splits = {find_splits(sides, partners, 0), find_splits(sides, partners, 1)};
  // A line that is itself divided cannot also be the whole of another's part.
  std::array<std::vector<bool>, 2> is_divided;
  for (std::size_t side = 0; side < 2; ++side) {
    is_divided[side].resize(sides[side].lines.size());
    for (const Split& split : splits[1 - side]) {
      is_divided[side][sides[side].line_of[split.part.front()]] = true;
    }
  }
  bool marked = false;
  for (std::size_t side = 0; side < 2; ++side) {
    Side& here = sides[side];
    std::vector<NameKey> keys(here.lines.size());
    for (const auto& [whole, part] : splits[side]) {
      if (is_divided[side][whole]) continue;
      const SourceLine& line = here.lines[whole];
      keys[whole] = combine_keys(combine_keys(line.file + line.function, line.line), line.bytes);
      for (const SiteId site : part) sides[1 - side].parts[site] = keys[whole];
      marked = true;
    }
    for (const SiteId site : here.links.ids()) {
      const std::uint32_t line = here.line_of[site];
      if (line != kNoLine && keys[line] != 0) here.parts[site] = keys[line];
    }
  }
  return marked;
}

}  // namespace cairn
