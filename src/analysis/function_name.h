#pragma once

#include <string>
#include <string_view>

namespace cairn {

// Without a symbol version (@@GLIBC_2.34) or a compiler's suffix (.part.0, [clone .cold]).
std::string_view without_suffixes(std::string_view function);

// Also without its return type and parameters: `ns::make<char>` for `char* ns::make<char>(int)`.
std::string_view without_signature(std::string_view function);

// Also with each template argument list as <>: `std::vector<>::push_back`.
std::string short_function_name(std::string_view function);

// Any name without the numbers of lambdas and of generated classes.
std::string without_serial_numbers(std::string_view name);

}  // namespace cairn
