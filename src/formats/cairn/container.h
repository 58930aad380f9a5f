#pragma once

#include <string>
#include <string_view>

// The outside of a .cairn file: a header, then a compressed message.
namespace cairn::container {

// Also true of a file that ends within the magic number.
bool has_magic(std::string_view file);

std::string wrap(std::string_view message);

// Throws an Error that tells a file that is cut short from a damaged one, or a newer one.
std::string unwrap(std::string_view file);

}  // namespace cairn::container
