#pragma once

#include <CLI/CLI.hpp>

#include "analysis/site_selection.h"

namespace cairn::cli {

// --search, --path, --line and --type. `selection` must outlive the parsing.
void add_site_selection_options(CLI::App& command, SiteSelection& selection);

}  // namespace cairn::cli
