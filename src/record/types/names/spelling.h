#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cairn::types {

// A C or C++ type as people write it, and the same whether it comes from a symbol or from either
// compiler's DWARF: without inline or anonymous namespaces, the standard library's default
// template arguments, or the function that it is local to.
std::string spell(std::string_view type);

// Without a const or volatile that qualifies the whole of a spelled type.
std::string_view unqualified(std::string_view type);
// `int[]` for `const int`, and `int[][4]` for `int[4]`. What is unknown stays so.
std::string array_of(std::string_view type);
// Whether a spelled type is a pointer or a built-in one.
bool is_scalar(std::string_view type);

// The last words of the names in a spelled type that are not the language's or its library's.
std::vector<std::string_view> own_names_in(std::string_view type);
bool has_word(std::string_view text, std::string_view word);

// The name before the first < in some text, the arguments in those brackets, and what follows.
struct Template {
  explicit Template(std::string_view text);
  std::string_view argument(std::size_t index) const {
    return index < arguments.size() ? arguments[index] : "";
  }

  std::string_view name;
  std::vector<std::string_view> arguments;
  std::string_view rest;
};

}  // namespace cairn::types
