#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "profile/string_table.h"

namespace cairn {

// The names and patterns that a user gave, and which of them have matched so far.
class FunctionMatcher {
 public:
  enum class Kind : std::uint8_t { name, pattern, name_or_pattern };

  // The table must outlive it.
  explicit FunctionMatcher(const StringTable& strings) : strings_(strings) {}

  // Each is tried on a function's whole name, and on the shorter forms that reports show.
  void add(std::string_view option, Kind kind, const std::vector<std::string>& texts);
  bool empty() const { return rules_.empty(); }
  bool matches(StringId function);
  // Whether one of the names, and not of the patterns, is exactly this.
  bool is_named(std::string_view name);

  // As the user wrote them: "--focus=parse".
  std::vector<std::string> unused_rules() const;

 private:
  struct Rule {
    std::string_view option;
    Kind kind;
    std::string text;
    bool used = false;
  };

  const StringTable& strings_;
  std::vector<Rule> rules_;
  tsl::robin_map<StringId, bool> known_;
};

}  // namespace cairn
