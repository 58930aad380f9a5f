#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <numeric>
#include <span>

#include "analysis/resident_advice.h"
#include "base/plain_text.h"
#include "view/text/place_text.h"
#include "view/text/scan/scan_reports.h"
#include "view/text/units.h"

namespace cairn {
namespace {

// Empty if nothing is missing.
std::string what_is_unknown(const Scan& scan) {
  if (scan.pages == Scan::Pages::trimmable) return "";
  return scan.pages == Scan::Pages::pinned
             ? "Arenas and what a trim would give back are known only for glibc's malloc, and this "
               "program has another allocator."
             : "Blocks that cairn did not record may be on any page, so what is pinned, free or "
               "could be trimmed is not known.";
}

void show_arenas(const Scan& scan, Screen& screen) {
  constexpr std::size_t kMostArenas = 8;
  std::vector<std::size_t> order(scan.arenas.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(),
                           [&](std::size_t index) { return scan.arenas[index].free_bytes; });
  screen.line();
  screen.line({{"     live   resident       free  trimmable  arena", Style::faint}});
  for (const std::size_t index : std::span(order).first(std::min(order.size(), kMostArenas))) {
    const Arena& arena = scan.arenas[index];
    screen.line({{fmt::format("{:>9}{:>11}{:>11}{:>11}  {}", format_bytes(arena.live_bytes),
                              format_bytes(arena.resident_bytes), format_bytes(arena.free_bytes),
                              format_bytes(arena.trimmable_bytes),
                              index == 0 ? "main" : fmt::format("#{}", index))}});
  }
  if (order.size() > kMostArenas)
    screen.line({{fmt::format("and {} more, which --json lists", order.size() - kMostArenas),
                  Style::faint}});
}

}  // namespace

std::vector<ScannedLine> lines_by_pages(const Blame& blame, const Scan& scan) {
  std::vector<ScannedLine> lines = lines_of(blame, scan, Types::together);
  std::ranges::stable_sort(lines, std::greater(), [](const ScannedLine& line) {
    return std::pair(std::max(line.pinned_bytes, line.resident_bytes), line.live.bytes);
  });
  return lines;
}

void show_residency(const ScanReport& report, Screen& screen) {
  constexpr std::size_t kFigureColumns = 33;
  const Scan& scan = report.scan;
  const ScannedSite total = total_of(scan);
  const auto show_figure = [&](std::string_view label, std::uint64_t bytes,
                               const std::string& detail) {
    screen.line({{fmt::format("{:<18}", label)},
                 {fmt::format("{:>9}", format_bytes(bytes)), Style::strong},
                 {"  " + detail}});
  };
  screen.line({{"The heap's pages " + when_scanned(scan), Style::strong}});
  show_figure("Live", total.live.bytes, format_bytes(total.resident_bytes) + " of it resident");
  if (scan.pages == Scan::Pages::trimmable) {
    const Arena all = all_arenas_of(scan);
    show_figure("Free but resident", all.free_bytes,
                "in " + format_count(scan.arenas.size(), "arena"));
    show_figure("Trimmable", all.trimmable_bytes, "malloc_trim(0) would give this back");
  }
  const std::vector<ScannedLine> lines = lines_by_pages(Blame(report.profile), report.scan);
  screen.line();
  screen.line({{"     live   resident     pinned  allocated by", Style::faint}});
  for (const ScannedLine& line : std::span(lines).first(std::min(lines.size(), report.most_rows))) {
    std::vector<Span> spans = {
        {fmt::format("{:>9}{:>11}", format_bytes(line.live.bytes),
                     format_bytes(line.resident_bytes))},
        {fmt::format("{:>11}  ",
                     scan.pages >= Scan::Pages::pinned ? format_bytes(line.pinned_bytes) : "?"),
         Style::strong}};
    std::ranges::copy(place_spans(report.profile, line.place, screen.width() - kFigureColumns),
                      std::back_inserter(spans));
    screen.line(spans);
  }
  if (scan.pages >= Scan::Pages::pinned) {
    screen.line(
        {{"Pinned: the pages that freeing that line's blocks would give back, after a trim.",
          Style::faint}});
  }
  if (scan.arenas.size() > 1) show_arenas(scan, screen);
  screen.line();
  if (const std::string unknown = what_is_unknown(scan); !unknown.empty())
    screen.paragraph({"Note: "}, unknown);
  screen.paragraph({"Advice: "}, printable(advise_on_resident(report.profile, scan, lines).text));
}

nlohmann::ordered_json residency_json(const ScanReport& report) {
  using Json = nlohmann::ordered_json;
  constexpr std::array kAdvice = {"none", "malloc_trim", "fewer_arenas", "pool"};
  const Scan& scan = report.scan;
  const auto from = [&](Scan::Pages least, std::uint64_t bytes) {
    return scan.pages >= least ? Json(bytes) : Json();
  };
  const std::vector<ScannedLine> lines = lines_by_pages(Blame(report.profile), report.scan);
  const ResidentAdvice advice = advise_on_resident(report.profile, scan, lines);
  Json json = scan_json(report);
  if (const std::string unknown = what_is_unknown(scan); !unknown.empty())
    json["notes"].push_back(unknown);
  json["resident_bytes"] = total_of(scan).resident_bytes;
  json["free_bytes"] = from(Scan::Pages::trimmable, all_arenas_of(scan).free_bytes);
  json["trimmable_bytes"] = from(Scan::Pages::trimmable, all_arenas_of(scan).trimmable_bytes);
  json["advice"] = advice.text;
  json["advice_kind"] = kAdvice[index_of(advice.kind)];
  Json arenas = Json::array();
  for (const Arena& arena : scan.arenas) {
    arenas.push_back({{"live_bytes", arena.live_bytes},
                      {"resident_bytes", arena.resident_bytes},
                      {"free_bytes", arena.free_bytes},
                      {"trimmable_bytes", arena.trimmable_bytes}});
  }
  json["arenas"] = std::move(arenas);
  Json sites = Json::array();
  for (const ScannedLine& line : std::span(lines).first(std::min(lines.size(), report.most_rows))) {
    Json row = place_json(report.profile, line.place);
    row["live_bytes"] = line.live.bytes;
    row["live_blocks"] = line.live.blocks;
    row["resident_bytes"] = line.resident_bytes;
    row["pinned_bytes"] = from(Scan::Pages::pinned, line.pinned_bytes);
    sites.push_back(std::move(row));
  }
  json["sites"] = std::move(sites);
  return json;
}

}  // namespace cairn
