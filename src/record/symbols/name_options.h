#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace cairn {

struct NameOptions {
  enum class Style : std::uint8_t {
    qualified,  // Every function with its scopes; files as normalised paths.
    massif,     // Functions, files and lines as Valgrind 3.19 gives them.
  };

  Style style = Style::qualified;
  bool demangle = true;
  bool inlined = true;     // If false, one location: the real function at the innermost line.
  bool lines = true;       // If false, only symbol tables are read, and no DWARF.
  bool debuginfod = true;  // If false, DEBUGINFOD_URLS is ignored.
  // Where separate debug files are installed.
  std::vector<std::string> debug_folders = {"/usr/lib/debug"};
};

}  // namespace cairn
