#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/function_matcher.h"
#include "profile/breakdown.h"
#include "profile/profile.h"

namespace cairn {

// Whether the process got to free its memory, so that what it held at the end is a leak.
bool has_exit(const Process& process);

// What each site holds at the end that the process should have freed.
Breakdown leaks_of(const Process& process);

// The names and patterns whose leaks are excused, wherever they are in a stack.
class LeakSuppressions {
 public:
  LeakSuppressions(const Profile& profile, const std::vector<std::string>& suppressions);

  // Takes the excused sites out of a process's leaks, and returns their bytes.
  std::uint64_t remove_from(Breakdown& leaks, const Process& process);

  bool is_suppressed(StackId stack);

  std::vector<std::string> unused_rules() const { return matcher_.unused_rules(); }

 private:
  enum class Suppressed : std::uint8_t { unknown, no, yes };

  const Profile& profile_;
  FunctionMatcher matcher_;
  Table<StackId, Suppressed> by_stack_;
};

}  // namespace cairn
