#include "view/terminal/row_details.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/file_time.h"
#include "base/plain_text.h"
#include "view/text/place_text.h"
#include "view/text/source_lines.h"
#include "view/text/units.h"

namespace cairn {
namespace {

Span detail_label(std::string_view label) { return {fmt::format("{:<8}", label), Style::strong}; }

std::string describe_types(const Profile& profile, const Process& process, const CallTree& tree,
                           const std::vector<SiteId>& sites) {
  constexpr std::size_t kMostTypes = 8;
  tsl::robin_map<StringId, std::uint64_t> by_type;
  std::uint64_t whole = 0;
  for (const SiteId site : sites) {
    const auto magnitude = static_cast<std::uint64_t>(std::abs(tree.values()[site]));
    whole += magnitude;
    if (const StringId type = process.sites[site].type; type != StringId::empty) {
      by_type[type] += magnitude;
    }
  }
  std::vector<std::pair<StringId, std::uint64_t>> types(by_type.begin(), by_type.end());
  std::ranges::sort(types, {},
                    [](const auto& type) { return std::pair(~type.second, type.first); });
  types.resize(std::min(types.size(), kMostTypes));
  std::string list;
  for (const auto& [type, magnitude] : types) {
    list += fmt::format("{}{} {}", list.empty() ? "" : ", ", printable(profile.strings[type]),
                        format_share(magnitude, whole));
  }
  return list.empty() ? "not known" : list;
}

}  // namespace

RowDetails::RowDetails(const Profile& profile, const Process& process, const CallTree& tree,
                       NodeId node)
    : profile_(profile), place_(tree.stacks().blame().places()[tree[node].place]) {
  const std::vector<SiteId> sites = tree.sites_of(node);
  site_count_ = sites.size();
  types_ = describe_types(profile, process, tree, sites);
  if (const Location& location = place_.location; location.line != 0) {
    source_ = read_lines_around(profile.strings[location.file], {location.line});
    is_source_edited_ =
        is_after_build(written_unix_microseconds(profile.strings[location.file]), profile, place_);
  }
  if (sites.empty()) return;
  const SiteId largest = *std::ranges::max_element(
      sites, {}, [&](SiteId site) { return std::abs(tree.values()[site]); });
  stack_ = trace_of(profile, process.sites[largest].stack);
  const FoldedStacks& stacks = tree.stacks();
  for (CallId call = stacks.leaves()[largest]; call != CallId::none;
       call = stacks.calls()[call].caller) {
    folded_stack_.push_back(stacks.blame().places()[stacks.calls()[call].place]);
  }
}

void RowDetails::show_types(Screen& screen) const {
  screen.line({detail_label("Types"), {types_}});
}

void RowDetails::show_source(std::uint32_t lines_around, Screen& screen) const {
  const Location& location = place_.location;
  std::string where =
      printable(location.file == StringId::empty ? profile_.modules[place_.module].path
                                                 : profile_.strings[location.file]);
  if (location.line != 0) where += fmt::format(":{}", location.line);
  const std::string_view lack = location.line == 0  ? "  (no line is known)"
                                : source_.empty()   ? "  (not found here)"
                                : is_source_edited_ ? "  (edited since the build)"
                                                    : "";
  screen.line({detail_label("Source"),
               {keep_end(where, screen.width() - 8 - lack.size()), Style::accent},
               {std::string(lack), Style::faint}});
  for (const auto& [number, text] : source_) {
    if (std::max(number, location.line) - std::min(number, location.line) > lines_around) continue;
    const bool is_it = number == location.line && !is_source_edited_;
    screen.line({{fmt::format("{:>6}{} {}", number, is_it ? '>' : ' ', text),
                  is_it ? Style::plain : Style::faint}});
  }
}

void RowDetails::show_brief(std::size_t lines, Screen& screen) const {
  const std::size_t end = screen.height() + lines;
  show_types(screen);
  show_source(lines >= 7 ? 1 : 0, screen);
  Screen stack(screen.width(), false);
  std::string names;
  for (const CodePlace& place : folded_stack_) {
    if (names.size() > lines * screen.width()) break;
    names += (names.empty() ? "" : " ← ") + short_name_of(profile_, place);
  }
  stack.paragraph(detail_label("Stack"), names);
  for (const std::vector<Span>& line : stack.lines()) {
    if (screen.height() < end) screen.line(line);
  }
}

void RowDetails::show_whole(Screen& screen) const {
  constexpr std::uint32_t kLinesAround = 4;
  screen.paragraph({}, printable(name_of(profile_, place_)));
  screen.line();
  screen.paragraph(detail_label("Types"), types_);
  show_source(kLinesAround, screen);
  screen.line();
  screen.line({detail_label("Stack"),
               {site_count_ > 1
                    ? fmt::format("the largest of {}, innermost first", format_count(site_count_))
                    : "innermost first"}});
  for (const CodePlace& place : stack_) {
    std::vector<Span> spans = place_spans(profile_, place, screen.width() - 2);
    if (relevance_of(profile_, place) <= Relevance::runtime) spans.front().style = Style::faint;
    spans.insert(spans.begin(), {place == place_ ? "> " : "  "});
    screen.line(spans);
  }
}

}  // namespace cairn
