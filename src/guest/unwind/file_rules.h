#pragma once

#include <link.h>

#include <cstdint>

#include "guest/base/object_file.h"
#include "guest/unwind/rule.h"

namespace cairn::guest {

// For code without .eh_frame, as -fno-asynchronous-unwind-tables leaves it. Its file may still tell
// how to unwind: by .debug_frame, or by a symbol at which a function sets up a frame pointer.
class FileRules {
 public:
  // Of the kind `unknown` if it does not.
  Rule find(const link_map& map, std::uintptr_t address);
  // When a module has been unloaded.
  void forget() { map_ = nullptr; }

 private:
  // The last module asked about, since looking is cheap beside mapping.
  const link_map* map_ = nullptr;
  ObjectFile* file_ = nullptr;
};

}  // namespace cairn::guest
