#pragma once

#include <charconv>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/plain_text.h"

namespace cairn::massif {

// One --name=value. Its methods throw an Error that names it if the value is bad.
class Setting {
 public:
  explicit Setting(std::string_view word)
      : word_(word), name_(word.substr(0, word.find('='))), value_(word.substr(name_.size() + 1)) {}

  std::string_view word() const { return word_; }
  std::string_view name() const { return name_; }
  std::string text() const { return std::string(value_); }

  [[noreturn]] void refuse(std::string_view why) const {
    throw Error("Bad option: {}: {}", printable(word_), why);
  }

  bool yes_or_no() const {
    if (value_ != "yes" && value_ != "no") refuse("expected yes or no");
    return value_ == "yes";
  }

  template <class Number>
  Number number(Number least, Number most) const {
    const std::string_view digits = value_.substr(value_.starts_with('+') ? 1 : 0);
    Number number{};
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
    if (error != std::errc() || end != digits.end() || !(number >= least && number <= most)) {
      refuse(fmt::format("expected a number from {} to {}", least, most));
    }
    return number;
  }

  std::string file_pattern() const {
    if (value_.empty()) refuse("expected the name of a file");
    return text();
  }

 private:
  std::string_view word_;
  std::string_view name_;
  std::string_view value_;
};

}  // namespace cairn::massif
