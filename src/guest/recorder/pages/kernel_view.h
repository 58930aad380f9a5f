#pragma once

#include "guest/recorder/pages/page_map.h"

namespace cairn::guest {

// Makes the map hold what the kernel says is mapped, less the recorder's own memory. What it
// lacked goes to `site`. False if /proc cannot be read. No other thread may be running.
bool match_kernel_view(PageMap& pages, std::uint32_t site);

}  // namespace cairn::guest
