#pragma once

#include <gmock/gmock.h>

#include <string>

#include "analysis/code_place.h"
#include "formats/load.h"
#include "profile/breakdown.h"
#include "support/scratch.h"

namespace cairn::test {

// Builds tests/live/programs/NAME.c as ./NAME.
inline void build_program(const Scratch& scratch, const std::string& name) {
  scratch.must("cc -g -pthread $SRC/tests/live/programs/" + name + ".c -o " + name);
}

// Innermost first.
inline std::vector<std::string> functions_of(const Profile& profile, StackId stack) {
  std::vector<std::string> names;
  for (const CodePlace& place : trace_of(profile, stack)) names.push_back(name_of(profile, place));
  return names;
}

// What a function and those it calls hold at the end.
inline Amount held_under(const Profile& profile, const Process& process,
                         const std::string& function) {
  const Breakdown at_end = breakdown_at(process, process.timeline.size() - 1);
  Amount held;
  for (const SiteId site : process.sites.ids()) {
    if (std::ranges::count(functions_of(profile, process.sites[site].stack), function) != 0) {
      held += at_end[site];
    }
  }
  return held;
}

// For scripts. Recordings go into the scratch folder, `await COMMAND` retries until it succeeds,
// and background jobs end with the script.
inline const std::string kPrelude = R"(
  mkdir -p tmp; export TMPDIR=${CAIRN_TEST_RECORDINGS:-$PWD/tmp}
  trap 'kill -KILL $(jobs -p) 2>/dev/null || true' EXIT
  await() {
    for try in $(seq 3000); do "$@" >/dev/null 2>&1 && return; sleep 0.02; done
    echo "gave up on: $*" >&2; exit 99
  }
)";

}  // namespace cairn::test
