#pragma once

#include <string>
#include <string_view>

#include "guest/session/ledger_file.h"

namespace cairn::jvm {

using guest::LedgerFile;

// Thrown when a table of the ledger can grow no more.
struct LedgerFull {};

inline void require_room(bool has_grown) {
  if (!has_grown) throw LedgerFull();
}

// Both add to the ledger's text, so only one thread may call at a time.
ledger::Text add_text(LedgerFile& file, std::string_view text);
void add_warning(LedgerFile& file, std::string_view clause, bool is_loss);

// Opens a ledger in the recording of `cairn run --jvm`. If it cannot, it says so and returns false.
bool join_recording(const std::string& folder, guest::SessionLink& session, LedgerFile& file);

// Opens one in memory, for an agent that is on its own. Throws an Error if it cannot.
void open_private_ledger(const ledger::Settings& settings, LedgerFile& file);

}  // namespace cairn::jvm
