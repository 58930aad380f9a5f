#pragma once

#include <cstdint>

#include "guest/recorder/ledger_file.h"

namespace cairn::guest {

// The rows under one parent form a digital search tree: each bit of the key picks one of a row's
// two `siblings`. It never rebalances or moves, so it can be searched while another thread adds.
//
// Returns the link that leads to the row that `matches`, or the empty link where it belongs.
template <class Row, class Matches>
[[gnu::always_inline]] inline std::uint32_t& find_sibling(ledger::Table table, std::uint32_t& root,
                                                          std::uint64_t key, std::uint32_t& found,
                                                          const Matches& matches) {
  std::uint32_t* link = &root;
  while ((found = ledger::load(*link)) != 0) {
    Row& row = own_ledger.rows<Row>(table)[found];
    if (matches(row)) break;
    link = &row.siblings[key & 1];
    key >>= 1;
  }
  return *link;
}

}  // namespace cairn::guest
