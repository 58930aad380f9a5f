#include <fmt/format.h>

#include <memory>

#include "analysis/known_code.h"
#include "base/error.h"
#include "base/output_file.h"
#include "base/plain_text.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "formats/cairn/cairn_writer.h"
#include "formats/load.h"
#include "record/session/naming.h"
#include "record/symbols/debug_index.h"

namespace cairn::cli {
namespace {

struct SymbolizeArguments {
  std::string file;
  std::string output;
  std::vector<std::string> debug_folders;
  std::string sysroot;
};

NameOptions name_options_of(const SymbolizeArguments& arguments) {
  NameOptions options = name_options_with(arguments.debug_folders);
  options.is_later = true;
  if (arguments.sysroot.empty()) return options;
  if (std::error_code ignored; !std::filesystem::is_directory(arguments.sysroot, ignored)) {
    throw Error("--sysroot={}: there is no such folder", arguments.sysroot);
  }
  options.sysroot = arguments.sysroot;
  options.debug_folders.insert(options.debug_folders.begin(), arguments.sysroot + "/usr/lib/debug");
  return options;
}

void symbolize(const SymbolizeArguments& arguments) {
  const NameOptions options = name_options_of(arguments);
  check_output_file(arguments.output);
  std::optional<Progress> progress("naming frames");
  Profile profile = load_profile(arguments.file);
  if (profile.digest || profile.subject == Subject::java_objects ||
      !profile.has(Measure::short_lived)) {
    throw Error("{} has no build ids to find names by: only a native profile of cairn run has them",
                arguments.file);
  }
  const LaterNames names = name_again(profile, options);
  const bool lacks_names = std::ranges::any_of(profile.modules, [](const Module& module) {
    return !module.path.empty() && !is_system_module(module.path) &&
           module.names != NameSource::debug_info;
  });
  if (names.gained.empty() && (lacks_names || !names.reasons.empty())) {
    throw Error(
        "no names were added: {}",
        names.reasons.empty()
            ? "no file has the build id of a module that lacks them; name a folder that has "
              "one with --debug-dir, or set DEBUGINFOD_URLS"
            : fmt::format("{}", fmt::join(names.reasons, "; ")));
  }
  write_output_file(arguments.output, write_cairn(profile), {Readers::of_path(arguments.file)});
  progress.reset();
  for (const std::string& reason : names.reasons) print_warning(reason);
  for (const std::string& warning : profile.warnings) print_warning(warning);
  std::vector<std::string_view> gained;
  gained.reserve(names.gained.size());
  for (const ModuleId id : names.gained) gained.push_back(profile.modules[id].name());
  fmt::print(stderr, "cairn: {}\n",
             gained.empty()
                 ? "no names were added, as none that it lacks were found"
                 : printable(fmt::format("added names for {}", fmt::join(gained, ", "))));
}

}  // namespace

NameOptions name_options_with(const std::vector<std::string>& debug_folders) {
  NameOptions options;
  if (!debug_folders.empty()) options.debug_index = std::make_shared<DebugIndex>(debug_folders);
  return options;
}

void add_debug_folder_option(CLI::App& command, std::vector<std::string>& folders) {
  command
      .add_option_function<std::string>(
          "--debug-dir", [&folders](const std::string& folder) { folders.push_back(folder); },
          "Also take debug information from any file under this folder; may be repeated")
      ->trigger_on_parse()
      ->type_name("DIR");
}

void add_symbolize_command(CLI::App& app) {
  const auto arguments = std::make_shared<SymbolizeArguments>();
  CLI::App& command = *app.add_subcommand(
      "symbolize", "Add functions, lines and types to the profile of a stripped program");
  command.add_option("FILE", arguments->file, "A .cairn file")->required()->type_name("");
  command.add_option("-o,--output", arguments->output, "The profile to write; it may be FILE")
      ->required()
      ->type_name("FILE");
  add_debug_folder_option(command, arguments->debug_folders);
  command
      .add_option("--sysroot", arguments->sysroot,
                  "A copy of the file system that the program ran in, such as its container's")
      ->type_name("DIR");
  command.callback([arguments] { symbolize(*arguments); });
}

}  // namespace cairn::cli
