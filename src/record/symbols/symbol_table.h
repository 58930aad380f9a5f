#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "record/symbols/elf_file.h"
#include "record/symbols/name_options.h"
#include "record/symbols/range_index.h"

namespace cairn {

// The functions that ELF symbol tables name. The files and options must outlive it.
class SymbolTable {
 public:
  SymbolTable(const std::vector<const ElfFile*>& files, const NameOptions& options);

  // Empty unless a symbol covers the address by its size.
  std::string_view function_at(std::uint64_t address);
  // Whether functions of different names share this code, as after identical code folding.
  bool is_folded(std::uint64_t address) const;
  // Visits each defined variable, once for each table that lists it.
  void for_each_variable(
      const std::function<void(const Elf64_Sym&, std::string_view name)>& visit) const;
  // Whether a table was left out, as damaged or compressed.
  bool lacks_a_table() const { return lacks_a_table_; }

 private:
  struct Source {
    std::string_view symbols;
    std::string_view names;
  };
  struct SymbolId {
    std::uint32_t source;
    std::uint32_t index;
  };
  struct Symbol {
    std::string_view name;
    std::string_view version;  // With its @ or @@.
    bool is_local;
  };
  using Index = RangeIndex<SymbolId>;

  Symbol symbol(SymbolId id) const;
  bool is_better(const Index::Range& a, const Index::Range& b) const;
  std::string display_name(const Symbol& symbol) const;

  const NameOptions& options_;
  std::vector<Source> sources_;
  Index index_;
  std::deque<std::string> names_;
  tsl::robin_map<std::uint64_t, std::string_view> name_by_symbol_;
  bool lacks_a_table_ = false;
};

}  // namespace cairn
