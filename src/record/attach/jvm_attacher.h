#pragma once

#include <memory>

#include "record/attach/attacher.h"
#include "record/attach/target.h"

namespace cairn {

// Loads the agent through HotSpot's own attach mechanism. Throws an Error at once, if the process
// has none.
std::unique_ptr<Attacher> make_jvm_attacher(const Target& target);

}  // namespace cairn
