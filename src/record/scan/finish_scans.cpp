#include "record/scan/finish_scans.h"

#include <fmt/format.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "analysis/blame.h"
#include "analysis/scans.h"
#include "record/scan/data_names.h"
#include "record/scan/loaded_data.h"

namespace cairn {
namespace {

// Joins the groups whose blocks a reader would call the same: those of one type from one line.
class OwnerMaker {
 public:
  OwnerMaker(Profile& profile, const Blame& blame, DataNames& names, const RawScan& raw, Scan& scan)
      : profile_(profile), blame_(blame), names_(names), raw_(raw), scan_(scan) {}

  void run() {
    std::vector<Amount> owned(raw_.roots.size());
    std::vector<std::size_t> root_of(raw_.groups.size());
    for (std::size_t index = 0; index < raw_.groups.size(); ++index) {
      root_of[index] = index < raw_.roots.size() ? index : root_of[raw_.groups[index].parent];
      owned[root_of[index]] += raw_.groups[index].live;
    }
    for (std::size_t index = 0; index < raw_.roots.size(); ++index) {
      owner_of_.push_back(owned[index] == Amount() ? OwnerId::none : add_root(raw_.roots[index]));
    }
    for (std::size_t index = raw_.roots.size(); index < raw_.groups.size(); ++index) {
      const RawScan::Group& group = raw_.groups[index];
      owner_of_.push_back(owner_for(group));
      held_[owner_of_.back()][group.site] += group.live;
    }
    store_holdings();
    fold_small_owners();
  }

 private:
  // Without a type, blocks from a helper such as xmalloc are told apart by its caller.
  using Likeness = std::tuple<StringId, PlaceId, PlaceId>;

  Likeness likeness_of(SiteId id) const {
    const ScannedSite& site = scan_.sites[id];
    const Attribution& attribution = blame_[site.stack];
    return {site.type, attribution.blamed,
            site.type == StringId::empty ? attribution.caller : PlaceId::none};
  }

  OwnerId add(Owner owner, std::optional<Likeness> likeness) {
    likenesses_.add(likeness);
    held_.add({});
    return scan_.owners.add(std::move(owner));
  }

  OwnerId add_root(const Root& root) {
    const bool is_symbol =
        root.kind == Owner::Kind::variable && !profile_.traits().is_garbage_collected;
    Owner owner{
        .kind = root.kind,
        .name = profile_.strings.intern(is_symbol ? name_of_variable(root.name) : root.name)};
    if (is_symbol) {
      const DataNames::Declaration declared =
          names_.declaration_of(raw_.modules[root.module], root.address);
      owner.file = profile_.strings.intern(declared.file);
      owner.line = declared.line;
    }
    return add(std::move(owner), std::nullopt);
  }

  // Several members can point to blocks of one site.
  std::string members_for(const RawScan::Group& group) {
    std::set<std::string> members;
    for (const RawScan::Link& link : group.links) members.insert(member_for(group, link));
    members.erase("");
    return fmt::format("{}", fmt::join(members, ", "));
  }

  std::string member_for(const RawScan::Group& group, const RawScan::Link& link) {
    if (const auto* field = std::get_if<std::string>(&link)) return *field;
    const auto* const offset = std::get_if<std::uint64_t>(&link);
    if (offset == nullptr) return "";
    if (group.parent < raw_.roots.size()) {
      const Root& root = raw_.roots[group.parent];
      return names_.member_of_variable(raw_.modules[root.module], root.address, *offset);
    }
    const ScannedSite& parent = scan_.sites[raw_.groups[group.parent].site];
    if (parent.type == StringId::empty) return "";
    const Module& module = profile_.modules[blame_.places()[blame_[parent.stack].blamed].module];
    return names_.member_of_type(module, profile_.strings[parent.type], *offset);
  }

  OwnerId owner_for(const RawScan::Group& group) {
    const OwnerId parent = owner_of_[group.parent];
    const Likeness likeness = likeness_of(group.site);
    for (OwnerId above = parent; above != OwnerId::none; above = scan_.owners[above].parent) {
      if (likenesses_[above] == likeness) return above;
    }
    const StringId member = profile_.strings.intern(members_for(group));
    const auto [entry, is_new] = children_.try_emplace({parent, likeness, member, group.is_shared});
    if (is_new) {
      entry->second =
          add({.parent = parent, .name = member, .is_shared = group.is_shared}, likeness);
    }
    return entry->second;
  }

  void store_holdings() {
    for (const OwnerId id : scan_.owners.ids()) {
      scan_.owners[id].held.clear();
      for (const auto& [site, live] : held_[id]) scan_.owners[id].held.push_back({site, live});
    }
  }

  // Past so many, the smallest of each parent become one, so that a profile stays small.
  void fold_small_owners() {
    constexpr std::size_t kMostOwners = 3000;
    if (scan_.owners.size() <= kMostOwners) return;
    const Table<OwnerId, Amount> retained = retained_of(scan_);
    std::vector<std::uint64_t> sizes;
    for (const Amount& amount : retained) sizes.push_back(amount.bytes);
    std::ranges::nth_element(sizes, sizes.begin() + kMostOwners, std::greater());
    const auto is_small = [&](OwnerId id) { return retained[id].bytes <= sizes[kMostOwners]; };

    Table<OwnerId, Owner> all = std::exchange(scan_.owners, Table<OwnerId, Owner>(1));
    held_ = decltype(held_)(1);
    Table<OwnerId, OwnerId> new_ids(all.size());
    std::map<OwnerId, OwnerId> rest_of;
    for (const OwnerId id : all.ids()) {
      if (id == OwnerId::none) continue;
      Owner owner = all[id];
      const bool is_root = owner.parent == OwnerId::none;
      const bool is_under_folded =
          !is_root && all[owner.parent].parent != OwnerId::none && is_small(owner.parent);
      owner.parent = new_ids[owner.parent];
      if (is_under_folded) {
        new_ids[id] = owner.parent;
      } else if (is_root || !is_small(id)) {
        new_ids[id] = add(owner, std::nullopt);
      } else {
        const auto [entry, is_new] = rest_of.try_emplace(owner.parent);
        if (is_new) entry->second = add({.parent = owner.parent}, std::nullopt);
        new_ids[id] = entry->second;
      }
      for (const auto& [site, live] : owner.held) held_[new_ids[id]][site] += live;
    }
    store_holdings();
  }

  Profile& profile_;
  const Blame& blame_;
  DataNames& names_;
  const RawScan& raw_;
  Scan& scan_;
  std::vector<OwnerId> owner_of_;  // By group.
  Table<OwnerId, std::optional<Likeness>> likenesses_{1};
  Table<OwnerId, std::map<SiteId, Amount>> held_{1};
  std::map<std::tuple<OwnerId, Likeness, StringId, bool>, OwnerId> children_;
};

// An allocator's data was not searched, so what it allocates for itself would pass for lost.
void give_allocator_its_blocks(Profile& profile, const Blame& blame, Scan& scan) {
  for (const SiteId id : scan.sites.ids()) {
    ScannedSite& site = scan.sites[id];
    const Module& module = profile.modules[blame.places()[blame[site.stack].blamed].module];
    if (site.lost == Amount() || site.through != Amount() || !is_allocator_library(module.path))
      continue;
    const Owner root{.kind = Owner::Kind::module_data,
                     .name = profile.strings.intern(module.name())};
    auto parent = static_cast<OwnerId>(std::ranges::find(scan.owners, root) - scan.owners.begin());
    if (index_of(parent) == scan.owners.size()) parent = scan.owners.add(root);
    scan.owners.add({.parent = parent, .held = {{id, std::exchange(site.lost, {})}}});
  }
}

void count_pinned_pages(const Blame& blame, const RawScan& raw, Scan& scan) {
  const auto line_of = [&](SiteId site) { return blame[scan.sites[site].stack].blamed; };
  for (const auto& [users, bytes] : raw.page_bytes) {
    const PlaceId line = line_of(users.front());
    if (std::ranges::all_of(users, [&](SiteId site) { return line_of(site) == line; })) {
      scan.sites[users.front()].pinned_bytes += bytes;
    }
  }
}

}  // namespace

void type_scanned_sites(Profile& profile) {
  for (Process& process : profile.processes) {
    if (process.scans.empty()) continue;
    tsl::robin_map<StackId, StringId> types;
    for (const Site& site : process.sites) {
      // One line of Python makes objects, which have their types already, and plain blocks.
      const bool is_untyped = site.type == StringId::empty && site.allocated.blocks != 0;
      if (!types.try_emplace(site.stack, site.type).second && is_untyped)
        types[site.stack] = site.type;
    }
    if (process.shared) {
      for (const Site& site : profile.shared_holdings[process.shared->index].sites) {
        types.try_emplace(site.stack, site.type);
      }
    }
    for (Scan& scan : process.scans) {
      for (ScannedSite& site : scan.sites) {
        if (site.type == StringId::empty) site.type = types[site.stack];
      }
    }
  }
}

void finish_scans(Profile& profile, std::span<const RawScan* const> raws, Symbolizer& symbolizer) {
  if (raws.empty()) return;
  const Blame blame(profile);
  DataNames names(symbolizer);
  for (Process& process : profile.processes) {
    for (Scan& scan : process.scans) {
      const RawScan& raw = *raws.front();
      raws = raws.subspan(1);
      OwnerMaker(profile, blame, names, raw, scan).run();
      give_allocator_its_blocks(profile, blame, scan);
      count_pinned_pages(blame, raw, scan);
    }
  }
}

}  // namespace cairn
