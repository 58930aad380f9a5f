#pragma once

#include "cli/commands.h"
#include "ledger/session.h"

namespace cairn::cli {

// Adds --jvm and its companions to `cairn run`, after its other options.
void add_jvm_options(CLI::App& run, ledger::Settings& settings);
void add_forced_gc_option(CLI::App& command, CLI::Option* jvm);

// Once the options are parsed.
void apply_jvm_defaults(const CLI::App& run, ledger::Settings& settings);

}  // namespace cairn::cli
