#include "analysis/quantity.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string>

#include "analysis/name_list.h"

namespace cairn {
namespace {

struct Quantity {
  double number = 0;
  std::string unit;  // In lower case.

  std::optional<std::uint64_t> times(double scale) const {
    const double value = std::round(number * scale);
    if (!(value >= 0 && value < 0x1p64)) return std::nullopt;
    return static_cast<std::uint64_t>(value);
  }
};

std::optional<Quantity> parse_quantity(std::string_view text) {
  Quantity quantity;
  const char* const end = text.data() + text.size();
  const auto [rest, error] =
      std::from_chars(text.data(), end, quantity.number, std::chars_format::fixed);
  if (error != std::errc()) return std::nullopt;
  for (const char letter : std::string_view(rest, end)) {
    if (letter == ' ') continue;
    quantity.unit += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return quantity;
}

std::optional<std::uint64_t> parse_with_binary_prefix(std::string_view text, NameList units) {
  const std::optional<Quantity> quantity = parse_quantity(text);
  if (!quantity) return std::nullopt;
  const std::string_view unit = quantity->unit;
  const std::size_t power = unit.empty() ? 0 : std::string_view("kmgt").find(unit[0]) + 1;
  if (!is_any(unit.substr(power > 0 ? 1 : 0), units)) return std::nullopt;
  return quantity->times(std::pow(1024.0, static_cast<double>(power)));
}

}  // namespace

std::optional<std::uint64_t> parse_size(std::string_view text) {
  return parse_with_binary_prefix(text, {"", "b", "ib"});
}

std::optional<std::uint64_t> parse_instructions(std::string_view text) {
  return parse_with_binary_prefix(text, {"i"});
}

std::optional<std::uint64_t> parse_duration(std::string_view text) {
  const std::optional<Quantity> quantity = parse_quantity(text);
  if (!quantity) return std::nullopt;
  for (const auto& [unit, microseconds] :
       {std::pair{"us", 1.0}, {"ms", 1e3}, {"s", 1e6}, {"min", 60e6}, {"h", 3600e6}}) {
    if (quantity->unit == unit) return quantity->times(microseconds);
  }
  return std::nullopt;
}

}  // namespace cairn
