// Lines of Python, named by CPython: a function has its qualified name, without its module.

#include <algorithm>

#include "analysis/languages/language_rules.h"
#include "analysis/python_code.h"
#include "base/name_list.h"

namespace cairn {
namespace {

bool has_command_as_text(const Profile& profile) {
  return std::ranges::any_of(profile.processes, [](const Process& process) {
    return std::ranges::count(process.command, "-c") != 0;
  });
}

Relevance python_relevance(const Profile& profile, const CodePlace& place) {
  const std::string_view file = profile.strings[place.location.file];
  const std::string_view function = profile.strings[place.location.function];
  if (function == "<import>" || file == "<frozen runpy>") return Relevance::runtime;
  // Both `python -c` and the libraries that generate methods, such as dataclasses, use this name.
  if (file == "<string>") {
    const bool is_typed_in = !function.starts_with("__create_fn__") && has_command_as_text(profile);
    return is_typed_in ? Relevance::own : Relevance::library;
  }
  const bool is_library = is_installed_with_python(file) ||
                          starts_with_any(file, {"<frozen ", "<attrs ", "<cattrs ", "<decorator-"});
  return is_library ? Relevance::library : Relevance::own;
}

std::string as_it_is(std::string_view function) { return std::string(function); }

// `make.<listcomp>` for `make.<locals>.<listcomp>`.
std::string without_locals(std::string_view function) {
  constexpr std::string_view kLocals = "<locals>.";
  std::string name(function);
  for (std::size_t at = name.find(kLocals); at != name.npos; at = name.find(kLocals, at)) {
    name.erase(at, kLocals.size());
  }
  return name;
}

}  // namespace

const LanguageRules& python_rules() {
  static constexpr LanguageRules kRules{
      .relevance = python_relevance,
      .short_name = as_it_is,
      .brief_name = without_locals,
      .brief_type_name = [](std::string_view type) { return type; },
      .stable_name = as_it_is,
      .is_wrapper = [](std::string_view) { return false; },
      .scope_separator = '.',
      .is_machine_code = false,
  };
  return kRules;
}

}  // namespace cairn
