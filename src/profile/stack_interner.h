#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <span>

#include "profile/profile.h"

namespace cairn {

// Adds stacks to a table so that equal stacks have equal ids. The table must outlive it.
class StackInterner {
 public:
  explicit StackInterner(Table<StackId, Stack>& stacks);

  StackId intern(StackId caller, FrameId frame);
  StackId intern(std::span<const FrameId> innermost_first);

 private:
  struct Mix {
    std::size_t operator()(std::uint64_t key) const {
      key *= 0x9e3779b97f4a7c15;
      return key ^ (key >> 32);
    }
  };

  Table<StackId, Stack>& stacks_;
  tsl::robin_map<std::uint64_t, StackId, Mix> ids_;
};

}  // namespace cairn
