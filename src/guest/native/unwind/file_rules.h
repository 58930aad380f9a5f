#pragma once

#include <link.h>

#include <cstdint>

#include "guest/base/mutex.h"
#include "guest/base/object_file.h"
#include "guest/native/unwind/rule.h"

namespace cairn::guest {

// For code without .eh_frame, as -fno-asynchronous-unwind-tables leaves it. Its file may still tell
// how to unwind: by .debug_frame, or by a symbol at which a function sets up a frame pointer.
class FileRules {
 public:
  // The rule's kind is `unknown` if the file does not tell.
  Rule find(const link_map& map, std::uintptr_t address);
  // When a module has been unloaded.
  void forget() { map_ = nullptr; }
  // When no thread is in `find`.
  void release();

 private:
  // The file of the last module asked about stays mapped, since mapping costs far more than a
  // lookup. A thread that finds it in use maps the file again.
  Mutex mutex_;
  std::atomic<const link_map*> map_ = nullptr;
  ObjectFile* file_ = nullptr;
};

}  // namespace cairn::guest
