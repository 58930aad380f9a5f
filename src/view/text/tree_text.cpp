#include "view/text/tree_text.h"

#include <fmt/core.h>

#include <array>
#include <nlohmann/json.hpp>

#include "analysis/curve.h"
#include "analysis/snapshot_choice.h"
#include "analysis/totals.h"
#include "base/plain_text.h"
#include "view/text/findings.h"
#include "view/text/place_text.h"
#include "view/text/units.h"

namespace cairn {
namespace {

constexpr std::string_view kNoStackLabel = "(places that the profile does not list)";

std::vector<Span> label_of(const TreeText& text, CallTree& tree, const PrunedRow& row,
                           std::size_t room) {
  if (row.kind == PrunedRow::Kind::rest) {
    return {{format_count(row.count) + " smaller ones", Style::faint}};
  }
  if (row.kind == PrunedRow::Kind::node) {
    std::vector<Span> spans = text.label(row.node, room - 2);
    if (row.hides_children) spans.push_back({" +", Style::faint});
    return spans;
  }
  std::string names;
  for (const NodeId node : skipped_nodes(tree, row)) {
    constexpr std::size_t kMostColumns = 100;
    if (names.size() > kMostColumns) {
      names += ", …";
      break;
    }
    const std::string name = text.label(node, room).front().text;
    names += (names.empty() ? "" : ", ") + name.substr(0, name.find_last_not_of(' ') + 1);
  }
  return {{fmt::format("({} calls: {})", row.count, names), Style::faint}};
}

// Of a function with several lines, no line is named.
CodePlace shown_place(const CallTree& tree, NodeId node) {
  CodePlace place = tree.stacks().blame().places()[tree[node].place];
  if (tree[node].has_other_lines) place.location.line = 0;
  return place;
}

}  // namespace

TreeText::TreeText(const Profile& profile, const Process& process, const TreeSubject& subject,
                   const CallTree& tree)
    : profile_(profile),
      process_(process),
      subject_(subject),
      tree_(tree),
      amount_columns_(std::max<std::size_t>(amount(tree.total()).size(), 9)) {}

std::string TreeText::moment(std::size_t snapshot) const {
  const TimeUnit unit = profile_.time_units.front();
  const std::uint64_t end = ticks_of(process_.timeline.back().time, unit);
  std::string time = format_snapshot_time(profile_, process_, snapshot, unit);
  if (end == 0 && process_.timeline.size() == 1) return "";
  if (snapshot + 1 == process_.timeline.size() && process_.ending.kind == Ending::Kind::running) {
    return fmt::format("the latest moment, {}", time);
  }
  if (subject_.leaves_out_runtime && snapshot == subject_.snapshot && profile_.has(Measure::exit)) {
    return fmt::format("the exit, {}", time);
  }
  return snapshot == peak_with_breakdown(process_) ? fmt::format("the peak, {}", time) : time;
}

std::string TreeText::title() const {
  std::string total = (profile_.sample_interval_bytes == 0 ? "" : "~") + amount(tree_.total());
  if (subject_.measure == TreeMeasure::allocations) return "Allocations in the whole run: " + total;
  if (subject_.measure == TreeMeasure::allocated_bytes) {
    return "Allocated in the whole run: " + total;
  }
  if (subject_.measure == TreeMeasure::live_blocks) {
    total += fmt::format(" {}{}", block_noun(profile_), std::abs(tree_.total()) == 1 ? "" : "s");
  }
  const std::string end = moment(subject_.snapshot);
  if (subject_.since) {
    return fmt::format("Gained from {} to {}: {}", moment(*subject_.since), end, total);
  }
  return fmt::format("Live{}{}: {}", end.empty() ? "" : " at ", end, total);
}

std::string_view TreeText::direction() const {
  return tree_.direction() == TreeDirection::top_down ? "each row calls those under it"
                                                      : "each row is called by those under it";
}

std::string TreeText::amount(std::int64_t value) const {
  const auto magnitude = static_cast<std::uint64_t>(std::abs(value));
  const bool is_gain = subject_.since && is_live(subject_.measure) && value > 0;
  const char* const sign = value < 0 ? "-" : is_gain ? "+" : "";
  return sign + (is_in_bytes(subject_.measure) ? format_bytes(magnitude) : format_count(magnitude));
}

std::vector<Span> TreeText::figures(std::int64_t value) const {
  // Gains and losses cancel out, so a share of their sum would mislead.
  const bool has_share = !subject_.since || !is_live(subject_.measure);
  const std::string share = has_share ? format_share(static_cast<std::uint64_t>(value),
                                                     static_cast<std::uint64_t>(tree_.total()))
                                      : "";
  return {{fmt::format("{:>{}}", amount(value), amount_columns_), Style::strong},
          {fmt::format("{:>{}}  ", share, kShareColumns)}};
}

std::vector<Span> TreeText::label(NodeId node, std::size_t room) const {
  if (tree_[node].place == PlaceId::none) return {{std::string(kNoStackLabel), Style::faint}};
  const CodePlace place = shown_place(tree_, node);
  if (!tree_[node].is_folded) return place_spans(profile_, place, room);
  return {{keep_end(short_name_of(profile_, place), room), Style::faint}};
}

void show_tree(const TreeText& text, CallTree& tree, const std::vector<PrunedRow>& rows,
               Screen& screen) {
  constexpr std::size_t kLeastLabelColumns = 30;
  screen.line(
      {{text.title(), Style::strong}, {fmt::format("; {}", text.direction()), Style::faint}});
  screen.line();
  if (rows.empty()) screen.line({{"There is nothing to show."}});
  const std::size_t room = screen.width() - text.figure_columns();
  // By level: the lines that are drawn before a row. An only child is not indented.
  std::vector<std::string> guides = {""};
  for (const PrunedRow& row : rows) {
    guides.resize(row.level + 1);
    const std::string outer = keep_end(guides.back(), room - kLeastLabelColumns);
    const std::string own = outer + (row.is_only_child ? "" : row.is_last_child ? "└ " : "├ ");
    guides.push_back(outer + (row.is_only_child ? "" : row.is_last_child ? "  " : "│ "));
    std::vector<Span> spans = text.figures(row.value);
    spans.push_back({own, Style::faint});
    for (Span& span : label_of(text, tree, row, room - columns_of(own))) {
      spans.push_back(std::move(span));
    }
    screen.line(spans);
  }
}

std::string_view name_of(TreeMeasure measure) {
  constexpr std::array kNames = {"live", "objects", "allocated", "count"};
  return kNames[index_of(measure)];
}

// A row at a time, since a whole tree can have millions.
void write_tree_json(const Profile& profile, const TreeSubject& subject, CallTree& tree,
                     const std::vector<PrunedRow>& rows,
                     const std::function<void(std::string_view)>& write) {
  using nlohmann::ordered_json;
  const ordered_json heading = {
      {"measure", name_of(subject.measure)},
      {"direction", tree.direction() == TreeDirection::top_down ? "top-down" : "bottom-up"},
      {"estimated", profile.sample_interval_bytes != 0},
      {"total", tree.total()}};
  const std::string start = json_text(heading);
  write(start.substr(0, start.rfind("\n}")) + ",\n  \"rows\": [");
  const char* separator = "\n    ";
  for (const PrunedRow& row : rows) {
    if (row.kind == PrunedRow::Kind::rest) continue;
    std::size_t depth = row.depth;
    for (const NodeId node : skipped_nodes(tree, row)) {
      ordered_json json = {{"depth", depth++}};
      json.update(place_json(profile, shown_place(tree, node)));
      if (tree[node].place == PlaceId::none) json["function"] = nullptr;
      json.update({{"value", tree[node].value},
                   {"self", tree[node].self},
                   {"folded", tree[node].is_folded}});
      std::string line = std::exchange(separator, ",\n    ") + json_text(json, -1);
      line.pop_back();
      write(line);
    }
  }
  write("\n  ]\n}\n");
}

}  // namespace cairn
