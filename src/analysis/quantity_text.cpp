#include "analysis/quantity_text.h"

#include <fmt/core.h>

namespace cairn {
namespace {

std::string three_digits(double value) {
  return fmt::format("{:.{}f}", value, value < 9.995 ? 2 : value < 99.95 ? 1 : 0);
}

}  // namespace

std::string format_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  double value = static_cast<double>(bytes) / 1024;
  std::size_t power = 0;
  for (; value >= 1023.5; ++power) value /= 1024;
  return fmt::format("{} {}iB", three_digits(value), "KMGTPE"[power]);
}

std::string format_count(std::uint64_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, ",");
  return digits;
}

std::string format_count(std::uint64_t count, std::string_view noun) {
  const std::string_view plural = noun.ends_with('s') ? "es" : "s";
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : plural);
}

std::string format_duration(std::uint64_t microseconds) {
  const std::uint64_t seconds = microseconds / 1'000'000;
  if (seconds == 0) return fmt::format("{} ms", microseconds / 1000);
  if (seconds < 100) return three_digits(static_cast<double>(microseconds) / 1e6) + " s";
  if (seconds < 3600) return fmt::format("{} min {:02} s", seconds / 60, seconds % 60);
  return fmt::format("{} h {:02} min", seconds / 3600, seconds / 60 % 60);
}

std::string format_ticks(std::uint64_t ticks, TimeUnit unit) {
  if (unit == TimeUnit::milliseconds) return format_duration(ticks);
  if (unit == TimeUnit::bytes) return format_bytes(ticks) + " allocated and freed";
  return format_count(ticks, "instruction");
}

}  // namespace cairn
