#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "ledger/header.h"
#include "profile/process.h"

namespace cairn {

inline constexpr std::size_t kMostMemorySamples = 100;

// What the launcher knows of a process beyond its ledger. It is kept in the recording's folder,
// where a snapshot finds it and where it outlasts the launcher.
struct LedgerNotes {
  Ending ending;
  std::uint64_t end_nanoseconds = 0;
  std::vector<MemorySample> memory;
};

// The ending that the process itself has written down, if any.
std::optional<Ending> ending_stated_in(const ledger::Header& header);

// On a full disk they are lost, and the ledger can still be read.
void write_notes(const std::filesystem::path& folder, std::uint32_t number,
                 const LedgerNotes& notes);
// Leaves out whatever is missing or impossible.
LedgerNotes read_notes(const std::filesystem::path& folder, std::uint32_t number);
void remove_notes(const std::filesystem::path& folder, std::uint32_t number);

}  // namespace cairn
