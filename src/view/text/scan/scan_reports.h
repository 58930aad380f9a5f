#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "analysis/owner_tree.h"
#include "view/text/screen.h"

// The reports of a scan that did not fail.
namespace cairn {

struct ScanReport {
  const Profile& profile;
  const Scan& scan;
  std::size_t most_rows;
};

// Those that lose the most come first, and those whose blocks are only lost through others last.
std::vector<ScannedLine> losing_lines(const Blame& blame, const Scan& scan);
void show_leaks(const ScanReport& report, Screen& screen);
nlohmann::ordered_json leaks_json(const ScanReport& report);

void show_owners(const ScanReport& report, Screen& screen);
nlohmann::ordered_json owners_json(const ScanReport& report);

std::vector<ScannedLine> lines_by_pages(const Blame& blame, const Scan& scan);
void show_residency(const ScanReport& report, Screen& screen);
nlohmann::ordered_json residency_json(const ScanReport& report);

// What the three have in common.
std::string when_scanned(const Scan& scan);  // "at the exit", "near the peak, at 1.20 s"
void show_caveats(const Scan& scan, Screen& screen);
nlohmann::ordered_json scan_json(const ScanReport& report);

// Lines for a summary, and its JSON, which is null without a scan.
void show_scan_findings(const Profile& profile, const Process& process, Screen& screen);
nlohmann::ordered_json scan_findings_json(const Profile& profile, const Process& process);

void show_owner_changes(const std::vector<OwnerChange>& changes, std::size_t most_rows,
                        Screen& screen);
nlohmann::ordered_json owner_changes_json(const std::vector<OwnerChange>& changes);

}  // namespace cairn
