#include "view/page/scan_data.h"

#include <array>
#include <nlohmann/json.hpp>
#include <queue>

#include "analysis/resident_advice.h"
#include "base/plain_text.h"
#include "view/text/place_text.h"
#include "view/text/scan/scan_reports.h"

namespace cairn {
namespace {

class ScanWriter {
 public:
  ScanWriter(const Profile& profile, const Blame& blame, const Scan& scan, CodeTable& code)
      : profile_(profile), blame_(blame), scan_(scan), code_(code) {}

  nlohmann::json write(std::size_t most_rows) {
    constexpr std::size_t kOwnersForEachRow = 20;
    constexpr std::array kPages = {"unknown", "resident", "pinned", "trimmable"};
    nlohmann::json arenas = nlohmann::json::array();
    for (const Arena& arena : scan_.arenas) {
      arenas.push_back({{"live", arena.live_bytes},
                        {"resident", arena.resident_bytes},
                        {"free", arena.free_bytes},
                        {"trimmable", arena.trimmable_bytes}});
    }
    const bool knows_pages = scan_.failure.empty() && scan_.pages != Scan::Pages::unknown;
    const std::vector<ScannedLine> by_pages =
        knows_pages ? lines_by_pages(blame_, scan_) : std::vector<ScannedLine>();
    return {{"point", name_of(scan_.point)},
            {"when", when_scanned(scan_)},
            {"advice",
             knows_pages ? printable(advise_on_resident(profile_, scan_, by_pages).text) : ""},
            {"failure", printable(scan_.failure)},
            {"caveats", caveats_of(scan_)},
            {"isLowerBound", scan_.is_lower_bound},
            {"pages", kPages[index_of(scan_.pages)]},
            {"total", amounts(total_of(scan_))},
            {"lostLines", first_lines(losing_lines(blame_, scan_), most_rows)},
            {"residentLines", first_lines(by_pages, most_rows)},
            {"owners", owners(kOwnersForEachRow * most_rows)},
            {"arenas", std::move(arenas)}};
  }

 private:
  static nlohmann::json amounts(const ScannedSite& site) {
    const auto amount = [](const Amount& some) {
      return nlohmann::json{{"bytes", some.bytes}, {"blocks", some.blocks}};
    };
    return {{"live", amount(site.live)},         {"lost", amount(site.lost)},
            {"indirect", amount(site.indirect)}, {"through", amount(site.through)},
            {"resident", site.resident_bytes},   {"pinned", site.pinned_bytes}};
  }

  nlohmann::json first_lines(const std::vector<ScannedLine>& lines, std::size_t most_rows) {
    nlohmann::json rows = nlohmann::json::array();
    for (const ScannedLine& line : lines) {
      if (rows.size() == most_rows) break;
      nlohmann::json& row = rows.emplace_back(amounts(line));
      row["place"] = code_.number_of(profile_, line.place);
      row["caller"] = code_.number_of(profile_, line.caller.value_or(CodePlace()));
      row["type"] = code_.number_of(code_.intern_type(profile_.strings[line.type]));
      nlohmann::json& trace = row["trace"] = nlohmann::json::array();
      for (const CodePlace& place : trace_of(profile_, line.stack)) {
        trace.push_back(code_.number_of(code_.intern(profile_, place)));
      }
    }
    return {{"rows", std::move(rows)}, {"count", lines.size()}};
  }

  // The largest owners, each after its parent. The first stands for the whole.
  nlohmann::json owners(std::size_t most) {
    const Table<OwnerId, Amount> retained = retained_of(scan_);
    const Table<OwnerId, std::vector<OwnerId>> children = children_of(scan_, retained);
    nlohmann::json list = nlohmann::json::array();
    // The bytes, the owner, and its parent's row.
    std::priority_queue<std::tuple<std::uint64_t, OwnerId, std::size_t>> next;
    next.emplace(0, OwnerId::none, 0);
    while (!next.empty() && list.size() < most) {
      const auto [bytes, id, parent] = next.top();
      next.pop();
      std::uint64_t through_children = 0;
      for (const OwnerId child : children[id]) {
        next.emplace(retained[child].bytes, child, list.size());
        through_children += retained[child].bytes;
      }
      const OwnerName name =
          id == OwnerId::none ? OwnerName() : name_owner(profile_, blame_, scan_, id);
      list.push_back(
          {{"parent", parent},
           {"name", printable(name.name)},
           {"member", printable(name.member)},
           {"source",
            name.place.location.file == StringId::empty ? "" : source_of(profile_, name.place)},
           {"caller", name.caller ? short_name_of(profile_, *name.caller) : ""},
           {"isShared", scan_.owners[id].is_shared},
           {"bytes", retained[id].bytes},
           {"blocks", retained[id].blocks},
           {"childCount", children[id].size()},
           {"childBytes", through_children}});
    }
    return list;
  }

  const Profile& profile_;
  const Blame& blame_;
  const Scan& scan_;
  CodeTable& code_;
};

}  // namespace

nlohmann::json scans_data(const Profile& profile, const Blame& blame, const Process& process,
                          std::size_t most_rows, CodeTable& code) {
  nlohmann::json all = nlohmann::json::array();
  for (const Scan& scan : process.scans) {
    all.push_back(ScanWriter(profile, blame, scan, code).write(most_rows));
  }
  const auto number_of = [&](const Scan* scan) {
    return scan == nullptr ? nlohmann::json() : nlohmann::json(scan - process.scans.data());
  };
  return {{"all", std::move(all)},
          {"peak", number_of(peak_scan_of(process))},
          {"last", number_of(last_scan_of(process))}};
}

}  // namespace cairn
