#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/blame.h"
#include "profile/profile.h"

// What reports show of a scan: its sites by blamed line, and its owners with names.
namespace cairn {

// "peak", "exit" or "snapshot".
std::string_view name_of(Scan::Point point);

// The one that saw the heap last, which may have failed. Null if there is none.
const Scan* last_scan_of(const Process& process);
// The good scan that saw the most live bytes, or else any that failed. Null if there is none.
const Scan* peak_scan_of(const Process& process);

ScannedSite& operator+=(ScannedSite& sum, const ScannedSite& site);
ScannedSite total_of(const Scan& scan);

inline std::uint64_t reachable_bytes_of(const ScannedSite& site) {
  return site.live.bytes - site.lost.bytes - site.indirect.bytes;
}

// The sum of the sites that are blamed on one place. Its stack is that of the largest.
struct ScannedLine : ScannedSite {
  CodePlace place;
  std::optional<CodePlace> caller;  // Only with types apart, which also keeps callers apart.
};

enum class Types : bool { together, apart };
// In no order. With types together, a line has that of its largest site.
std::vector<ScannedLine> lines_of(const Blame& blame, const Scan& scan, Types types);

// What each owner holds itself and through its children. That of OwnerId::none is the total.
Table<OwnerId, Amount> retained_of(const Scan& scan);
// Each owner's children that retain anything, largest first. Those of OwnerId::none are the roots.
Table<OwnerId, std::vector<OwnerId>> children_of(const Scan& scan,
                                                 const Table<OwnerId, Amount>& retained);

struct OwnerName {
  // A variable's bare name, "stack of worker", or "Response from handle".
  std::string name;
  std::string member;  // Of the parent, that points to these blocks; or empty.
  StringId type = StringId::empty;
  // Where a variable is declared, or the line that most of the blocks are blamed on.
  CodePlace place;
  std::optional<CodePlace> caller;  // Of that line, for blocks that have no type.
};

OwnerName name_owner(const Profile& profile, const Blame& blame, const Scan& scan, OwnerId id);

// What limits a good scan's figures, a sentence each.
std::vector<std::string> caveats_of(const Scan& scan);

}  // namespace cairn
