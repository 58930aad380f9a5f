#pragma once

#include <cstddef>
#include <vector>

#include "analysis/blame.h"
#include "profile/breakdown.h"

namespace cairn {

// The part of a holder's bytes that one function accounts for.
struct Share {
  CodePlace place;
  std::uint64_t bytes = 0;
};

// What the blocks of one type hold. The type is empty for all whose type is not known.
struct TypeShare {
  StringId type = StringId::empty;
  Amount live;
};

// What is blamed on one place.
struct Holder {
  CodePlace place;
  Amount live;
  StackId largest_stack = StackId::empty;
  bool kept_by_runtime = true;  // All of it.
  std::vector<Share> via;       // Largest first, as are the callers and types.
  std::vector<Share> callers;
  std::vector<TypeShare> types;
};

struct Holders {
  std::vector<Holder> largest;  // Largest first.
  std::size_t other_places = 0;
  Amount others;
  Amount without_stack;          // Such as what Massif left below its threshold.
  std::vector<TypeShare> types;  // Of the whole heap, largest first.
};

Holders find_holders(const Blame& blame, const Process& process, const Breakdown& breakdown,
                     std::size_t limit);

}  // namespace cairn
