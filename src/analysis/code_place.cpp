#include "analysis/code_place.h"

#include <fmt/format.h>
#include "analysis/languages/language_rules.h"

namespace cairn {

std::vector<CodePlace> places_of(const Profile& profile, const Frame& frame) {
  const std::uint64_t offset = frame.address - profile.modules[frame.module].load_bias;
  if (frame.locations.empty()) return {{{}, frame.module, offset, frame.language}};
  std::vector<CodePlace> places;
  places.reserve(frame.locations.size());
  for (const Location& location : frame.locations) {
    places.push_back({location, frame.module, location.function == StringId::empty ? offset : 0,
                      frame.language});
  }
  return places;
}

std::vector<CodePlace> trace_of(const Profile& profile, StackId stack) {
  std::vector<CodePlace> trace;
  for (; stack != StackId::empty; stack = profile.stacks[stack].caller) {
    const std::vector<CodePlace> places =
        places_of(profile, profile.frames[profile.stacks[stack].frame]);
    trace.insert(trace.end(), places.begin(), places.end());
  }
  return trace;
}

Relevance relevance_of(const Profile& profile, const CodePlace& place) {
  return rules_of(place.language).relevance(profile, place);
}

std::string name_of(const Profile& profile, const CodePlace& place) {
  if (place.location.function != StringId::empty) {
    return std::string(profile.strings[place.location.function]);
  }
  if (place.module == ModuleId::none) {
    if (place.offset != 0) return fmt::format("{:#x}", place.offset);
    return profile.subject == Subject::pages ? "(mapped at the start)" : "(unknown)";
  }
  const Module& module = profile.modules[place.module];
  // Massif's files do not say where a module was loaded.
  if (module.names == NameSource::unknown && module.load_bias == 0) {
    return fmt::format("{:#x} in {}", place.offset, module.name());
  }
  return fmt::format("{}+{:#x}", module.name(), place.offset);
}

std::string brief_name_of(const Profile& profile, const CodePlace& place) {
  return rules_of(place.language).brief_name(name_of(profile, place));
}

}  // namespace cairn
