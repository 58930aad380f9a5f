#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "profile/profile.h"
#include "record/scan/heap_graph.h"

namespace cairn {

// A scan's findings before frames have names, and so by site rather than by line and type.
struct RawScan {
  // Where one block points to another: at an offset, or in a Java field of this name.
  using Link = std::variant<std::monostate, std::uint64_t, std::string>;

  // The blocks of one site that the blocks of another group, or a root, own.
  struct Group {
    std::uint32_t parent = 0;  // An earlier group. The first groups are the roots.
    SiteId site{};
    bool is_shared = false;
    Amount live;
    std::vector<Link> links;  // From the parent to the first few of them, and to large ones.
  };

  Scan scan;  // Its sites have no stacks or pinned bytes yet, and it has no owners.
  Table<SiteId, std::uint32_t> site_numbers;  // As the ledger has them.
  std::vector<Module> modules{1};
  std::vector<Root> roots;
  std::vector<Group> groups;
  // The resident pages that blocks use, by the sites of those blocks.
  std::map<std::vector<SiteId>, std::uint64_t> page_bytes;
};

inline RawScan failed_scan(Scan::Point point, std::string failure) {
  return {.scan = {.point = point, .failure = std::move(failure)}};
}

}  // namespace cairn
