#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/plain_text.h"
#include "view/text/place_text.h"
#include "view/text/scan/scan_reports.h"
#include "view/text/units.h"

namespace cairn {
namespace {

using OwnersJson = nlohmann::ordered_json;

// The least weight that leaves about so many nodes of a forest.
template <class Tree, class Weigh>
std::uint64_t least_weight_shown(const std::vector<Tree>& roots, std::size_t most_rows,
                                 const Weigh& weigh) {
  std::vector<std::uint64_t> weights;
  for (std::vector<const std::vector<Tree>*> pending = {&roots}; !pending.empty();) {
    const std::vector<Tree>& siblings = *pending.back();
    pending.pop_back();
    for (const Tree& tree : siblings) {
      weights.push_back(weigh(tree));
      pending.push_back(&tree.owns);
    }
  }
  if (weights.size() <= most_rows) return 0;
  const auto last = weights.begin() + static_cast<std::ptrdiff_t>(most_rows - 1);
  std::ranges::nth_element(weights, last, std::greater());
  return *last;
}

std::string indentation(std::size_t depth) {
  return depth == 0 ? "" : std::string(2 * depth - 2, ' ') + "→ ";
}

class OwnerRows {
 public:
  OwnerRows(const ScanReport& report, const OwnerTree& top, Screen& screen)
      : profile_(report.profile),
        total_(top.retained.bytes),
        rows_left_(report.most_rows),
        screen_(screen),
        least_(least_weight_shown(top.owns, report.most_rows,
                                  [](const OwnerTree& tree) { return tree.retained.bytes; })) {
    if (report.most_rows != SIZE_MAX) least_ = std::max(least_, total_ / 1000);
  }

  void show(const std::vector<OwnerTree>& siblings, std::size_t depth) {
    std::size_t others = 0;
    std::uint64_t other_bytes = 0;
    for (const OwnerTree& tree : siblings) {
      if (tree.retained.bytes < least_ || rows_left_ == 0) {
        ++others;
        other_bytes += tree.retained.bytes;
        continue;
      }
      --rows_left_;
      show_row(tree, depth);
      show(tree.owns, depth + 1);
    }
    if (others == 0 || (depth != 0 && other_bytes < least_)) return;
    screen_.line(
        {{figures(other_bytes) + indentation(depth) + format_count(others, "smaller owner"),
          Style::faint}});
  }

 private:
  std::string figures(std::uint64_t bytes) const {
    return fmt::format("{:>9} {:>4}  ", format_bytes(bytes), format_share(bytes, total_));
  }

  void show_row(const OwnerTree& tree, std::size_t depth) {
    const OwnerName& name = tree.name;
    const std::string start = figures(tree.retained.bytes) + indentation(depth) +
                              (name.member.empty() ? "" : printable(name.member) + ": ");
    const std::string source =
        name.place.location.file == StringId::empty ? "" : source_of(profile_, name.place);
    std::string notes;
    if (tree.own.blocks > 1) notes += "  × " + format_count(tree.own.blocks);
    if (name.caller) notes += "  in " + short_name_of(profile_, *name.caller);
    if (tree.is_shared) notes += "  (shared)";
    const std::size_t taken = columns_of(start + source) + 2;
    const std::size_t room =
        std::max<std::size_t>(screen_.width() - std::min(screen_.width(), taken), 24);
    screen_.line(
        {{start},
         {keep_start(printable(name.name), room), depth == 0 ? Style::strong : Style::plain},
         {source.empty() ? "" : "  " + source, Style::accent},
         {notes, Style::faint}});
  }

  const Profile& profile_;
  std::uint64_t total_;
  std::size_t rows_left_;
  Screen& screen_;
  std::uint64_t least_;
};

OwnersJson owned_json(const Profile& profile, const std::vector<OwnerTree>& siblings,
                      std::uint64_t least) {
  constexpr std::array kKinds = {"blocks",        "variable", "module_data",     "stack",
                                 "thread_locals", "mapping",  "unrecorded_heap", "runtime"};
  const auto text = [](std::string_view known) {
    return known.empty() ? OwnersJson() : OwnersJson(known);
  };
  OwnersJson list = OwnersJson::array();
  for (const OwnerTree& tree : siblings) {
    if (tree.retained.bytes < least) break;
    const OwnerName& name = tree.name;
    OwnersJson row = {{"name", name.name},
                      {"kind", kKinds[index_of(tree.kind)]},
                      {"member", text(name.member)},
                      {"type", text(profile.strings[name.type])}};
    row.update(place_json(profile, name.place));
    if (name.place.location.function == StringId::empty && name.place.offset == 0)
      row["function"] = nullptr;
    row["caller"] = name.caller ? OwnersJson(name_of(profile, *name.caller)) : OwnersJson();
    row["shared"] = tree.is_shared;
    row["bytes"] = tree.own.bytes;
    row["blocks"] = tree.own.blocks;
    row["retained_bytes"] = tree.retained.bytes;
    row["retained_blocks"] = tree.retained.blocks;
    row["owns"] = owned_json(profile, tree.owns, least);
    list.push_back(std::move(row));
  }
  return list;
}

void show_changed(const std::vector<OwnerChange>& siblings, std::size_t depth, std::uint64_t least,
                  std::size_t& rows_left, Screen& screen) {
  for (const OwnerChange& change : siblings) {
    if (change.distance() < least || rows_left == 0) return;
    --rows_left;
    const std::string amount =
        (change.new_bytes < change.old_bytes ? "-" : "+") + format_bytes(change.distance());
    screen.line(
        {{fmt::format("{:>10}  ", amount), Style::strong},
         {indentation(depth) + printable(change.name)},
         {fmt::format("  {} to {}", format_bytes(change.old_bytes), format_bytes(change.new_bytes)),
          Style::faint}});
    show_changed(change.owns, depth + 1, least, rows_left, screen);
  }
}

}  // namespace

void show_owners(const ScanReport& report, Screen& screen) {
  const OwnerTree top = owner_tree_of(report.profile, Blame(report.profile), report.scan);
  const ScannedSite total = total_of(report.scan);
  const std::uint64_t lost = total.lost.bytes + total.indirect.bytes;
  screen.line(
      {{fmt::format("Who retains {} {}", format_bytes(top.retained.bytes),
                    when_scanned(report.scan)),
        Style::strong},
       {lost == 0 ? "" : fmt::format("; {} more is lost: see cairn leaks", format_bytes(lost))}});
  screen.line();
  OwnerRows(report, top, screen).show(top.owns, 0);
  show_caveats(report.scan, screen);
}

OwnersJson owners_json(const ScanReport& report) {
  const OwnerTree top = owner_tree_of(report.profile, Blame(report.profile), report.scan);
  OwnersJson json = scan_json(report);
  json["reachable_bytes"] = top.retained.bytes;
  json["owners"] =
      owned_json(report.profile, top.owns,
                 least_weight_shown(top.owns, report.most_rows,
                                    [](const OwnerTree& tree) { return tree.retained.bytes; }));
  return json;
}

void show_owner_changes(const std::vector<OwnerChange>& changes, std::size_t most_rows,
                        Screen& screen) {
  screen.line();
  screen.line({{changes.empty() ? "No owner retains more or less." : "By owner"}});
  const std::uint64_t least = least_weight_shown(
      changes, most_rows, [](const OwnerChange& change) { return change.distance(); });
  show_changed(changes, 0, std::max<std::uint64_t>(least, 1), most_rows, screen);
}

OwnersJson owner_changes_json(const std::vector<OwnerChange>& changes) {
  OwnersJson list = OwnersJson::array();
  for (const OwnerChange& change : changes) {
    list.push_back({{"name", change.name},
                    {"delta_bytes", static_cast<std::int64_t>(change.new_bytes - change.old_bytes)},
                    {"old_bytes", change.old_bytes},
                    {"new_bytes", change.new_bytes},
                    {"owns", owner_changes_json(change.owns)}});
  }
  return list;
}

}  // namespace cairn
