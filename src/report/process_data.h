#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>

#include "report/code_table.h"

namespace cairn {

// A ProcessData of web/src/data.ts for each process. The one that the page opens on is pruned
// least.
nlohmann::json processes_json(const Profile& profile, std::size_t first, CodeTable& code);

}  // namespace cairn
