#pragma once

#include <string>
#include <vector>

#include "guest/jvm/hotspot.h"

namespace cairn::jvm {

struct Doubt {
  std::string clause;
  bool is_loss;  // The counts are known to be wrong.
};

// Why this JVM, with these flags, may not report every allocation or every death.
std::vector<Doubt> doubts_about(const HotSpot& hotspot, bool is_sampled);

// Whether it then tells no agent, and runs no exit handler.
bool vanishes_when_out_of_memory(const HotSpot& hotspot);

}  // namespace cairn::jvm
