#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ledger/session.h"

namespace cairn::jvm {

struct Options {
  ledger::Settings settings{.depth = 4, .max_stacks = 1'000'000};
  bool uses_internals = true;       // Or else nothing but JVMTI, as with an unknown JVM.
  bool collects_on_request = true;  // Before the table that SIGQUIT asks for.

  // The rest are HPROF's, for when the agent is on its own.
  std::string file = "java.hprof.txt";
  double cutoff = 0.0001;
  bool has_line_numbers = true;
  bool is_by_thread = false;
  bool dumps_on_exit = true;
  bool overwrites = true;
  bool is_verbose = true;
};

extern const char* const kUsage;

// Reads "heap=sites,depth=8". Throws an Error that names the option at fault.
Options parse_options(std::string_view text);

}  // namespace cairn::jvm
