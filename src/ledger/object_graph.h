#pragma once

// A scan of a JVM is a file in the recording's folder: a GraphHeader, then its objects as
// ListedBlocks, its GraphEdges and its GraphRoots, and last its names, each ended by a NUL.

#include <cstdint>
#include <string>

#include "ledger/heap_copy.h"

namespace cairn::ledger {

struct GraphHeader {
  std::uint64_t microseconds;
  std::uint64_t objects;
  std::uint64_t edges;
  std::uint64_t roots;
  std::uint64_t name_bytes;
  std::uint64_t failure;  // A name; the first is empty.
};

struct GraphEdge {
  std::uint32_t from;  // An object, or after those a root.
  std::uint32_t to;
  std::uint32_t field : 31;  // A name.
  std::uint32_t is_incidental : 1;
};

struct GraphRoot {
  enum Kind : std::uint32_t { static_field, stack, runtime };
  Kind kind;
  std::uint32_t name;
};

inline std::string graph_file_name(std::uint32_t ledger, bool is_exit) {
  return std::to_string(ledger) + (is_exit ? ".exit-graph" : ".peak-graph");
}

}  // namespace cairn::ledger
