#pragma once

#include <atomic>
#include <cstdint>

#include "guest/native/recorder/recorder.h"
#include "guest/native/recorder/state.h"
#include "guest/session/ledger_file.h"
#include "guest/session/session_link.h"
#include "ledger/gaps.h"

namespace cairn::guest {

using ledger::Unseen;

// All causes so far, for a ledger that is opened later.
inline constinit std::atomic<std::uint32_t> unseen_causes = 0;

// Marks the profile incomplete, since some of an allocator's calls are not counted.
inline void note_unseen(Unseen cause) {
  if (recorder.settings().pages) return;  // Whatever the allocator, its pages are seen.
  const auto bit = static_cast<std::uint32_t>(cause);
  unseen_causes |= bit;
  ensure_started();  // In the child of a fork, this may be the first call.
  if (this_process.status == Status::recording) {
    std::atomic_ref(recorder.file.header().gaps.unseen_allocator) |= bit;
  }
}

}  // namespace cairn::guest
