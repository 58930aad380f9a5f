#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/diff/diff.h"

namespace cairn {

// A change in words. The names are the user's text, made printable.
struct ChangeWords {
  std::string amount;  // +4.50 MiB
  std::string function;
  std::string source;  // indexer.cpp:35
  std::string type;
  std::string how;  // same count, larger blocks
  // What more there is to say, each a phrase and a name: "was", "ingest".
  std::vector<std::pair<std::string, std::string>> notes;
  bool is_rest = false;  // It stands for many places, and `function` is not a name.
};

// At most `limit` changes, and then a row for the rest, so that the rows add up. With
// `as_holdings` they are changes from nothing, and are worded as plain amounts.
std::vector<ChangeWords> word_changes(const Diff& diff, Subject subject, std::size_t limit,
                                      bool as_holdings = false);

// "new", "gone", "same count, larger blocks", "10,000 more blocks".
std::string describe_growth(const Diff& diff, const Change& change, Subject subject);

// "30.7 MiB → 37.5 MiB, +6.72 MiB (+21.9%)".
std::string describe_totals(std::uint64_t before, std::uint64_t after, Metric metric);

}  // namespace cairn
