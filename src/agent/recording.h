#pragma once

#include <filesystem>
#include <memory>

#include "agent/java_ledger.h"

namespace cairn::jvm {

// The agent's part in a recording of `cairn run --jvm`.
struct Recording {
  ledger::Settings settings;
  std::unique_ptr<JavaLedger> books;  // None if it could not join, which it has said.
};

Recording join_recording(const std::filesystem::path& folder);

}  // namespace cairn::jvm
