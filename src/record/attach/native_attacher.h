#pragma once

#include <memory>

#include "record/attach/attacher.h"
#include "record/attach/target.h"

namespace cairn {

// Loads the recorder by ptrace. Throws an Error at once, if it is plain that it may not.
std::unique_ptr<Attacher> make_native_attacher(const Target& target);

}  // namespace cairn
