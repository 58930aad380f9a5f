#pragma once

#include <optional>
#include <string>

#include "profile/profile.h"

namespace cairn {

// The quick way to a large massif.out that is only to be printed: read_massif_as_written, straight
// from the page cache. None unless the path is a regular file that starts as Massif's do;
// load_profile then reads it or says what is wrong.
std::optional<Profile> load_massif_as_written(const std::string& path);

}  // namespace cairn
