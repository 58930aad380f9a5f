#pragma once

#include <memory>

#include "profile/profile.h"
#include "record/symbols/name_options.h"

namespace cairn {

class ModuleNames;

// Gives frames their functions, files, lines and inlined calls. Files that are missing, damaged or
// from another build give fewer names, never an error. A module with no build id is taken on trust.
// One Symbolizer can serve many profiles, from one thread at a time.
class Symbolizer {
 public:
  explicit Symbolizer(NameOptions options = {});
  Symbolizer(Symbolizer&&) noexcept;
  Symbolizer& operator=(Symbolizer&&) noexcept;
  ~Symbolizer();

  // Maps the module's file now, so that it keeps its names if it is deleted or replaced later.
  void hold(const Module& module);
  // Fills the frame's locations, unless it has some.
  void name_frame(Profile& profile, FrameId id);
  // Does that for every frame, sets each Module::names, and calls add_warnings().
  void name_frames(Profile& profile);
  // Warns of each module whose debug information exists but, so far as it was needed, could not be
  // read.
  void add_warnings(Profile& profile);
  // The module's files and tables. They last until this is next asked about that module.
  ModuleNames& names_of(const Module& module);

 private:
  class Modules;
  std::unique_ptr<Modules> modules_;
};

// How the warning about that begins.
std::string unreadable_debug_info_of(const Module& module);

}  // namespace cairn
