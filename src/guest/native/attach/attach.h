#pragma once

#include "ledger/attachment.h"

// The recorder's side of `cairn attach`, which loads it into a running program.

extern "C" [[gnu::visibility("default")]] cairn::ledger::Attachment
    cairn_attachment;  // NOLINT(bugprone-dynamic-static-initializers)

namespace cairn::guest {

// When it has been loaded. Nothing is recorded until cairn calls again.
void await_attach();

// In the child of a fork. If not, the child gets rid of its parent's recording.
bool is_child_to_be_recorded(bool was_in_recorder);

// If `cairn attach` has been killed, nobody will take the hooks out. They at least stop counting.
void stop_if_abandoned();

}  // namespace cairn::guest
