#pragma once

#include <CLI/CLI.hpp>
#include <cstddef>
#include <span>

namespace cairn::cli {

// Declares that a subcommand ends in PROGRAM ARGS.
void add_program_operand(CLI::App& command);

// How many words of argv are cairn's own, `--` included. The rest are a program's command, which
// must not be parsed at all: CLI11 would take its options, and split a word such as [a,b].
std::size_t count_own_words(const CLI::App& app, std::span<char* const> argv);

}  // namespace cairn::cli
