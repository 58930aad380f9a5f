#pragma once

#include <cstdint>

#include "guest/session/ledger_file.h"

namespace cairn::guest {

// The rows under one parent form a digital search tree: each bit of the key picks one of a row's
// two `siblings`. It never rebalances or moves, so it can be searched while another thread adds.
//
// Returns the link that leads to the row that `matches`, or the empty link where it belongs.
template <class Row, class Matches>
[[gnu::always_inline]] inline std::uint32_t& find_sibling(const LedgerFile& file,
                                                          ledger::Table table, std::uint32_t& root,
                                                          std::uint64_t key, std::uint32_t& found,
                                                          const Matches& matches) {
  std::uint32_t* link = &root;
  while ((found = ledger::load(*link)) != 0) {
    Row& row = file.rows<Row>(table)[found];
    if (matches(row)) break;
    link = &row.siblings[key & 1];
    key >>= 1;
  }
  return *link;
}

// The same in the trie of stacks: `callee` becomes the node for `frame` under `caller`, or 0.
[[gnu::always_inline]] inline std::uint32_t& find_callee(const LedgerFile& file,
                                                         std::uint32_t caller, std::uint32_t frame,
                                                         std::uint32_t& callee) {
  std::uint32_t& callees = file.rows<ledger::Node>(ledger::kNodes)[caller].callees;
  return find_sibling<ledger::Node>(file, ledger::kNodes, callees, frame, callee,
                                    [&](const ledger::Node& row) { return row.frame == frame; });
}

// Adds that node unless it exists, and returns it; 0 if there is no room. One thread at a time.
inline std::uint32_t intern_callee(LedgerFile& file, std::uint32_t caller, std::uint32_t frame) {
  std::uint32_t node = 0;
  std::uint32_t& link = find_callee(file, caller, frame, node);
  if (node != 0) return node;
  node = file.count(ledger::kNodes);
  if (!file.append(ledger::kNodes, ledger::Node{caller, frame})) return 0;
  ledger::publish(link, node);
  return node;
}

}  // namespace cairn::guest
