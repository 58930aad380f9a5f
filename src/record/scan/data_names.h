#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "record/scan/heap_graph.h"
#include "record/symbols/symbolizer.h"

namespace cairn {

// Names variables and members from the debug information of the user's own modules.
class DataNames {
 public:
  explicit DataNames(Symbolizer& symbolizer);
  ~DataNames();

  struct Declaration {
    std::string file;
    std::uint32_t line = 0;
  };
  Declaration declaration_of(const Module& module, std::uint64_t address);

  // These give a path such as "cache.entries", or nothing.
  std::string member_of_variable(const Module& module, std::uint64_t address, std::uint64_t offset);
  std::string member_of_type(const Module& module, std::string_view type, std::uint64_t offset);

 private:
  struct Entries;
  Entries* entries_of(const Module& module);

  Symbolizer& symbolizer_;
  std::map<std::pair<std::string, std::string>, std::unique_ptr<Entries>> modules_;
};

// As the source has it, without what the compiler adds.
std::string name_of_variable(std::string_view symbol);

}  // namespace cairn
