#pragma once

#include <string_view>

namespace cairn {

// Whether an option, a variable, a header or a field of this name would hold `value` as a secret:
// --password, DB_PASS, X-Api-Key and accessToken do; --password-file and --max-tokens do not.
bool names_a_credential(std::string_view name, std::string_view value);

}  // namespace cairn
