#pragma once

#include <CLI/CLI.hpp>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "analysis/filters.h"
#include "profile/profile.h"
#include "view/text/screen.h"

namespace cairn::cli {

// What every reading command takes.
struct InputOptions {
  std::string file;
  std::string process;
  Filters filters;
  bool allow_sigterm = false;
  bool needs_process_in_both = false;  // Of a pair. A budget must not judge the wrong program.
  bool keeps_every_measure = false;    // Of an execution tree, for output in Massif's formats.
};

// Adds FILE, --process and the filters. `options` must outlive the parsing.
void add_input_options(CLI::App& command, InputOptions& options);

// The same without FILE.
void add_selection_options(CLI::App& command, InputOptions& options);

// The filters as they would be typed, a word each.
std::vector<std::string> filter_arguments(const Filters& filters);

struct Input {
  Profile profile;          // Filtered.
  std::size_t process = 0;  // The one asked for, or else the one with the largest peak.
};

Input read_input(const InputOptions& options);

// Two profiles that are to be compared, which may be one file. If one of them has a single process,
// --process need only match in the other.
std::pair<Input, Input> read_pair(const InputOptions& first, const InputOptions& second);

void print_warning(std::string_view warning);

// For a command whose output has no place for them: prints the warnings to stderr, and which
// process is shown if that was not the user's choice.
void print_warnings(const Input& input, const InputOptions& options);

// The latter alone, of a profile that is called `name`.
void print_process_choice(const Input& input, const InputOptions& options, std::string_view name);

// In a file or a pipe, no name is cut short.
Screen screen_for_stdout();

// Throws unless all of it was written.
void write_stdout(std::string_view content);

// The same for output that comes in many small pieces. Call `flush` after the last.
class BufferedStdout {
 public:
  void operator()(std::string_view piece) {
    if (pending_.append(piece).size() >= 1 << 16) flush();
  }
  void flush() { write_stdout(std::exchange(pending_, {})); }

 private:
  std::string pending_;
};

}  // namespace cairn::cli
