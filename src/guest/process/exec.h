#pragma once

namespace cairn::guest {

// Carries the recording into the programs that this one starts, whatever environment it gives
// them, or keeps it out of those that are not to be recorded.
void install_exec_hook();

}  // namespace cairn::guest
