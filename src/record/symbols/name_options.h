#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace cairn {

class DebugIndex;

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
  std::shared_ptr<DebugIndex> debug_index;  // Null without --debug-dir.
  // Set if the modules were loaded at another time, and perhaps on another machine. A file then has
  // to prove by its build id that it is the same. Its path is tried under `sysroot` first.
  bool is_later = false;
  std::string sysroot;
  // Unless null, gives other paths to try for a module's file: ones that lead through its process.
  std::function<std::vector<std::string>(const std::string& path)> paths_in_process;
  bool is_in_other_root = false;  // A file at the module's own path may then be unrelated.
};

}  // namespace cairn
