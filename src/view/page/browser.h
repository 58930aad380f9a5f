#pragma once

#include <filesystem>
#include <string>

#include "profile/profile.h"

namespace cairn {

// app.html for app.cairn, and massif.out.12.html for massif.out.12.
std::filesystem::path report_name_for(std::filesystem::path profile);

// Whether something has this name, other than a page that some version of cairn wrote.
bool is_other_than_report(const std::filesystem::path& page);

// Starts $BROWSER, or else xdg-open, and leaves it running. Throws if it fails at once.
void open_in_browser(const std::filesystem::path& page);

// For `cairn run --open`: puts the page beside the profile. Returns lines for stderr, and throws no
// Error, since the run has succeeded either way.
std::string write_and_open_report(const Profile& profile,
                                  const std::filesystem::path& profile_name);

}  // namespace cairn
