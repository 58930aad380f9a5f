#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "view/page/code_table.h"

namespace cairn {

struct ComparedProcess {
  const Profile& profile;
  const Process& process;
};

// BaselineData in web/src/data.ts: `cairn diff` by each measure that both sides have. Adds what
// must be said of the baseline to the warnings. Throws if a side has no breakdown.
nlohmann::json baseline_json(const ComparedProcess& before, const ComparedProcess& after,
                             CodeTable& code, std::vector<std::string>& warnings);

}  // namespace cairn
