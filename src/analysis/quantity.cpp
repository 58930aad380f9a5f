#include "analysis/quantity.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string>

#include "base/name_list.h"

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
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" +")));
  const char* const end = text.data() + text.size();
  const auto [rest, error] =
      std::from_chars(text.data(), end, quantity.number, std::chars_format::fixed);
  if (error != std::errc() || !std::isfinite(quantity.number) || text.starts_with('-'))
    return std::nullopt;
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

// Only a comma before three digits parts thousands; in "1,5G" it is a decimal mark, and is refused.
// So is that of "1,500G", which could be either.
std::string without_thousands_marks(std::string_view text) {
  const std::size_t end = std::min(text.size(), text.find_first_not_of("0123456789,_ "));
  const bool has_prefix = text.find_first_of("kKmMgGtT.", end) == end;
  const std::size_t digits_end = text.find_last_of("0123456789", end) + 1;
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const bool is_mark = text[at] == '_' || (text[at] == ',' && !has_prefix);
    if (!is_mark || at == 0 || at >= digits_end || (digits_end - at) % 4 != 0) plain += text[at];
  }
  return plain;
}

}  // namespace

std::optional<std::uint64_t> parse_size(std::string_view text) {
  return parse_with_binary_prefix(without_thousands_marks(text),
                                  {"", "b", "i", "ib", "byte", "bytes"});
}

std::optional<std::uint64_t> parse_count(std::string_view text) {
  const std::optional<Quantity> quantity = parse_quantity(without_thousands_marks(text));
  if (!quantity) return std::nullopt;
  // Without a unit, "1.000" is more likely a thousand than one.
  if (quantity->unit.empty() && text.find('.') != text.npos) return std::nullopt;
  for (const auto& [unit, scale] : {std::pair{"", 1.0}, {"k", 1e3}, {"m", 1e6}, {"g", 1e9}}) {
    if (quantity->unit == unit) return quantity->times(scale);
  }
  return std::nullopt;
}

std::optional<double> parse_percent(std::string_view text) {
  const std::optional<Quantity> quantity = parse_quantity(text);
  if (!quantity || quantity->unit != "%") return std::nullopt;
  return quantity->number;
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
