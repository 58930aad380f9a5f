#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace cairn {

struct ReportOptions {
  std::size_t process = 0;           // The one that the page opens on.
  std::string file;                  // The profile's name, for the commands that the page offers.
  std::vector<std::string> filters;  // Those that were applied, as they were typed.
  bool with_sources = false;
  const Profile* baseline = nullptr;
  std::size_t baseline_process = 0;
  std::string baseline_file;
  std::string process_choice;  // As it was typed. It picked the process of both sides.
};

struct Report {
  std::string html;
  std::vector<std::string> warnings;  // Those that the page shows, and then those about it.
};

// One page that needs no other file.
Report render_report(const Profile& profile, const ReportOptions& options);

}  // namespace cairn
