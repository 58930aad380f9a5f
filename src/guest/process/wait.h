#pragma once

namespace cairn::guest {

// Only its parent learns how a process ended, so every way of waiting through libc passes that on,
// also within system and pclose.
void install_wait_hooks();

}  // namespace cairn::guest
