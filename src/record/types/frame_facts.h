#pragma once

#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "profile/profile.h"
#include "record/symbols/symbolizer.h"
#include "record/types/inferred_type.h"
#include "record/types/names/call.h"
#include "record/types/pointer_uses.h"

namespace cairn::types {

// libc and the loader. Their variables say little, and cost more to unpack than a short run does.
bool is_c_runtime(const Module& module);

// What the modules' files say about a profile's frames, each found when it is first asked for.
class FrameFacts {
 public:
  FrameFacts(const Profile& profile, Symbolizer& symbolizer)
      : profile_(profile), symbolizer_(symbolizer), modules_(profile.modules.size()) {}

  // Innermost first, and never empty.
  const std::vector<Call>& calls_of(FrameId id);
  bool is_rust(FrameId id) const;
  // The function that the frame's instruction calls. Empty if that is not known.
  const std::string& callee_of(FrameId id);
  // What becomes of the block that it gets. Null if the code cannot be read.
  const PointerUses* uses_of(FrameId id);
  const BuiltClass& class_built_at(FrameId id);

 private:
  struct ModuleFacts {
    ModuleNames* names = nullptr;
    std::unique_ptr<Tracker> tracker;
    std::map<std::uint64_t, BuiltClass> classes;  // By vtable.
    std::map<std::pair<std::uint64_t, const char*>, std::string> callees;
  };

  std::uint64_t address_in_file(FrameId id) const;
  ModuleFacts& module_of(FrameId id);

  const Profile& profile_;
  Symbolizer& symbolizer_;
  std::vector<ModuleFacts> modules_;
  std::unordered_map<FrameId, std::vector<Call>> calls_;
};

}  // namespace cairn::types
