#include "formats/sampled.h"

#include <fmt/core.h>

#include <algorithm>

namespace cairn {

void mark_as_sampled(Profile& profile, std::uint64_t interval_bytes) {
  profile.sample_interval_bytes = interval_bytes;
  const auto says_so = [](const std::string& warning) {
    return warning.starts_with("every amount is an estimate");
  };
  if (std::ranges::none_of(profile.warnings, says_so)) {
    profile.warnings.push_back(
        fmt::format("every amount is an estimate, from one sample in about {} bytes allocated",
                    interval_bytes));
  }
}

}  // namespace cairn
