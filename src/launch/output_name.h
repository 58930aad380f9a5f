#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cairn {

// Expands %p (the pid), %q{VAR} (a variable), %% and, if there is a `sequence`, %n in the name of
// an output file. Throws an Error for an unset variable. Any other % is an error if `is_strict`,
// and else stays as it is.
std::string expand_output_name(std::string_view pattern, std::uint32_t pid, bool is_strict = false,
                               std::optional<std::uint32_t> sequence = std::nullopt);

}  // namespace cairn
