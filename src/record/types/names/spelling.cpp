#include "record/types/names/spelling.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/name_list.h"

namespace cairn::types {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr int kDeepestNesting = 24;
constexpr std::string_view kLambda = "{lambda}";

bool is_in_word(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_' ||
         character == '$' || (character & 0x80) != 0;
}
bool is_opening(char character) { return std::string_view("<({[").find(character) != kNowhere; }
bool is_closing(char character) { return std::string_view(">)}]").find(character) != kNowhere; }

// Takes a word, a bracketed group, `::`, `->` or one character off the text, which is not empty.
std::string_view take_token(std::string_view& text) {
  std::size_t size = 1;
  if (text.starts_with("::") || text.starts_with("->")) {
    size = 2;
  } else if (is_in_word(text[0])) {
    while (size < text.size() && is_in_word(text[size])) ++size;
  } else if (is_opening(text[0])) {
    for (std::size_t depth = 1; depth > 0 && size < text.size(); ++size) {
      if (is_opening(text[size])) ++depth;
      if (is_closing(text[size]) && text[size - 1] != '-') --depth;
    }
  }
  const std::string_view token = text.substr(0, size);
  text.remove_prefix(size);
  return token;
}

std::vector<std::string_view> items_in(std::string_view group) {
  std::vector<std::string_view> items;
  std::string_view rest = group.substr(1, group.size() - 2);
  while (!rest.empty()) {
    rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
    const std::string_view start = rest;
    while (!rest.empty() && rest[0] != ',') take_token(rest);
    const std::string_view item = start.substr(0, start.size() - rest.size());
    items.push_back(item.substr(0, item.find_last_not_of(' ') + 1));
    if (!rest.empty()) rest.remove_prefix(1);
  }
  return items;
}

bool is_builtin_word(std::string_view word) {
  return is_any(word, {"unsigned", "signed", "long", "short", "int", "char", "double", "__int128"});
}

// GCC writes `long unsigned int`.
std::string builtin_of(const std::vector<std::string_view>& words) {
  const auto count = [&](std::string_view word) { return std::ranges::count(words, word); };
  std::string name = count("unsigned") != 0 ? "unsigned " : "";
  if (count("char") != 0) return count("signed") != 0 ? "signed char" : name + "char";
  if (count("double") != 0) return count("long") != 0 ? "long double" : "double";
  if (count("__int128") != 0) return name + "__int128";
  if (count("short") != 0) return name + "short";
  return name + (count("long") == 0 ? "int" : count("long") == 1 ? "long" : "long long");
}

bool is_default_argument(std::string_view name, const std::vector<std::string>& arguments) {
  if (arguments.size() < 2 || is_any(name, {"std::pair", "std::tuple", "std::variant"})) {
    return false;
  }
  const Template last(arguments.back());
  if (!last.rest.empty()) return false;
  return last.name == "std::allocator" ||
         (last.argument(0) == arguments[0] &&
          is_any(last.name, {"std::char_traits", "std::less", "std::hash", "std::equal_to",
                             "std::default_delete"}));
}

void add_arguments(std::string& name, std::vector<std::string> arguments) {
  while (is_default_argument(name, arguments)) arguments.pop_back();
  constexpr std::string_view kBasic = "std::basic_";
  if (name.starts_with(kBasic) && arguments.size() == 1 &&
      is_any(arguments[0], {"char", "wchar_t"})) {
    name.replace(0, kBasic.size(), arguments[0] == "char" ? "std::" : "std::w");
  } else {
    name += fmt::format("<{}>", fmt::join(arguments, ", "));
  }
}

class Speller {
 public:
  Speller(std::string_view text, int depth) : rest_(text), depth_(depth) {}

  std::string spell() && {
    if (depth_ > kDeepestNesting) return "...";
    while (!rest_.empty()) read(take_token(rest_));
    if (!builtin_words_.empty()) name_ += builtin_of(builtin_words_);
    return qualifiers_ + name_ + declarator_;
  }

 private:
  std::vector<std::string> spell_items(std::string_view group) const {
    std::vector<std::string> items;
    for (const std::string_view item : items_in(group)) {
      items.push_back(Speller(item, depth_ + 1).spell());
    }
    return items;
  }

  bool skip(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  void read(std::string_view token) {
    if (is_any(token, {" ", "struct", "class", "union", "enum"}) || token.starts_with("[abi:")) {
      return;
    }
    if (is_any(token, {"(anonymous namespace)", "{anonymous}", "__cxx11", "__1", "_V2"})) {
      skip("::");
    } else if (starts_with_any(token, {"{lambda", "<lambda(", "(lambda at ", "$_"})) {
      name_ = kLambda;
    } else if (token[0] == '(' && (skip("::") || skip(" const::"))) {
      *this = Speller(rest_, depth_, std::move(qualifiers_));  // All that was a function.
    } else if (token == "const" || token == "volatile") {
      (declarator_.empty() ? qualifiers_ : declarator_) +=
          declarator_.empty() ? fmt::format("{} ", token) : fmt::format(" {}", token);
    } else if (token[0] == '(') {
      declarator_ += fmt::format("({})", fmt::join(spell_items(token), ", "));
    } else if (!declarator_.empty() || token == "*" || token == "&" || token[0] == '[') {
      declarator_ += token;
    } else if (token[0] == '<') {
      add_arguments(name_, spell_items(token));
    } else if (is_builtin_word(token)) {
      builtin_words_.push_back(token);
    } else if (std::isdigit(static_cast<unsigned char>(token[0])) != 0) {
      name_ += token.substr(0, token.find_first_of("uUlL"));
    } else {
      name_ += token == "_Bool" ? "bool" : token;
    }
  }

  Speller(std::string_view text, int depth, std::string qualifiers)
      : rest_(text), depth_(depth), qualifiers_(std::move(qualifiers)) {}

  std::string_view rest_;
  int depth_;
  std::string qualifiers_;
  std::vector<std::string_view> builtin_words_;
  std::string name_;
  std::string declarator_;
};

}  // namespace

std::string spell(std::string_view type) { return Speller(type, 0).spell(); }

std::string_view unqualified(std::string_view type) {
  for (const std::string_view qualifier : {" volatile", " const"}) {
    if (type.ends_with(qualifier)) type.remove_suffix(qualifier.size());
  }
  if (type.ends_with('*') || type.ends_with(')')) return type;
  for (const std::string_view qualifier : {"const ", "volatile "}) {
    if (type.starts_with(qualifier)) type.remove_prefix(qualifier.size());
  }
  return type;
}

std::string array_of(std::string_view type) {
  type = unqualified(type);
  if (type.empty()) return "";
  std::size_t at = type.size();
  while (at > 0 && type[at - 1] == ']' && type.rfind('[', at - 1) != kNowhere) {
    at = type.rfind('[', at - 1);
  }
  return std::string(type).insert(at, "[]");
}

bool is_scalar(std::string_view type) {
  return type.ends_with('*') || is_builtin_word(type.substr(0, type.find(' '))) ||
         is_any(type, {"float", "bool", "wchar_t"});
}

std::vector<std::string_view> own_names_in(std::string_view type) {
  std::vector<std::string_view> names;
  while (!type.empty()) {
    const std::string_view name = type.substr(0, type.find_first_of("<>()[],*& "));
    type.remove_prefix(std::min(name.size() + 1, type.size()));
    if (name.empty() || !is_in_word(name[0]) ||
        std::isdigit(static_cast<unsigned char>(name[0])) != 0 || is_scalar(name) ||
        starts_with_any(name, {"std::", "__gnu_cxx::"}) ||
        is_any(name, {"const", "volatile", "void", "node", "buckets", "control", "block"})) {
      continue;
    }
    names.push_back(name.substr(name.rfind(':') + 1));
  }
  return names;
}

bool has_word(std::string_view text, std::string_view word) {
  for (std::size_t at = text.find(word); at != kNowhere; at = text.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || !is_in_word(text[at - 1])) && (end == text.size() || !is_in_word(text[end]))) {
      return true;
    }
  }
  return false;
}

Template::Template(std::string_view text) : name(text.substr(0, text.find('<'))) {
  rest = text.substr(name.size());
  if (!rest.empty()) arguments = items_in(take_token(rest));
}

}  // namespace cairn::types
