#pragma once

#include "launch/memory/survey.h"

namespace cairn {

// The split at a glance, worked out from a survey made before or after it.
struct Estimate {
  MemorySample split;
  // How much of the change the live heap does not account for, and so had to be shared out.
  std::int64_t guessed_bytes = 0;
};

Estimate estimate_split(const Survey& survey, const Glance& glance);
LooseBytes loose_bytes_of(const Survey& survey);

// How far apart two glances are, in bytes.
std::int64_t distance_between(const Glance& one, const Glance& other);

}  // namespace cairn
