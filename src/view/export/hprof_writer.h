#pragma once

#include <ctime>
#include <functional>
#include <string>
#include <string_view>

#include "analysis/site_table.h"

namespace cairn {

// The SITES table and then its traces, a piece at a time.
void write_sites_report(const Profile& profile, const SiteTable& table, std::time_t now,
                        const std::function<void(std::string_view)>& write);

// A whole java.hprof.txt: the header, the traces and then the table.
std::string write_hprof(const Profile& profile, const SiteTable& table, std::time_t now);

}  // namespace cairn
