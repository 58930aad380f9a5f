#pragma once

#include <CLI/CLI.hpp>
#include <cstddef>
#include <string>
#include <string_view>

#include "analysis/filters.h"
#include "profile/profile.h"

namespace cairn::cli {

// What every reading command takes.
struct InputOptions {
  std::string file;
  std::string process;
  Filters filters;
};

// Adds FILE, --process and the filters. `options` must outlive the parsing.
void add_input_options(CLI::App& command, InputOptions& options);

// The filters as they would be typed, a word each.
std::vector<std::string> filter_arguments(const Filters& filters);

struct Input {
  Profile profile;          // Filtered.
  std::size_t process = 0;  // The one asked for, or else the one with the largest peak.
};

Input read_input(const InputOptions& options);

void print_warning(std::string_view warning);

// For a command whose output has no place for them: prints the warnings to stderr, and which
// process is shown if that was not the user's choice.
void print_warnings(const Input& input, const InputOptions& options);

// Throws unless all of it was written.
void write_stdout(std::string_view content);

}  // namespace cairn::cli
