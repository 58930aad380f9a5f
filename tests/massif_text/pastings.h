#pragma once

#include <fmt/core.h>

#include <functional>
#include <sstream>

#include "massif_text/profiles.h"

namespace cairn::test {

// From a line and its number to what stands in its place.
using Pasting = std::function<std::string(int, const std::string&)>;

inline std::string with_each_line(const std::string& text, const Pasting& change) {
  std::istringstream lines(text);
  std::string changed;
  int number = 0;
  for (std::string line; std::getline(lines, line);) changed += change(++number, line);
  return changed;
}

inline std::string collapsed(const std::string& line) {
  std::istringstream words(line);
  std::string joined;
  for (std::string word; words >> word;) joined += (joined.empty() ? "" : " ") + word;
  return joined;
}

// The ways in which pages, mails and editors change a line.
inline const std::vector<Pasting> kPastings = {
    [](int, const std::string& line) { return line + " \r\n\r\n"; },
    [](int, const std::string& line) { return "> " + line + "\n"; },
    [](int, const std::string& line) { return "    " + line + "\n"; },
    [](int, const std::string& line) { return collapsed(line) + "\n"; },
    [](int, const std::string& line) { return replaced(line, "  ", " ") + "\n"; },
    [](int at, const std::string& line) { return fmt::format("{:6}\t{}\n", at, line); },
    [](int at, const std::string& line) { return fmt::format("{}{}\n", at, line); },
    [](int at, const std::string& line) { return fmt::format("{:<3}| {}\n", at, line); },
    [](int at, const std::string& line) {
      return collapsed(fmt::format("{}: {}", at, line)) + "\n";
    },
    [](int at, const std::string& line) {
      return fmt::format("{:4} {}\n", at, replaced(line, " ", "\xC2\xA0"));
    },
    [](int at, const std::string& line) {
      const bool is_blank = line.find_first_not_of("| ") == line.npos;
      return is_blank ? "" : fmt::format("{}\n{}\n", at, collapsed(line));
    },
};

}  // namespace cairn::test
