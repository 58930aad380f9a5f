#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "analysis/resident_advice.h"
#include "base/plain_text.h"
#include "view/text/place_text.h"
#include "view/text/scan/scan_reports.h"
#include "view/text/units.h"

namespace cairn {
namespace {

const Scan* if_good(const Scan* scan) {
  return scan != nullptr && scan->failure.empty() ? scan : nullptr;
}

void show_finding(std::string_view label, std::uint64_t bytes, const std::string& detail,
                  Screen& screen) {
  screen.line({{fmt::format("{:<14}", label)},
               {fmt::format("{:>8}", format_bytes(bytes)), Style::strong},
               {"  " + detail}});
}

void show_lost(const Profile& profile, const Blame& blame, const Scan& scan, Screen& screen) {
  const ScannedSite total = total_of(scan);
  const std::vector<ScannedLine> lines = lines_of(blame, scan, Types::together);
  const auto most = std::ranges::max_element(
      lines, {}, [](const ScannedLine& line) { return line.lost.bytes + line.through.bytes; });
  std::string detail =
      fmt::format("{}in {}", scan.is_lower_bound ? "at least, " : "",
                  format_count(total.lost.blocks + total.indirect.blocks, "block"));
  if (total.lost != Amount()) {
    detail += fmt::format(", most by {}  {}", short_name_of(profile, most->place),
                          source_of(profile, most->place));
  }
  show_finding("Lost", total.lost.bytes + total.indirect.bytes, detail, screen);
}

}  // namespace

std::string when_scanned(const Scan& scan) {
  if (scan.point == Scan::Point::exit) return "at the exit";
  return fmt::format("{}after {}", scan.point == Scan::Point::peak ? "near the peak, " : "",
                     format_duration(scan.microseconds));
}

void show_caveats(const Scan& scan, Screen& screen) {
  for (const std::string& caveat : caveats_of(scan)) screen.paragraph({"Note: "}, caveat);
}

nlohmann::ordered_json scan_json(const ScanReport& report) {
  const Scan& scan = report.scan;
  return {{"complete", report.profile.complete},
          {"warnings", report.profile.warnings},
          {"notes", caveats_of(scan)},
          {"at", name_of(scan.point)},
          {"milliseconds", static_cast<double>(scan.microseconds) / 1000},
          {"lower_bound", scan.is_lower_bound},
          {"live_bytes", total_of(scan).live.bytes},
          {"live_blocks", total_of(scan).live.blocks}};
}

void show_scan_findings(const Profile& profile, const Process& process, Screen& screen) {
  if (process.scans.empty()) return;
  const Blame blame(profile);
  const Scan* const last = if_good(last_scan_of(process));
  if (last != nullptr && !profile.traits().is_garbage_collected)
    show_lost(profile, blame, *last, screen);
  if (const Scan* const largest = if_good(peak_scan_of(process))) {
    const Table<OwnerId, Amount> retained = retained_of(*largest);
    if (const std::vector<OwnerId> roots = children_of(*largest, retained)[OwnerId::none];
        !roots.empty()) {
      show_finding("Top owner", retained[roots[0]].bytes,
                   printable(name_owner(profile, blame, *largest, roots[0]).name) + ", " +
                       when_scanned(*largest),
                   screen);
    }
  }
  constexpr std::uint64_t kWorthMentioning = 1 << 20;
  if (const Arena all = last == nullptr ? Arena() : all_arenas_of(*last);
      all.free_bytes >= kWorthMentioning) {
    show_finding("Free in heap", all.free_bytes,
                 fmt::format("{}; malloc_trim would give back {}", when_scanned(*last),
                             format_bytes(all.trimmable_bytes)),
                 screen);
  }
}

nlohmann::ordered_json scan_findings_json(const Profile& profile, const Process& process) {
  using Json = nlohmann::ordered_json;
  const Scan* const scan = last_scan_of(process);
  if (scan == nullptr) return {};
  if (!scan->failure.empty()) return {{"at", name_of(scan->point)}, {"failure", scan->failure}};
  const ScannedSite total = total_of(*scan);
  const auto if_native = [&](std::uint64_t bytes) {
    return profile.traits().is_garbage_collected ? Json() : Json(bytes);
  };
  return {{"at", name_of(scan->point)},
          {"failure", nullptr},
          {"lower_bound", scan->is_lower_bound},
          {"lost_bytes", if_native(total.lost.bytes)},
          {"indirect_bytes", if_native(total.indirect.bytes)},
          {"reachable_bytes", reachable_bytes_of(total)},
          {"trimmable_bytes", scan->pages == Scan::Pages::trimmable
                                  ? Json(all_arenas_of(*scan).trimmable_bytes)
                                  : Json()}};
}

}  // namespace cairn
