#pragma once

namespace cairn::guest {

// Replaces libc's wrappers of the system calls that map memory. False if one could not be.
bool install_page_hooks();

}  // namespace cairn::guest
