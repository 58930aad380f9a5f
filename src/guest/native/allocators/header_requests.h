#pragma once

#include <link.h>

namespace cairn::guest {

// If the object was built with <cairn/cairn.h>, makes its calls reach the recorder.
void accept_requests_from(const link_map& map);

}  // namespace cairn::guest
