#include "cli/recording_options.h"

#include "analysis/quantity.h"
#include "base/error.h"

namespace cairn::cli {

void add_python_option(CLI::App& command, ledger::Settings& settings) {
  settings.python = true;
  command.add_flag_callback(
      "--no-python", [&settings] { settings.python = false; },
      "Record Python as any native program, without its lines and small objects");
}

void add_stack_options(CLI::App& command, ledger::Settings& settings) {
  command.add_option("--depth", settings.depth, "Frames kept of each stack")
      ->check(CLI::Range(1U, ledger::kMaxDepth))
      ->capture_default_str();
  command
      .add_option("--max-stacks", settings.max_stacks, "Distinct stacks kept whole, per process")
      ->check(CLI::Range(1U, ledger::kMaxStacks))
      ->capture_default_str();
}

CLI::Option* add_sample_option(CLI::App& command, ledger::Settings& settings) {
  const auto set_interval = [&settings](const std::string& size) {
    const std::uint64_t bytes = parse_size(size).value_or(0);
    if (bytes == 0 || bytes > 1 << 30) {
      throw Error("--sample={}: expected a size such as 512K, up to 1G", size);
    }
    settings.sample_bytes = static_cast<std::uint32_t>(bytes);
  };
  return command
      .add_option_function<std::string>(
          "--sample", set_interval,
          "Estimate, from one block in about so many allocated bytes, such as 512K")
      ->type_name("SIZE");
}

}  // namespace cairn::cli
