#include "record/symbols/function_index.h"

#include <dwarf.h>

namespace cairn {
namespace {

bool has_code(Dwarf_Die& die) {
  return dwarf_hasattr(&die, DW_AT_low_pc) != 0 || dwarf_hasattr(&die, DW_AT_ranges) != 0;
}

}  // namespace

// Most functions are defined outside any class or other function, and most entries are inside one.
FunctionIndex::FunctionIndex(DwarfFile& dwarf, Dwarf_Die unit, NameOptions::Style style)
    : dwarf_(dwarf), unit_(unit), style_(style) {
  index_functions(Search::namespaces);
}

std::vector<Dwarf_Die> FunctionIndex::chain_at(std::uint64_t address) {
  const Index::Range* found = function_ranges_.find(address);
  if (found == nullptr && searched_ != Search::everywhere) {
    index_functions(Search::everywhere);
    found = function_ranges_.find(address);
  }
  if (found == nullptr) return {};

  Function& function = functions_[found->value];
  if (!function.calls) function.calls = index_calls(function.die);
  const Index::Range* innermost =
      function.calls->find(address, [](const auto& a, const auto& b) { return a.value > b.value; });
  std::vector<Dwarf_Die> chain;
  for (std::size_t call = innermost != nullptr ? innermost->value : no_caller; call != no_caller;
       call = calls_[call].caller) {
    chain.push_back(calls_[call].die);
  }
  chain.push_back(function.die);
  return chain;
}

bool FunctionIndex::is_shared(std::uint64_t address) const {
  std::size_t count = 0;
  function_ranges_.for_each_covering(address, [&](const Index::Range&) { ++count; });
  return count > 1;
}

void FunctionIndex::index_functions(Search search) {
  searched_ = search;
  functions_.clear();
  calls_.clear();
  std::vector<Index::Range> ranges;
  for (std::vector<Dwarf_Die> scopes = {unit_}; !scopes.empty();) {
    const Dwarf_Die scope = scopes.back();
    scopes.pop_back();
    dwarf_.visit_children(scope, [&](Dwarf_Die& die) {
      const int tag = dwarf_tag(&die);
      if (tag == DW_TAG_subprogram && has_code(die)) {
        dwarf_.visit_ranges(die, [&](std::uint64_t start, std::uint64_t end) {
          if (dwarf_.elf().is_code(start)) ranges.push_back({start, end, functions_.size()});
        });
        functions_.push_back({die});
      }
      if (should_enter(die, tag)) scopes.push_back(die);
    });
  }
  function_ranges_ = Index(std::move(ranges));
}

bool FunctionIndex::should_enter(Dwarf_Die& die, int tag) const {
  if (tag == DW_TAG_namespace || tag == DW_TAG_module) return true;
  if (searched_ != Search::everywhere || tag == DW_TAG_inlined_subroutine) return false;
  if (dwarf_haschildren(&die) <= 0) return false;
  // Valgrind jumps over what has no code if it can, and so sees nothing inlined into some lambdas.
  return style_ != NameOptions::Style::massif || has_code(die) ||
         dwarf_hasattr(&die, DW_AT_sibling) == 0;
}

FunctionIndex::Index FunctionIndex::index_calls(Dwarf_Die function) {
  std::vector<Index::Range> ranges;
  for (std::vector<InlinedCall> scopes = {{function, no_caller}}; !scopes.empty();) {
    const InlinedCall scope = scopes.back();
    scopes.pop_back();
    dwarf_.visit_children(scope.die, [&](Dwarf_Die& die) {
      switch (dwarf_tag(&die)) {
        case DW_TAG_inlined_subroutine:
          dwarf_.visit_ranges(die, [&](std::uint64_t start, std::uint64_t end) {
            ranges.push_back({start, end, calls_.size()});
          });
          scopes.push_back({die, calls_.size()});
          calls_.push_back({die, scope.caller});
          break;
        case DW_TAG_lexical_block:
        case DW_TAG_try_block:
        case DW_TAG_catch_block: scopes.push_back({die, scope.caller}); break;
        default: break;
      }
    });
  }
  return Index(std::move(ranges));
}

}  // namespace cairn
