#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cairn {

// Whether an option, a variable, a header or a field of this name would hold `value` as a secret:
// --password, DB_PASS, X-Api-Key and accessToken do; --password-file and --max-tokens do not.
bool names_a_credential(std::string_view name, std::string_view value);

// The same words, with *** in place of each value that looks like a credential: by the name that it
// is given, by its place in a URL or a header, or by its shape. Shell commands within a word are
// searched too.
std::vector<std::string> mask_credentials(const std::vector<std::string>& command);

}  // namespace cairn
