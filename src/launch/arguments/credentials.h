#pragma once

#include <string>
#include <vector>

namespace cairn {

// The same words, with *** in place of each value that looks like a credential: by the name that it
// is given, by its place in a URL or a header, or by its shape. Shell commands within a word are
// searched too.
std::vector<std::string> mask_credentials(const std::vector<std::string>& command);

}  // namespace cairn
