#pragma once

#include <span>
#include <vector>

#include "agent/java_ledger.h"

namespace cairn::jvm {

// Writes the ledger's timeline, so that it is whole whenever the process is killed.
class Timeline {
 public:
  explicit Timeline(JavaLedger& books) : books_(books) { add(0, {}); }

  // `live` is by site, and never gets shorter.
  void add(std::uint64_t moved_bytes, std::span<const ledger::Count> live);

 private:
  void thin(std::size_t most_points);

  JavaLedger& books_;
  ledger::TimelineState state_{};
  std::vector<ledger::Count> written_;
};

}  // namespace cairn::jvm
