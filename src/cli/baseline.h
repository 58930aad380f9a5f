#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cli/input.h"

// What `cairn check` and `cairn export --format=digest` both ask of a profile.
namespace cairn::cli {

// `options` must outlive the parsing.
void add_sigterm_option(CLI::App& command, InputOptions& options);

// See processes_to_judge. It also throws if a later run was meant to replace the file.
std::vector<std::size_t> judged_processes_of(const Input& input, const InputOptions& options);

// Whether those are all of the run's, as they are not with --process or in another tool's file.
bool has_every_process(const Input& input, const InputOptions& options);

// The digest of those processes.
std::string baseline_digest(const Input& input, const InputOptions& options);

}  // namespace cairn::cli
