#include "analysis/owner_tree.h"

#include <algorithm>
#include <array>
#include <map>

#include "analysis/function_matcher.h"
#include "base/error.h"
#include "base/plain_text.h"

namespace cairn {
namespace {

using Siblings = std::array<std::vector<const OwnerTree*>, 2>;

std::vector<OwnerChange> diff_what_is_owned(const Siblings& parents) {
  std::map<std::string, Siblings> by_name;
  for (std::size_t side = 0; side < parents.size(); ++side) {
    for (const OwnerTree* parent : parents[side]) {
      for (const OwnerTree& child : parent->owns) {
        const std::string& member = child.name.member;
        by_name[member.empty() ? child.name.name : member + ": " + child.name.name][side].push_back(
            &child);
      }
    }
  }
  std::vector<OwnerChange> changes;
  for (const auto& [name, alike] : by_name) {
    OwnerChange change{.name = name, .owns = diff_what_is_owned(alike)};
    for (const OwnerTree* owner : alike[0]) change.old_bytes += owner->retained.bytes;
    for (const OwnerTree* owner : alike[1]) change.new_bytes += owner->retained.bytes;
    if (change.distance() != 0 || !change.owns.empty()) changes.push_back(std::move(change));
  }
  std::ranges::stable_sort(changes, std::greater(), &OwnerChange::distance);
  return changes;
}

}  // namespace

OwnerTree owner_tree_of(const Profile& profile, const Blame& blame, const Scan& scan) {
  const Table<OwnerId, Amount> retained = retained_of(scan);
  const Table<OwnerId, std::vector<OwnerId>> children = children_of(scan, retained);
  const auto grow = [&](const auto& self, OwnerId id) -> OwnerTree {
    const Owner& owner = scan.owners[id];
    OwnerTree tree{.kind = owner.kind, .is_shared = owner.is_shared, .retained = retained[id]};
    if (id != OwnerId::none) tree.name = name_owner(profile, blame, scan, id);
    for (const Holding& held : owner.held) tree.own += held.live;
    for (const OwnerId child : children[id]) tree.owns.push_back(self(self, child));
    return tree;
  };
  return grow(grow, OwnerId::none);
}

Scan blocks_from(const Profile& profile, Scan scan, const std::string& function) {
  FunctionMatcher matcher(profile.strings);
  matcher.add("", FunctionMatcher::Kind::name_or_pattern, {function});
  Table<StackId, std::uint8_t> is_under(profile.stacks.size());
  for (const StackId id : profile.stacks.ids()) {
    if (id == StackId::empty) continue;
    const auto matches = [&](const Location& location) {
      return matcher.matches(location.function);
    };
    const Stack& stack = profile.stacks[id];
    is_under[id] = is_under[stack.caller] != 0 ||
                           std::ranges::any_of(profile.frames[stack.frame].locations, matches)
                       ? 1
                       : 0;
  }
  for (ScannedSite& site : scan.sites) {
    if (is_under[site.stack] == 0) site = {.stack = site.stack, .type = site.type};
  }
  if (total_of(scan).live == Amount()) {
    if (std::ranges::count(is_under, 1) == 0) {
      throw Error("no stack has a function named {0}; for a part of a name, give '*{0}*'",
                  printable(function));
    }
    throw Error("the scan of the {} has no live block from {}", name_of(scan.point),
                printable(function));
  }
  // The owners on the way keep their names, and hold nothing themselves.
  for (Owner& owner : scan.owners) {
    for (Holding& held : owner.held) {
      if (scan.sites[held.site].live == Amount()) held.live = {};
    }
  }
  return scan;
}

std::vector<OwnerChange> diff_owners(const OwnerTree& before, const OwnerTree& after) {
  return diff_what_is_owned({{{&before}, {&after}}});
}

}  // namespace cairn
