#include "cli/jvm_options.h"

#include "analysis/quantity.h"
#include "base/error.h"

namespace cairn::cli {

void add_jvm_options(CLI::App& run, ledger::Settings& settings) {
  CLI::Option* const jvm =
      run.add_flag("--jvm", settings.jvm,
                   "Record the Java heap of every JVM that starts, to a depth of 20 by default")
          ->excludes("--pages", "--no-children", "--stacks");
  const auto set_interval = [&settings](const std::string& size) {
    const std::uint64_t bytes = parse_size(size).value_or(0);
    if (bytes == 0 || bytes > 1 << 30) {
      throw Error("--sample={}: expected a size such as 512K, up to 1G", size);
    }
    settings.sample_bytes = static_cast<std::uint32_t>(bytes);
  };
  run.add_option_function<std::string>(
         "--sample", set_interval,
         "Estimate, from one Java object in about so many bytes, such as 512K")
      ->type_name("SIZE")
      ->needs(jvm);
  run.add_flag("--no-forced-gc")
      ->description("Do not pause a JVM to measure its peak, which is then uncertain")
      ->needs(jvm);
}

void apply_jvm_defaults(const CLI::App& run, ledger::Settings& settings) {
  if (!settings.jvm) return;
  settings.force_collections = settings.sample_bytes == 0 && run.count("--no-forced-gc") == 0;
  if (run.count("--depth") == 0) settings.depth = 20;
  // Interpreters that run on a JVM have very many.
  if (run.count("--max-stacks") == 0) settings.max_stacks = 1'000'000;
}

}  // namespace cairn::cli
