#pragma once

namespace cairn::guest {

// Has the ledger say how the process ended, for when no recorded parent waits for it.
void install_exit_hook();

}  // namespace cairn::guest
