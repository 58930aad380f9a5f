#pragma once

#include <cstdint>
#include <span>

#include "guest/base/loaded_object.h"
#include "guest/native/allocators/detour.h"

// Under `cairn attach`, lists every change to the program's code, so that cairn can undo it. The
// caller has the loader's lock.
namespace cairn::guest {

// For `before_overwrite`.
Overwrite note_code_change(std::uintptr_t address, std::span<const std::byte> content);
void note_moved_instructions(std::uintptr_t function, const Detour& detour);
void forget_unloaded_changes();

// While it lives, changes are only listed: the code may be running.
class DeferredChanges {
 public:
  DeferredChanges() { is_on_ = true; }
  DeferredChanges(const DeferredChanges&) = delete;
  DeferredChanges& operator=(const DeferredChanges&) = delete;
  ~DeferredChanges() { is_on_ = false; }

  static bool is_on() { return is_on_; }

 private:
  static inline constinit bool is_on_ = false;
};

}  // namespace cairn::guest
