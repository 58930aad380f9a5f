#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace cairn {

// Bytes from "4096", "64kb", "200M" or "1.5 GiB". Every prefix is a power of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text);

// From "5000", "1,000,000", "10k" or "2.5M", in powers of 1000.
std::optional<std::uint64_t> parse_count(std::string_view text);

// From "5%" or "0.5 %".
std::optional<double> parse_percent(std::string_view text);

// Microseconds from "200ms", "1.5s", "2min" or "1h". The unit is required.
std::optional<std::uint64_t> parse_duration(std::string_view text);

// From "5000i", "20Mi" or "1.5Gi", in powers of 1024 as on ms_print's axis.
std::optional<std::uint64_t> parse_instructions(std::string_view text);

}  // namespace cairn
