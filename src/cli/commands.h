#pragma once

#include <CLI/CLI.hpp>
#include <span>
#include <string>
#include <vector>

#include "record/symbols/name_options.h"

namespace cairn::cli {

inline constexpr int kBadUsageOrInput = 2;

// Each of these adds a subcommand whose callback does the work. A callback reports a failure by
// throwing Error, and any other exit status than 0 by throwing CLI::RuntimeError.
void add_run_command(CLI::App& app, const std::vector<std::string>& program);
void add_massif_command(CLI::App& app, std::span<char* const> argv);
void add_attach_command(CLI::App& app);
void add_snapshot_command(CLI::App& app);
void add_symbolize_command(CLI::App& app);
void add_top_command(CLI::App& app);
void add_summary_command(CLI::App& app);
void add_tree_command(CLI::App& app);
void add_churn_command(CLI::App& app);
void add_scan_commands(CLI::App& app);  // leaks, owners and resident
void add_sites_command(CLI::App& app);
void add_report_command(CLI::App& app);
void add_diff_command(CLI::App& app);
void add_check_command(CLI::App& app);
void add_export_command(CLI::App& app);
void add_print_command(CLI::App& app, std::span<char* const> argv);  // It echoes its arguments.

// --debug-dir, and what it means. The second throws an Error if one is no folder.
void add_debug_folder_option(CLI::App& command, std::vector<std::string>& folders);
NameOptions name_options_with(const std::vector<std::string>& debug_folders);

}  // namespace cairn::cli
