#pragma once

namespace cairn::guest {

// Lets the launcher know how this process ends, and how its children do.
void install_exit_hook();

}  // namespace cairn::guest
