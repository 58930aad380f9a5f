#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>

#include "view/page/code_table.h"

namespace cairn {

// TimeUnit[] and HeapCurve in web/src/data.ts.
nlohmann::json time_units_json(const Profile& profile);
nlohmann::json heap_curve_json(const Process& process);

// A ProcessData of web/src/data.ts for each process. The one that the page opens on is pruned
// least.
nlohmann::json processes_json(const Profile& profile, std::size_t first, CodeTable& code);

}  // namespace cairn
