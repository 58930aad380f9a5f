#include "analysis/diff/line_pairing.h"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

// No one fact identifies a line across a rebuild, since any of them may be the one that changed. So
// each fact that agrees scores points, and lines are paired, best first, if they score enough.
namespace cairn {
namespace {

constexpr int kPointsToPair = 5;

int points_for_name(const SourceLine& a, const SourceLine& b) {
  if (a.function == b.function) return 5;
  const int lost = (a.function_is_lost ? 1 : 0) + (b.function_is_lost ? 1 : 0);
  if (lost > 0 && a.unqualified == b.unqualified && a.file == b.file) return 4;
  // Moved between two functions, moved into or out of a new one, or renamed.
  return std::array{-2, 0, 2}[static_cast<std::size_t>(lost)];
}

int points_if_known(NameKey a, NameKey b, int if_same, int if_different) {
  if (a == 0 || b == 0) return 0;
  return a == b ? if_same : if_different;
}

// Massif's files have only live bytes, from a moment that is near the peak, so those of an
// unchanged line are a little off.
int points_for_bytes_alone(const SourceLine& a, const SourceLine& b) {
  const auto [low, high] = std::minmax(a.bytes, b.bytes);
  if (a.unqualified != b.unqualified) return low < high / 2 ? -1 : 0;
  // Massif leaves the class out of the name of an inlined function.
  const bool may_be_same = a.function == b.function || a.function_is_lost || b.function_is_lost;
  return may_be_same && low >= kLeastTellingBytes && high - low <= high / 16 ? 4 : 0;
}

int points_for_amounts(const SourceLine& a, const SourceLine& b) {
  if (a.blocks == b.blocks && a.bytes == b.bytes) return 5;
  // It has gained or lost a caller.
  const bool keeps_largest_site =
      a.largest_site_bytes == b.largest_site_bytes && a.largest_site_bytes >= kLeastTellingBytes;
  if (a.blocks == 0 || b.blocks == 0) {
    return std::max(points_for_bytes_alone(a, b), keeps_largest_site ? 2 : -1);
  }
  if (keeps_largest_site) return 2;
  if (a.blocks == b.blocks) return a.blocks > 1 ? 2 : 1;
  return a.bytes / a.blocks == b.bytes / b.blocks ? 2 : -1;
}

int points_for_position(const SourceLine& a, const SourceLine& b) {
  if (a.line == 0 || b.line == 0) return 0;
  return (a.gap_before == b.gap_before ? 1 : 0) + (a.gap_after == b.gap_after ? 1 : 0) +
         (a.line == b.line || (a.function == b.function && a.offset == b.offset) ? 1 : 0);
}

// What pairing them is worth; 0 if they are not to be paired.
int gain_of(const SourceLine& a, const SourceLine& b) {
  if (a.part != 0 || b.part != 0) return 0;
  if (a.function == 0 || b.function == 0) return a.function == b.function ? 1 : 0;
  const bool same_caller = a.caller == b.caller || (a.caller_is_lost && b.caller_is_lost);
  const bool type_may_be_renamed =
      a.type_is_lost && b.type_is_lost && a.blocks == b.blocks && a.blocks > 1;
  const int points = points_for_name(a, b) + points_for_amounts(a, b) + points_for_position(a, b) +
                     points_if_known(a.file, b.file, 1, a.file_is_lost || b.file_is_lost ? 0 : -1) +
                     points_if_known(a.type, b.type, 2, type_may_be_renamed ? -1 : -3) +
                     (a.callee == b.callee ? 1 : points_if_known(a.callee, b.callee, 0, -2)) +
                     (same_caller ? 1 : 0);
  if (points < kPointsToPair) return 0;
  // Between equal choices, the one that shows no change.
  return 2 * (points - kPointsToPair + 1) + (a.measure == b.measure ? 1 : 0);
}

// A line is tried only against its nearest neighbours in each of these orders, which keeps the
// time in step with the number of lines.
using Rank = std::array<std::uint64_t, 3>;
constexpr std::ptrdiff_t kNeighbours = 6;
constexpr std::array<Rank (*)(const SourceLine&), 8> kRankings = {
    [](const SourceLine& l) {
      return Rank{l.function, l.offset};
    },
    [](const SourceLine& l) {
      return Rank{l.function, l.blocks, l.bytes};
    },
    [](const SourceLine& l) {
      return Rank{l.unqualified, l.file, l.offset};
    },
    [](const SourceLine& l) {
      return Rank{l.blocks, l.bytes, l.line};
    },
    [](const SourceLine& l) {
      return Rank{l.file, l.function_is_lost, l.line};
    },
    [](const SourceLine& l) {
      return Rank{l.type, l.function_is_lost, l.bytes};
    },
    [](const SourceLine& l) {
      return Rank{l.caller, l.function_is_lost, l.line};
    },
    [](const SourceLine& l) {
      return Rank{l.gap_before, l.gap_after, l.line};
    },
};

using Ranked = std::vector<std::pair<Rank, std::uint32_t>>;

Ranked rank_unpaired(const std::vector<SourceLine>& lines,
                     const std::vector<std::uint32_t>& partners,
                     Rank (*rank_of)(const SourceLine&)) {
  Ranked ranked;
  for (std::uint32_t index = 0; index < lines.size(); ++index) {
    if (partners[index] == kNoLine) ranked.emplace_back(rank_of(lines[index]), index);
  }
  std::ranges::sort(ranked);
  return ranked;
}

class LinePairer {
 public:
  LinePairer(const std::vector<SourceLine>& first, const std::vector<SourceLine>& second)
      : first_(first),
        second_(second),
        pairs_{std::vector(first.size(), kNoLine), std::vector(second.size(), kNoLine)} {}

  LinePairs pair() && {
    pair_untouched();
    pair_parts();
    // Among many lines that are alike, a round pairs only those that are near each other.
    constexpr int kMostRounds = 4;
    for (int round = 0; round < kMostRounds; ++round) {
      const std::vector<Candidate> candidates = find_candidates();
      if (candidates.empty()) break;
      for (const auto& [loss, distance, a, b] : candidates) {
        if (pairs_.of_first[a] == kNoLine && pairs_.of_second[b] == kNoLine) join(a, b);
      }
      for (const auto& [loss, distance, a, b] : candidates) exchange_if_better(a, b);
    }
    return std::move(pairs_);
  }

 private:
  // The gain negated, the distance, and the two lines: the best sorts first.
  using Candidate = std::tuple<int, std::uint64_t, std::uint32_t, std::uint32_t>;

  void pair_untouched() {
    const auto place = [](const SourceLine& l) {
      return std::tie(l.file, l.line, l.function, l.part);
    };
    const auto use = [](const SourceLine& l) {
      return std::tie(l.type, l.blocks, l.bytes, l.measure);
    };
    std::uint32_t b = 0;
    for (std::uint32_t a = 0; a < first_.size(); ++a) {
      while (b < second_.size() && place(second_[b]) < place(first_[a])) ++b;
      if (b == second_.size()) break;
      if (place(first_[a]) == place(second_[b]) && use(first_[a]) == use(second_[b])) join(a, b);
    }
  }

  void pair_parts() {
    std::map<NameKey, std::uint32_t> by_part;
    for (std::uint32_t a = 0; a < first_.size(); ++a) {
      if (first_[a].part != 0) by_part[first_[a].part] = a;
    }
    for (std::uint32_t b = 0; b < second_.size(); ++b) {
      if (const auto a = by_part.extract(second_[b].part)) join(a.mapped(), b);
    }
  }

  std::vector<Candidate> find_candidates() const {
    std::vector<Candidate> candidates;
    for (const auto rank_of : kRankings) {
      // Both in order, so that the neighbours of one line are still in the cache for the next.
      const Ranked ranked = rank_unpaired(second_, pairs_.of_second, rank_of);
      auto at = ranked.begin();
      for (const auto& [rank, a] : rank_unpaired(first_, pairs_.of_first, rank_of)) {
        while (at != ranked.end() && at->first < rank) ++at;
        const auto end = at + std::min(kNeighbours, ranked.end() - at);
        for (auto near = at - std::min(kNeighbours, at - ranked.begin()); near != end; ++near) {
          const std::uint32_t b = near->second;
          const auto [low, high] = std::minmax(first_[a].offset, second_[b].offset);
          if (const int worth = gain(a, b)) candidates.emplace_back(-worth, high - low, a, b);
        }
      }
    }
    std::ranges::sort(candidates);
    candidates.erase(std::unique(candidates.begin(), candidates.end()), candidates.end());
    return candidates;
  }

  // Tries swapping partners. When two sizes both double, the first's new size can be the second's
  // old one, and that false pair blocks two right ones.
  void exchange_if_better(std::uint32_t a, std::uint32_t b) {
    const std::uint32_t other_b = pairs_.of_first[a];
    const std::uint32_t other_a = pairs_.of_second[b];
    const int rest = gain(other_a, other_b);
    if (other_b == b || gain(a, b) + rest <= gain(a, other_b) + gain(other_a, b)) return;
    if (other_a != kNoLine) pairs_.of_first[other_a] = kNoLine;
    if (other_b != kNoLine) pairs_.of_second[other_b] = kNoLine;
    join(a, b);
    if (rest > 0) join(other_a, other_b);
  }

  int gain(std::uint32_t a, std::uint32_t b) const {
    return a == kNoLine || b == kNoLine ? 0 : gain_of(first_[a], second_[b]);
  }

  void join(std::uint32_t a, std::uint32_t b) {
    pairs_.of_first[a] = b;
    pairs_.of_second[b] = a;
  }

  const std::vector<SourceLine>& first_;
  const std::vector<SourceLine>& second_;
  LinePairs pairs_;
};

}  // namespace

LinePairs pair_lines(const std::vector<SourceLine>& first, const std::vector<SourceLine>& second) {
  if (first <= second) return LinePairer(first, second).pair();
  // Ties are broken by the order of the sides, so fix that order here: swapping old and new must
  // give the same pairs.
  LinePairs pairs = LinePairer(second, first).pair();
  return {std::move(pairs.of_second), std::move(pairs.of_first)};
}

}  // namespace cairn
