#include "view/text/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace cairn {
std::string format_error(std::uint64_t error, std::uint64_t estimate) {
  if (error >= estimate) return "±100+%";
  return fmt::format("±{:.0f}%",
                     std::ceil(100 * static_cast<double>(error) / static_cast<double>(estimate)));
}

std::string format_lifetime(std::uint64_t nanoseconds) {
  auto value = static_cast<double>(nanoseconds);
  for (const char* const unit : {"ns", "µs", "ms", "s"}) {
    if (value < 999.5) return fmt::format("{:.{}f} {}", value, value < 9.95 ? 1 : 0, unit);
    value /= 1000;
  }
  return format_duration(nanoseconds / 1000);
}

std::string format_share(std::uint64_t part, std::uint64_t whole) {
  if (part == 0) return "0%";
  if (part >= whole) return "100%";
  const double percent = 100 * static_cast<double>(part) / static_cast<double>(whole);
  return percent < 1 ? "<1%" : fmt::format("{:.0f}%", std::min(std::round(percent), 99.0));
}

}  // namespace cairn
