#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>
#include "formats/massif/massif_series.h"
#include "record/launch/launch.h"
#include "record/massif/snapshot_series.h"
#include "record/symbols/name_options.h"

namespace cairn::massif {

// The name of a process's file. For the `ordinal`th process of a run to have this pid, from the
// second on, %p is written PID-ORDINAL. Throws an Error if a % code is bad.
std::string file_name_for(std::string_view pattern, std::uint32_t pid, std::uint32_t ordinal = 1);

struct Options {
  enum class Action : std::uint8_t { profile, show_help, show_version };
  Action action = Action::profile;

  LaunchOptions launch{.settings = {.max_stacks = 2'000'000,
                                    .follow_forks = true,
                                    .journal = true,
                                    .free_libc_at_exit = true,
                                    .free_libcxx_at_exit = true}};
  Rules rules{.time_unit = TimeUnit::instructions};
  bool was_time_unit_given = false;
  bool counts_heap = true;
  std::vector<std::string> alloc_fns;
  std::vector<std::string> ignore_fns;
  NameOptions names{.style = NameOptions::Style::massif};

  std::string out_file = "massif.out.%p";
  MassifFileOptions file{
      .tree = {.depth = 30}, .labels = {.module_offsets = false}, .select_snapshots = false};

  bool is_quiet = false;
  std::string log_file;               // If it is empty, messages go to the descriptor.
  int log_descriptor = 2;             // -1 for none.
  std::vector<std::string> warnings;  // About the options themselves.
};

// `words` are the options and then the program's command. Those of .valgrindrc and VALGRIND_OPTS
// are read first. Throws an Error that names a bad or unknown option.
Options parse_options(std::span<const std::string> words);

}  // namespace cairn::massif
