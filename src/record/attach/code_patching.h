#pragma once

#include <span>

#include "ledger/attachment.h"
#include "record/trace/tracee.h"

namespace cairn {

enum class Patching : bool { put_in, take_out };

// Whether any hook would have to be written.
bool needs_patching(const RemoteProcess& process, std::span<const ledger::CodeChange> changes,
                    Patching direction);

// Writes the hooks, or the code that was there before. False, with nothing written, if a thread is
// in the middle of code that would change, and cannot be moved. Whichever write cairn is killed
// after, every thread can go on.
bool try_to_patch(const RemoteProcess& process, const StoppedThreads& threads,
                  const RemoteMappings& mappings, std::span<const ledger::CodeChange> changes,
                  Patching direction);

}  // namespace cairn
