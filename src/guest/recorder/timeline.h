#pragma once

#include <cstdint>

#include "ledger/rows.h"

namespace cairn::guest {

// Turns the open interval into points, and keeps their number and size bounded.
class Timeline {
 public:
  // Makes the first point, from what the sites hold.
  bool start();

  // Adds a point for the interval's crest, if it had one, and one for now.
  bool close_interval();

  // How long an interval should be by now, on each axis.
  std::uint64_t spacing_bytes() const { return spacing_bytes_; }
  std::uint64_t spacing_microseconds() const { return spacing_microseconds_; }
  std::uint64_t spacing_instructions() const { return spacing_instructions_; }

 private:
  bool thin();
  bool keep_only(std::size_t limit);

  std::uint64_t spacing_bytes_ = 0;
  std::uint64_t spacing_microseconds_ = 0;
  std::uint64_t spacing_instructions_ = 0;
  std::uint64_t changes_after_thinning_ = 0;
};

}  // namespace cairn::guest
