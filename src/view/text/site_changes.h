#pragma once

#include <functional>
#include <string_view>

#include "analysis/site_table.h"

namespace cairn {

// The text of `cairn sites` over a range: each row's change, with its trace below it.
void write_site_changes(const Profile& profile, const SiteTable& table,
                        const std::function<void(std::string_view)>& write);

}  // namespace cairn
