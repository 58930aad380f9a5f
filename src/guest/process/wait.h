#pragma once

namespace cairn::guest {

// Only its parent learns which signal killed a process, so the wait functions pass that on.
void find_next_wait_functions();

}  // namespace cairn::guest
