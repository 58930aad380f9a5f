#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "launch/reading/gaps.h"
#include "launch/reading/ledger_reader.h"
#include "ledger/java_rows.h"
#include "profile/profile.h"
#include "profile/stack_interner.h"

namespace cairn {

inline constexpr const char* kNoJvmWarning =
    "no JVM was recorded: the command started none, or replaced JAVA_TOOL_OPTIONS";

std::string estimate_warning(std::uint32_t sample_bytes);

// Brings the ledgers of JVMs into one profile, which must outlive it.
class JavaReader {
 public:
  explicit JavaReader(Profile& profile);

  // Adds to `gaps` what the process's figures lack. Throws DamagedLedger.
  Process read(LedgerReader& ledger, bool is_running, std::uint64_t end_nanoseconds,
               std::vector<Gap>& gaps);

 private:
  std::vector<FrameId> add_frames(std::span<const ledger::JavaFrame> rows, std::string_view text);

  Profile& profile_;
  StackInterner stacks_;
  std::map<std::tuple<StringId, StringId, std::uint32_t>, FrameId> frames_;
};

}  // namespace cairn
