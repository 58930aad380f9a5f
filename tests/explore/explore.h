#pragma once

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/scratch.h"

namespace cairn::test {

using nlohmann::json;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class ExploreTest : public ::testing::Test, protected Scratch {
 protected:
  // Leaves ./prog, and its profile as p.cairn.
  void record(const std::string& source, const std::string& flags = "") const {
    must(std::string(source.ends_with(".c") ? "gcc" : "g++") + " -g -O1 -pthread -o prog " + flags +
         " $SRC/tests/explore/programs/" + source + " && cairn run -o p.cairn ./prog");
  }
  json ask(const std::string& arguments) const {
    return json::parse(must("cairn " + arguments + " --json"));
  }
};

// The first object of a list whose field starts with this text.
inline json entry_of(const json& list, const char* field, const std::string& start) {
  for (const json& entry : list) {
    if (entry[field].is_string() && entry[field].get<std::string>().starts_with(start))
      return entry;
  }
  throw std::runtime_error("there is no " + start + " in " + list.dump());
}

}  // namespace cairn::test
