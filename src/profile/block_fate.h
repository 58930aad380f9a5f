#pragma once

#include <cstdint>

namespace cairn {

// What became of a sampled block. Profiles store these numbers.
enum class BlockFate : std::uint8_t {
  unknown,  // It was never freed, or the recorder stopped following it.
  freed,
  // By realloc, or by a free straight after an allocation from the same stack.
  replaced_by_larger,
  replaced_by_other,
};

}  // namespace cairn
