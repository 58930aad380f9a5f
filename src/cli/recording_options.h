#pragma once

#include <CLI/CLI.hpp>

#include "ledger/session.h"

// The options that `cairn run` and `cairn attach` share. The settings must outlive the parsing.
namespace cairn::cli {

inline constexpr std::uint32_t kUsualDepth = 64;
inline constexpr std::uint32_t kUsualMostStacks = 200'000;

// Python is recorded in full, unless the option says otherwise.
void add_python_option(CLI::App& command, ledger::Settings& settings);
void add_stack_options(CLI::App& command, ledger::Settings& settings);
CLI::Option* add_sample_option(CLI::App& command, ledger::Settings& settings);

}  // namespace cairn::cli
