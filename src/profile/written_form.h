#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profile/ids.h"

namespace cairn {

// What a Massif file said in so many words. It is kept beside the sites, which cannot tell the
// order of siblings, the wording of labels or a sum that does not add up.

struct WrittenNode {
  std::uint64_t bytes = 0;
  StringId label = StringId::empty;
  std::uint32_t children = 0;

  bool operator==(const WrittenNode&) const = default;
};

// Each node is followed by its children's subtrees.
using WrittenTree = std::vector<WrittenNode>;

struct WrittenHeader {
  std::string description;  // What follows each "desc:", with its leading space and its newline.
  std::string command;
  std::vector<std::uint64_t> numbers;  // Of the snapshots. They have gaps if some are missing.
  std::optional<std::uint64_t> peak_number;  // The position that ms_print marks as the peak.
  bool is_report = false;  // From ms_print's text, whose trees have its lines for hidden nodes.

  bool operator==(const WrittenHeader&) const = default;
};

}  // namespace cairn
