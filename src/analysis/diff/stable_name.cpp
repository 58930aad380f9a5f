#include "analysis/diff/stable_name.h"

#include <algorithm>
#include <cctype>

#include "analysis/function_name.h"

namespace cairn {
namespace {

// As in lambda$main$0, $_1, {closure#2}, $Proxy12, B$$Lambda$1/716083600 and B$$Lambda.0x7f00.
bool precedes_serial_number(std::string_view start) {
  const auto ends_with = [&](std::string_view end) { return start.ends_with(end); };
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"$", "$_", "#", "/", ".", "$Proxy", "Accessor"},
      ends_with);
}

// Rust's mangling ends in a hash of the build: ::h0123456789abcdef.
std::string_view without_rust_hash(std::string_view name) {
  constexpr std::size_t kLength = 19;
  if (name.size() <= kLength) return name;
  const std::string_view end = name.substr(name.size() - kLength);
  const bool is_hash =
      end.starts_with("::h") && end.find_first_not_of("0123456789abcdef", 3) == end.npos;
  return is_hash ? name.substr(0, name.size() - kLength) : name;
}

}  // namespace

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

std::string stable_function_name(std::string_view function, Subject subject) {
  if (subject == Subject::java_objects) return without_serial_numbers(function);
  const std::string plain =
      without_serial_numbers(short_function_name(without_rust_hash(function)));
  std::string stable;
  for (std::string_view rest = plain; !rest.empty();) {
    if (rest.starts_with("<>")) {
      rest.remove_prefix(2);
    } else if (rest.starts_with("$_")) {  // A lambda of clang's.
      stable += "{lambda}";
      rest.remove_prefix(2);
    } else {
      stable += rest.front();
      rest.remove_prefix(1);
    }
  }
  return stable;
}

std::string stable_type_name(std::string_view type) {
  std::string stable;
  for (const char character : without_serial_numbers(type)) {
    if (character == ':' && stable.ends_with(':')) {
      stable.erase(stable.find_last_of("<,(*& ") + 1);
    } else {
      stable += character;
    }
  }
  return stable;
}

std::string_view unqualified(std::string_view function, Subject subject) {
  return function.substr(function.rfind(subject == Subject::java_objects ? '.' : ':') + 1);
}

NameKey key_of_name(std::string_view name) {
  return name.empty() ? 0 : std::hash<std::string_view>()(name) | NameKey{1} << 63;
}

NameKey combine_keys(NameKey first, NameKey second) {
  for (const NameKey part : {NameKey{1}, second}) {
    first = (first ^ part) * 0x9e3779b97f4a7c15;
    first ^= first >> 32;
  }
  return first;
}

}  // namespace cairn
