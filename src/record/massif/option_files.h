#pragma once

#include <string>
#include <vector>

namespace cairn::massif {

struct OptionSource {
  std::string name;
  std::vector<std::string> words;
};

// ~/.valgrindrc, VALGRIND_OPTS and ./.valgrindrc, in that order. A file that is there but is not
// read adds a warning.
std::vector<OptionSource> read_option_sources(std::vector<std::string>& warnings);

}  // namespace cairn::massif
