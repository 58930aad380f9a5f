#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

#include "base/plain_text.h"
#include "view/text/place_text.h"
#include "view/text/scan/scan_reports.h"
#include "view/text/units.h"

namespace cairn {
namespace {

void show_amount(std::string_view label, Amount amount, std::string_view remark, Screen& screen) {
  screen.line({{fmt::format("{:<18}", label)},
               {fmt::format("{:>9}", format_bytes(amount.bytes)), Style::strong},
               {"  in " + format_count(amount.blocks, "block")},
               {std::string(remark), Style::faint}});
}

void show_losing_line(const Profile& profile, const ScannedLine& line, Screen& screen) {
  constexpr std::size_t kFigureColumns = 33;
  const auto bytes = [](Amount amount) {
    return amount == Amount() ? "" : format_bytes(amount.bytes);
  };
  std::vector<Span> spans = {
      {fmt::format("{:>9}", bytes(line.lost)), Style::strong},
      {fmt::format("{:>11}{:>11}  ", line.lost == Amount() ? "" : format_count(line.lost.blocks),
                   bytes(line.through))}};
  std::ranges::copy(place_spans(profile, line.place, screen.width() - kFigureColumns),
                    std::back_inserter(spans));
  screen.line(spans);
  std::string notes;
  const auto note = [&](const std::string& text) { notes += (notes.empty() ? "" : "; ") + text; };
  if (line.type != StringId::empty) note(printable(profile.strings[line.type]));
  if (line.caller)
    note(fmt::format("called by {} {}", short_name_of(profile, *line.caller),
                     source_of(profile, *line.caller)));
  if (line.indirect != Amount()) note(format_bytes(line.indirect.bytes) + " lost indirectly");
  if (!notes.empty()) screen.line({{std::string(kFigureColumns, ' ') + notes, Style::faint}});
}

}  // namespace

std::vector<ScannedLine> losing_lines(const Blame& blame, const Scan& scan) {
  std::vector<ScannedLine> lines = lines_of(blame, scan, Types::apart);
  std::erase_if(lines, [](const ScannedLine& line) {
    return line.lost == Amount() && line.indirect == Amount();
  });
  std::ranges::stable_sort(lines, std::greater(), [](const ScannedLine& line) {
    return std::pair(line.lost.bytes + line.through.bytes, line.indirect.bytes);
  });
  return lines;
}

void show_leaks(const ScanReport& report, Screen& screen) {
  const ScannedSite total = total_of(report.scan);
  const char* const bound = report.scan.is_lower_bound ? ", at least" : "";
  screen.line({{"The heap " + when_scanned(report.scan), Style::strong}});
  show_amount("Lost", total.lost, bound, screen);
  show_amount("Lost through those", total.indirect, bound, screen);
  show_amount(
      "Still reachable",
      {reachable_bytes_of(total), total.live.blocks - total.lost.blocks - total.indirect.blocks},
      "; cairn owners says by what", screen);
  const std::vector<ScannedLine> lines = losing_lines(Blame(report.profile), report.scan);
  if (!lines.empty()) {
    screen.line();
    screen.line({{"     lost     blocks    through  allocated by", Style::faint}});
  }
  const std::size_t shown = std::min(lines.size(), report.most_rows);
  for (const ScannedLine& line : std::span(lines).first(shown))
    show_losing_line(report.profile, line, screen);
  if (shown < lines.size()) {
    screen.line(
        {{fmt::format("and {} more, which --top=0 shows", lines.size() - shown), Style::faint}});
  }
  show_caveats(report.scan, screen);
}

nlohmann::ordered_json leaks_json(const ScanReport& report) {
  using Json = nlohmann::ordered_json;
  const Profile& profile = report.profile;
  const auto add_amounts = [](const ScannedSite& site, Json& json) {
    json["lost_bytes"] = site.lost.bytes;
    json["lost_blocks"] = site.lost.blocks;
    json["indirect_bytes"] = site.indirect.bytes;
    json["indirect_blocks"] = site.indirect.blocks;
    json["reachable_bytes"] = reachable_bytes_of(site);
  };
  Json json = scan_json(report);
  add_amounts(total_of(report.scan), json);
  Json sites = Json::array();
  for (const ScannedLine& line : losing_lines(Blame(report.profile), report.scan)) {
    if (sites.size() == report.most_rows) break;
    Json row = place_json(profile, line.place);
    row["type"] = line.type == StringId::empty ? Json() : Json(profile.strings[line.type]);
    row["caller"] = line.caller ? Json(name_of(profile, *line.caller)) : Json();
    add_amounts(line, row);
    row["through_bytes"] = line.through.bytes;
    row["through_blocks"] = line.through.blocks;
    Json& trace = row["trace"] = Json::array();
    for (const CodePlace& place : trace_of(profile, line.stack))
      trace.push_back(place_json(profile, place));
    sites.push_back(std::move(row));
  }
  json["sites"] = std::move(sites);
  return json;
}

}  // namespace cairn
