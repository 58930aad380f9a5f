#pragma once

#include "profile/profile.h"

namespace cairn {

// Valgrind's --xtree-memory writes Massif's format, but with a snapshot for each measure: live
// bytes, live blocks, allocated bytes and so on.
inline bool is_execution_tree(const Process& process) {
  return process.written_header && process.written_header->is_execution_tree;
}

// Leaves an execution tree with its one snapshot of live bytes. Other profiles stay as they are.
void keep_only_live_measure(Profile& profile);

}  // namespace cairn
