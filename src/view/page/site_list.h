#pragma once

#include <cstddef>
#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "view/page/code_table.h"

namespace cairn {

// A trace: its innermost place, and the trace of its caller, whose id is smaller.
struct Call {
  StackId caller = StackId::empty;
  PlaceId place = PlaceId::none;
};

// What tells one site of a page from another. Places and types are a CodeTable's.
struct PageSite {
  StackId trace = StackId::empty;
  StringId type = StringId::empty;
  Attribution attribution;
  bool kept_by_runtime = false;

  auto key() const {
    return std::tuple(trace, type, attribution.blamed, attribution.via, attribution.caller,
                      kept_by_runtime);
  }
};

struct WeighedSite {
  PageSite site;
  double share = 0;           // Its largest share of anything that the page can show.
  std::uint32_t changes = 0;  // The snapshots that list it.
};

struct WeighedSites {
  Table<StackId, Call> traces{1};
  std::vector<WeighedSite> sites;
  std::size_t snapshots = 0;

  // Adds the sites of a process, in order, without their weights.
  void add(const Profile& profile, const Blame& blame, const Process& process, CodeTable& code);
};

// Sites that read alike are one row. If they do not fit, so are the smallest: their traces end
// early, in a pruned place and then the blamed one, so that every sum still holds.
struct SiteList {
  Table<StackId, Call> traces;
  std::vector<PageSite> rows;
  std::vector<std::uint32_t> row_of_site;
  std::size_t cost = 0;
  std::string pruning;  // A sentence, if anything was pruned.
};

// The cost, which is about the count of numbers, of as much as a page opens in a second or two.
inline constexpr std::size_t kPageBudget = 4'000'000;

SiteList list_sites(const WeighedSites& weighed, const CodeTable& code, std::size_t budget);

// SitesData in web/src/data.ts.
nlohmann::json sites_json(const SiteList& list, CodeTable& code);

}  // namespace cairn
