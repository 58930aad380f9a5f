#include "launch/output_name.h"

#include <cstdlib>

#include "base/error.h"

namespace cairn {

std::string expand_output_name(std::string_view pattern, std::uint32_t pid, bool is_strict,
                               std::optional<std::uint32_t> sequence) {
  std::string name;
  for (std::string_view rest = pattern; !rest.empty();) {
    std::size_t used = 2;
    if (rest.starts_with("%p")) {
      name += std::to_string(pid);
    } else if (rest.starts_with("%n") && sequence) {
      name += std::to_string(*sequence);
    } else if (rest.starts_with("%%")) {
      name += '%';
    } else if (rest.starts_with("%q{") && rest.find('}') != std::string_view::npos) {
      used = rest.find('}') + 1;
      const std::string variable(rest.substr(3, used - 4));
      const char* value = std::getenv(variable.c_str());
      if (value == nullptr) throw Error("{}: the variable {} is not set", pattern, variable);
      name += value;
    } else if (rest.starts_with('%') && is_strict) {
      throw Error("{}: expected %p, %n, %q{{VAR}} or %% at \"{}\"", pattern, rest);
    } else {
      name += rest.front();
      used = 1;
    }
    rest.remove_prefix(used);
  }
  return name;
}

}  // namespace cairn
