#include "analysis/function_name.h"

#include <algorithm>
#include <cctype>

namespace cairn {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool is_word_character(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

// The length of what starts here if its brackets and spaces are part of a name, or else 0.
std::size_t literal_length(std::string_view name, std::size_t at) {
  if (name[at] != '(' && name[at] != '-' && name[at] != 'o') return 0;
  const std::string_view rest = name.substr(at);
  for (const std::string_view literal : {"(anonymous namespace)", "(below main)", "->"}) {
    if (rest.starts_with(literal)) return literal.size();
  }
  constexpr std::string_view kOperator = "operator";
  if (!rest.starts_with(kOperator) || (at > 0 && is_word_character(name[at - 1]))) return 0;
  const std::string_view symbol = rest.substr(kOperator.size());
  for (const std::string_view sign :
       {"()", "<=>", "<<=", ">>=", "<< ", "<<", ">>", "<=", ">=", "->*", "->", "< ", "<", ">"}) {
    if (symbol.starts_with(sign)) return kOperator.size() + sign.size();
  }
  // new, delete, or a conversion.
  if (symbol.starts_with(' ')) return std::min(rest.find_first_of("(<"), rest.size());
  return 0;
}

// Where the piece of the name that starts here ends: a literal, a bracketed group or a character.
std::size_t end_of_piece(std::string_view name, std::size_t at) {
  std::size_t depth = 0;
  do {
    if (const std::size_t length = literal_length(name, at)) {
      at += length;
      continue;
    }
    const char character = name[at++];
    if (character == '<' || character == '(' || character == '{' || character == '[') ++depth;
    if (character == '>' || character == ')' || character == '}' || character == ']') {
      depth -= depth > 0 ? 1 : 0;
    }
  } while (depth > 0 && at < name.size());
  return at;
}

// Go's main.(*Cache).Put has none.
bool is_parameter_list(std::string_view name, std::size_t at) {
  return at > 0 && name[at] == '(' && name[at - 1] != '.' && literal_length(name, at) == 0;
}

// Such as that of std::__cxx11::list, which nobody writes.
std::size_t inline_namespace_length(std::string_view rest) {
  for (const std::string_view name : {"::__cxx11", "::__1"}) {
    if (rest.starts_with(name) && rest.substr(name.size()).starts_with("::")) return name.size();
  }
  return 0;
}

// Past the qualifiers that follow a parameter list.
std::size_t skip_qualifiers(std::string_view name, std::size_t at) {
  for (const std::string_view qualifier : {" const", " volatile", " &&", " &"}) {
    if (name.substr(at).starts_with(qualifier)) at += qualifier.size();
  }
  return at;
}

// As in lambda$main$0, $_1, {closure#2}, $Proxy12, B$$Lambda$1/716083600 and B$$Lambda.0x7f00.
bool precedes_serial_number(std::string_view start) {
  const auto ends_with = [&](std::string_view end) { return start.ends_with(end); };
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"$", "$_", "#", "/", ".", "$Proxy", "Accessor"},
      ends_with);
}

}  // namespace

std::string_view without_suffixes(std::string_view function) {
  for (const std::string_view suffix :
       {"@", " [clone ", ".part", ".isra", ".constprop", ".cold", ".lto_priv", ".llvm"}) {
    const std::size_t at = function.find(suffix);
    if (at == 0 || at == kNowhere) continue;
    // In some languages a dot is part of a name: in net.partition, say.
    if (suffix[0] == '.' &&
        function.find_first_not_of(".0123456789", at + suffix.size()) == at + suffix.size())
      continue;
    function = function.substr(0, at);
  }
  return function;
}

std::string_view without_signature(std::string_view function) {
  function = without_suffixes(function);
  std::size_t start = 0;
  std::size_t end = function.size();
  for (std::size_t at = 0; at < function.size();) {
    std::size_t next = end_of_piece(function, at);
    if (is_parameter_list(function, at)) {
      next = skip_qualifiers(function, next);
      if (next == function.size()) end = at;
    } else if (function[at] == ' ' && next < function.size() && function[next] != '(') {
      start = next;
    }
    at = next;
  }
  // Only a function with a parameter list has a return type.
  return end == function.size() ? function : function.substr(start, end - start);
}

std::string short_function_name(std::string_view function) {
  const std::string_view name = without_signature(function);
  std::string result;
  for (std::size_t at = 0; at < name.size();) {
    std::size_t next = end_of_piece(name, at);
    const std::string_view piece = name.substr(at, next - at);
    if (piece == "(anonymous namespace)" && name.substr(next).starts_with("::")) {
      next += 2;
    } else if (const std::size_t length = inline_namespace_length(name.substr(at))) {
      next = at + length;
    } else if (is_parameter_list(name, at)) {
      next = skip_qualifiers(name, next);
    } else if (piece.starts_with('<') && at == 0) {
      // Rust's <Type as Trait>::method.
      result += piece.substr(1, piece.find_first_of("<> ", 1) - 1);
    } else if (piece.starts_with('<')) {
      result += "<>";
    } else if (piece.starts_with("{lambda(")) {
      result += "{lambda}";
    } else if (!piece.starts_with("[abi:")) {
      result += piece;
    }
    at = next;
  }
  return result.empty() ? std::string(function) : result;
}

std::string without_serial_numbers(std::string_view name) {
  std::string stable;
  for (std::size_t at = 0; at < name.size();) {
    if (std::isdigit(static_cast<unsigned char>(name[at])) == 0 ||
        !precedes_serial_number(name.substr(0, at))) {
      stable += name[at++];
      continue;
    }
    const bool is_hex = name.substr(at).starts_with("0x");
    at = std::min(name.size(),
                  name.find_first_not_of(is_hex ? "0123456789abcdefx" : "0123456789", at));
    // Each JDK joins the number in its own way.
    if (std::string_view("$/.#").find(stable.back()) != std::string_view::npos) stable.pop_back();
  }
  return stable;
}

}  // namespace cairn
