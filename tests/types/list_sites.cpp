// Usage: list_sites PROFILE PROGRAM
// Prints each site's type and, after a tab, its stack's addresses in the program's file.
#include <fmt/core.h>

#include "formats/load.h"

int main(int, char** argv) {
  using namespace cairn;
  const Profile profile = load_profile(argv[1]);
  for (const Site& site : profile.processes[0].sites) {
    fmt::print("{}\t", profile.strings[site.type]);
    for (StackId id = site.stack; id != StackId::empty; id = profile.stacks[id].caller) {
      const Frame& frame = profile.frames[profile.stacks[id].frame];
      const Module& module = profile.modules[frame.module];
      if (module.path == argv[2]) fmt::print("{:#x} ", frame.address - module.load_bias);
    }
    fmt::print("\n");
  }
}
