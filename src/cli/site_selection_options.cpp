#include "cli/site_selection_options.h"

namespace cairn::cli {

void add_site_selection_options(CLI::App& command, SiteSelection& selection) {
  const std::string group = "A part of the heap, as the HTML page selects it";
  // Not as vectors or optionals, where CLI11 would take "[abc]" for a list, and "" for no value.
  const auto add = [&](const char* name, const char* value_name, const char* help,
                       const std::function<void(const std::string&)>& take) {
    command.add_option_function<std::string>(name, take, help)
        ->trigger_on_parse()
        ->type_name(value_name)
        ->group(group);
  };
  add("--search", "TEXT", "Sites with this in their type, or in a function, file or file:line",
      [&](const std::string& text) { selection.search = text; });
  add("--line", "FUNCTION[@FILE:LINE]", "Sites that are blamed on this place",
      [&](const std::string& text) { selection.line = text; });
  add("--type", "NAME", "Sites of this type",
      [&](const std::string& text) { selection.type = text; });
  add("--path", "FUNCTION[@FILE]", "Stacks that start with this frame; repeat it for the next",
      [&](const std::string& text) { selection.path.push_back(text); });
  command.add_flag("--bottom-up", selection.is_bottom_up, "--path starts at the allocation")
      ->group(group);
  command.add_flag("--all-frames", selection.has_library_frames, "--path lists every frame")
      ->group(group);
}

}  // namespace cairn::cli
