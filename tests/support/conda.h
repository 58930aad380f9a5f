#pragma once

#include <filesystem>
#include <string>

#include "support/scratch.h"

namespace cairn::test {

// A file of the packages in scripts/conda-packages.txt, such as "bin/valgrind". If it does not
// exist, a test skips with `no_conda_packages` as its reason.
inline std::string conda_file(const std::filesystem::path& name) {
  return source_dir() / "build/conda" / name;
}

inline constexpr const char* no_conda_packages = "scripts/install-conda-packages has not run";

}  // namespace cairn::test
