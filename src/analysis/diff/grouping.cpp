#include "analysis/diff/grouping.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "analysis/diff/split_lines.h"
#include "analysis/diff/unlisted.h"

namespace cairn {
namespace {

constexpr std::array<std::size_t, 2> kBothSides = {0, 1};

class Grouper {
 public:
  explicit Grouper(Sides& sides) : sides_(sides) {}

  Groups group() && {
    pair();
    if (!is_one_run() && mark_split_lines(sides_, partners_)) pair();
    if (!is_one_run() && lift_hidden_calls()) pair();
    number_pairs();
    merge_split_lines();
    group_unlisted(sides_, partners_, groups_);
    return std::move(groups_);
  }

 private:
  using ByFunction = tsl::robin_map<NameKey, double>;

  // A site, and a caller of its blamed function whose calls down to there the other side lacks.
  struct Lift {
    SiteId site;
    LinkId caller;
    NameKey callee;  // What that caller calls.
  };

  bool is_one_run() const { return sides_[0].is_one_run; }

  void pair() {
    for (const std::size_t side : kBothSides) sides_[side].gather_lines(sides_[1 - side]);
    if (is_one_run()) {
      partners_[0].resize(sides_[0].lines.size());
      std::iota(partners_[0].begin(), partners_[0].end(), 0);
      partners_[1] = partners_[0];
      return;
    }
    LinePairs pairs = pair_lines(sides_[0].lines, sides_[1].lines);
    partners_ = {std::move(pairs.of_first), std::move(pairs.of_second)};
  }

  const SourceLine* partner_of(std::size_t side, std::size_t line) const {
    const std::uint32_t partner = partners_[side][line];
    return partner == kNoLine ? nullptr : &sides_[1 - side].lines[partner];
  }

  bool is_settled(std::size_t side, std::size_t line) const {
    const SourceLine* partner = partner_of(side, line);
    return partner != nullptr && partner->activity() == sides_[side].lines[line].activity();
  }

  // A tail call, or inlining without debug information, takes a function out of the stacks of one
  // build, and then its callers get the blame. That shows as a function that allocates about as
  // much more on one side as its missing callees do on the other. Those are moved to their callers.
  bool lift_hidden_calls() {
    std::array<ByFunction, 2> own;
    std::array<ByFunction, 2> hidden;
    std::array<std::vector<Lift>, 2> lifts;
    for (const std::size_t side : kBothSides)
      find_lifts(side, own[side], hidden[side], lifts[side]);

    bool lifted = false;
    for (const std::size_t side : kBothSides) {
      Side& here = sides_[side];
      const auto surplus_of = [&](NameKey function) {
        return own[1 - side][function] - own[side][function];
      };
      // If one callee explains it all, the others are something else.
      std::map<std::pair<NameKey, NameKey>, double> by_call;
      for (const auto& [site, caller, callee] : lifts[side]) {
        by_call[{here.chains.keys(caller).function, callee}] +=
            static_cast<double>(here.activity(site));
      }
      std::map<NameKey, NameKey> sole_callees;
      for (const auto& [call, activity] : by_call) {
        if (activity == surplus_of(call.first)) sole_callees.insert(call);
      }

      std::optional<SiteId> last;
      for (const auto& [site, caller, callee] : lifts[side]) {
        const NameKey function = here.chains.keys(caller).function;
        const double surplus = surplus_of(function);
        const double missing = hidden[side][function] - hidden[1 - side][function];
        const auto sole = sole_callees.find(function);
        const bool explains = sole != sole_callees.end()
                                  ? sole->second == callee
                                  : missing >= surplus / 2 && missing <= surplus * 2;
        if (site == last || surplus <= 0 || !explains) continue;
        here.links[site] = caller;
        last = site;
        lifted = true;
      }
    }
    return lifted;
  }

  // A site cannot be missing from the other side if its line has not that much more than there.
  static bool accounts_for(const SourceLine& partner, const Side& side, SiteId site) {
    const SourceLine& line = side.lines[side.line_of[site]];
    const Amount amount = side.identifying_amount(site);
    return partner.blocks + (amount.blocks + 1) / 2 > line.blocks ||
           partner.bytes + (amount.bytes + 1) / 2 > line.bytes;
  }

  void find_lifts(std::size_t side, ByFunction& own, ByFunction& hidden,
                  std::vector<Lift>& lifts) const {
    constexpr int kMostHiddenCalls = 8;
    const Side& here = sides_[side];
    for (const SiteId site : here.links.ids()) {
      if (here.line_of[site] == kNoLine || is_settled(side, here.line_of[site])) continue;
      const auto activity = static_cast<double>(here.activity(site));
      LinkId link = here.links[site];
      own[here.chains.keys(link).function] += activity;
      const SourceLine* partner = partner_of(side, here.line_of[site]);
      if (partner != nullptr && accounts_for(*partner, here, site)) continue;
      // A function may make a tail call on one line and an ordinary one on another.
      const bool is_alone = partner == nullptr;
      for (int calls = 0; calls < kMostHiddenCalls; ++calls) {
        const NameKey callee = here.chains.keys(link).function;
        link = here.chains[link].caller;
        const NameKey caller = here.chains.keys(link).function;
        if (link == LinkId::none) break;
        if (sides_[1 - side].chains.has_call(caller, callee) && !(is_alone && calls == 0)) break;
        hidden[caller] += activity;
        lifts.push_back({site, link, callee});
      }
    }
  }

  void number_pairs() {
    for (const std::size_t side : kBothSides) {
      for (const std::uint32_t partner : partners_[side]) {
        const bool is_numbered = side == 1 && partner != kNoLine;
        groups_.of_line[side].push_back(is_numbered ? groups_.of_line[0][partner]
                                                    : groups_.count++);
      }
    }
  }

  // One line may become two, and a compiler may merge two calls or lose their lines. Then the
  // function's unsettled lines, taken together, allocate as often as before.
  void merge_split_lines() {
    struct Unsettled {
      std::array<std::vector<std::size_t>, 2> lines;
      std::array<std::uint64_t, 2> activity{};
      bool lacks_lines = false;
    };
    std::map<NameKey, Unsettled> by_function;
    for (const std::size_t side : kBothSides) {
      for (std::size_t index = 0; index < sides_[side].lines.size(); ++index) {
        const SourceLine& line = sides_[side].lines[index];
        const SourceLine* partner = partner_of(side, index);
        if (is_settled(side, index) || (partner && partner->function != line.function)) continue;
        Unsettled& unsettled = by_function[line.function];
        unsettled.lines[side].push_back(index);
        unsettled.activity[side] += line.activity();
        unsettled.lacks_lines |= line.line == 0;
      }
    }
    for (const auto& [function, unsettled] : by_function) {
      const auto& [lines, activity, lacks_lines] = unsettled;
      if (lines[0].empty() || lines[1].empty() || lines[0].size() == lines[1].size()) continue;
      if (activity[0] != activity[1] && !lacks_lines) continue;
      for (const std::size_t side : kBothSides) {
        for (const std::size_t line : lines[side]) groups_.of_line[side][line] = groups_.count;
      }
      ++groups_.count;
    }
  }

  Sides& sides_;
  std::array<std::vector<std::uint32_t>, 2> partners_;
  Groups groups_;
};

}  // namespace

Groups group_lines(Sides& sides) { return Grouper(sides).group(); }

}  // namespace cairn
