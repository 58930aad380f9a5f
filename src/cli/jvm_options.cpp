#include "cli/jvm_options.h"

namespace cairn::cli {

void add_jvm_options(CLI::App& run, ledger::Settings& settings) {
  CLI::Option* const jvm =
      run.add_flag("--jvm", settings.jvm,
                   "Record the Java heap of every JVM that starts, to a depth of 20 by default")
          ->excludes("--pages", "--no-children", "--stacks", "--seed");
  add_forced_gc_option(run, jvm);
}

void add_forced_gc_option(CLI::App& command, CLI::Option* jvm) {
  command.add_flag("--no-forced-gc")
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
