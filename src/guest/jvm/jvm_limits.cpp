#include "guest/jvm/jvm_limits.h"

#include <fmt/format.h>

namespace cairn::jvm {

std::vector<Doubt> doubts_about(const HotSpot& hotspot, bool is_sampled) {
  if (!hotspot.is_known()) {
    return {{fmt::format("cairn knows HotSpot {} to {}, and cannot tell whether this JVM (version "
                         "{}) reports every allocation",
                         kOldestKnownJdk, kNewestKnownJdk, hotspot.version()),
             false}};
  }
  std::vector<Doubt> doubts;
  const int version = hotspot.version();
  const bool has_buffers = hotspot.has_flag("UseTLAB");
  // Without buffers, compiled code allocates straight from these collectors' young generation.
  const bool has_shared_eden =
      hotspot.has_flag("UseParallelGC") || hotspot.has_flag("UseSerialGC") ||
      hotspot.has_flag("UseConcMarkSweepGC") || hotspot.has_flag("UseEpsilonGC");
  if (version < 17 && has_buffers && is_sampled) {
    doubts.push_back({fmt::format("JDK {} does not sample evenly, so an estimate can be off by a "
                                  "fifth; -XX:+UseG1GC -XX:-UseTLAB avoids that",
                                  version),
                      false});
  } else if (version < 17 && (has_buffers || has_shared_eden)) {
    doubts.push_back({fmt::format("the counts are too low, as JDK {} does not report every "
                                  "allocation with these flags; use -XX:+UseG1GC -XX:-UseTLAB",
                                  version),
                      true});
  } else if (version < 21 && !has_buffers && has_shared_eden) {
    doubts.push_back({fmt::format("the counts are too low, as JDK {} reports few allocations with "
                                  "this collector and -XX:-UseTLAB; remove that flag",
                                  version),
                      true});
  }
  if (hotspot.has_flag("UseEpsilonGC")) {
    doubts.push_back({"Epsilon collects nothing, so every object counts as live", true});
  }
  return doubts;
}

bool vanishes_when_out_of_memory(const HotSpot& hotspot) {
  return hotspot.has_flag("CrashOnOutOfMemoryError") ||
         (hotspot.version() > 17 && hotspot.has_flag("ExitOnOutOfMemoryError"));
}

}  // namespace cairn::jvm
