#pragma once

#include <link.h>

#include <cstdint>

namespace cairn::guest {

// The ledger's row for a loaded object, added unless the same file was loaded before; 0 if there
// is no room. The caller holds the tables' mutex.
std::uint32_t module_row_for(const link_map& map);

}  // namespace cairn::guest
