#pragma once

#include <array>
#include <string>
#include <string_view>

#include "analysis/code_place.h"

namespace cairn {

// All that reports need to know of one language's frames. Each language has a file in this folder.
struct LanguageRules {
  // Whose code a place is, which decides the blame.
  Relevance (*relevance)(const Profile&, const CodePlace&);

  // A function's name without its signature and template arguments.
  std::string (*short_name)(std::string_view function);
  // The same for a narrow column, where a package may go too.
  std::string (*brief_name)(std::string_view function);
  std::string_view (*brief_type_name)(std::string_view type);
  // Without all that a rebuild or another compiler may change, so that diffs can pair it.
  std::string (*stable_name)(std::string_view function);
  // Whether a diff should blame the callers of a function of that stable name.
  bool (*is_wrapper)(std::string_view stable_name);

  char scope_separator;  // The last character before a function's own name.
  // Its frames have addresses and modules. Otherwise a runtime has named them, with numbers for the
  // classes that it generates, which change from run to run.
  bool is_machine_code;

  // The last part of a stable name, which is all that Massif gives for an inlined call.
  std::string_view unqualified(std::string_view stable) const {
    return stable.substr(stable.rfind(scope_separator) + 1);
  }
};

const LanguageRules& native_rules();
const LanguageRules& java_rules();
const LanguageRules& python_rules();

inline const LanguageRules& rules_of(Language language) {
  // In the order of Language.
  static constexpr std::array kRules = {native_rules, java_rules, python_rules};
  static_assert(kRules.size() == static_cast<std::size_t>(Language::count));
  return kRules[static_cast<std::size_t>(language)]();
}

}  // namespace cairn
