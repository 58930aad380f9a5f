#pragma once

#include <string>
#include <vector>

#include "analysis/scans.h"

namespace cairn {

// An owner with its name, and all that it owns.
struct OwnerTree {
  OwnerName name;
  Owner::Kind kind = Owner::Kind::blocks;
  bool is_shared = false;
  Amount own;
  Amount retained;
  std::vector<OwnerTree> owns;  // Largest first.
};

// The top has no name, and owns the roots.
OwnerTree owner_tree_of(const Profile& profile, const Blame& blame, const Scan& scan);

// The scan as if it had only the blocks that have such a function in their stacks. Throws if none
// has.
Scan blocks_from(const Profile& profile, Scan scan, const std::string& function);

struct OwnerChange {
  std::string name;
  std::uint64_t old_bytes = 0;
  std::uint64_t new_bytes = 0;
  std::vector<OwnerChange> owns;  // The largest change first, up or down.

  std::uint64_t distance() const {
    return std::max(old_bytes, new_bytes) - std::min(old_bytes, new_bytes);
  }
};

// Pairs owners by their names, which have no lines. It leaves out those in which nothing changed.
std::vector<OwnerChange> diff_owners(const OwnerTree& before, const OwnerTree& after);

}  // namespace cairn
