#pragma once

#include <string>

#include "formats/massif/massif_series.h"

namespace cairn {

// One process as a massif.out file. Throws if the profile lacks the unit of time.
std::string write_massif(const Profile& profile, const Process& process,
                         const MassifFileOptions& options);

}  // namespace cairn
