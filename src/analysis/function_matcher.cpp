#include "analysis/function_matcher.h"

#include <fmt/core.h>
#include <fnmatch.h>

#include "analysis/function_name.h"

namespace cairn {

void FunctionMatcher::add(std::string_view option, Kind kind,
                          const std::vector<std::string>& texts) {
  for (const std::string& text : texts) rules_.push_back({option, kind, text});
  known_.clear();
}

bool FunctionMatcher::matches(StringId function) {
  if (rules_.empty() || function == StringId::empty) return false;
  if (const auto known = known_.find(function); known != known_.end()) return known->second;
  const std::string_view whole = strings_[function];
  bool matched = false;
  for (const std::string& form :
       {std::string(whole), std::string(without_suffixes(whole)),
        std::string(without_signature(whole)), short_function_name(whole)}) {
    for (Rule& rule : rules_) {
      if ((rule.kind != Kind::pattern && rule.text == form) ||
          (rule.kind != Kind::name && ::fnmatch(rule.text.c_str(), form.c_str(), 0) == 0)) {
        matched = rule.used = true;
      }
    }
  }
  return known_[function] = matched;
}

bool FunctionMatcher::is_named(std::string_view name) {
  bool matched = false;
  for (Rule& rule : rules_) {
    if (rule.kind != Kind::pattern && rule.text == name) matched = rule.used = true;
  }
  return matched;
}

std::vector<std::string> FunctionMatcher::unused_rules() const {
  std::vector<std::string> unused;
  for (const Rule& rule : rules_) {
    if (!rule.used) unused.push_back(fmt::format("{}={}", rule.option, rule.text));
  }
  return unused;
}

}  // namespace cairn
