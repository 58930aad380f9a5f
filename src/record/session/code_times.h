#pragma once

#include "profile/profile.h"

namespace cairn {

// Notes when the recording began and when each module's file was written, by which a report can
// tell that a source file was edited later.
void note_code_times(Profile& profile);

}  // namespace cairn
