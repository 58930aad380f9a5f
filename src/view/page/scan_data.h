#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>

#include "view/page/code_table.h"

namespace cairn {

// ScansData in web/src/data.ts. Each list is cut to about `most_rows`.
nlohmann::json scans_data(const Profile& profile, const Blame& blame, const Process& process,
                          std::size_t most_rows, CodeTable& code);

}  // namespace cairn
