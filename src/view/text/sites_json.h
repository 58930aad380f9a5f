#pragma once

#include <functional>
#include <string_view>

#include "analysis/site_table.h"

namespace cairn {

// A site a line, handed over in pieces: with whole names, a large table takes gigabytes.
void write_sites_json(const Profile& profile, const SiteTable& table, std::string_view at,
                      const std::function<void(std::string_view)>& write);

}  // namespace cairn
