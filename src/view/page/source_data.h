#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "view/page/code_table.h"

namespace cairn {

// SourceData in web/src/data.ts: the text around each of these lines. Warns of files that were
// refused or edited, and if none was found.
nlohmann::json sources_json(const Profile& profile, const std::string& profile_file,
                            const std::vector<CodeTable::OwnLine>& lines,
                            std::vector<std::string>& warnings);

}  // namespace cairn
