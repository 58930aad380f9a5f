#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

#include "guest/session/ledger_file.h"

namespace cairn::guest {

// The number that sites have for threads of this name. Any thread may call it, and none waits.
inline std::uint32_t intern_thread_name(LedgerFile& file, std::string_view name) {
  using Word [[gnu::may_alias]] = std::uint64_t;
  if (name.empty()) name = "(unnamed)";
  ledger::Text added{};
  for (std::uint32_t index = 0; index < ledger::kMaxThreadNames; ++index) {
    auto* const slot = reinterpret_cast<Word*>(&file.header().thread_names[index]);
    std::uint64_t word = ledger::load<std::uint64_t>(*slot);
    if (word == 0) {
      if (added.length == 0 && !file.append_text(name, added)) break;
      if (ledger::replace<std::uint64_t>(*slot, word, std::bit_cast<std::uint64_t>(added))) {
        return index + 1;
      }
    }
    if (file.text(std::bit_cast<ledger::Text>(word)) == name) return index + 1;
  }
  return ledger::kOtherThreads;
}

}  // namespace cairn::guest
