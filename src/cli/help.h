#pragma once

#include <CLI/CLI.hpp>

namespace cairn::cli {

// Gives the --help of cairn, and of each of its commands, its layout and its examples.
void finish_help(CLI::App& app);

}  // namespace cairn::cli
