#pragma once

#include <cstddef>
#include <nlohmann/json_fwd.hpp>

#include "view/page/code_table.h"

namespace cairn {

// ThreadData[] in web/src/data.ts. Each of the first `most_rows` threads has its busiest lines.
nlohmann::json thread_data(const Profile& profile, const Blame& blame, const Process& process,
                           std::size_t most_rows, CodeTable& code);

// ChurnData in web/src/data.ts, as `cairn churn` finds it. Null if allocations were not counted.
nlohmann::json churn_data(const Profile& profile, const Blame& blame, const Process& process,
                          std::size_t most_rows, CodeTable& code);

}  // namespace cairn
