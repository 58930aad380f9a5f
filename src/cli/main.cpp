#include <cstdio>
#include <exception>
#include <new>

#include "cli/commands.h"

namespace cairn::cli {
namespace {

int dispatch(int argc, char** argv) {
  CLI::App app("cairn: a heap profiler that counts every allocation at nearly native speed",
               "cairn");
  app.set_version_flag("--version", "cairn " CAIRN_VERSION);
  app.require_subcommand(1);
  add_summary_command(app);
  add_export_command(app);
  add_print_command(app, {argv, static_cast<std::size_t>(argc)});

  try {
    app.parse(argc, argv);
  } catch (const CLI::RuntimeError& ended) {
    return ended.get_exit_code();
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kBadUsageOrInput;
  }
  return 0;
}

}  // namespace
}  // namespace cairn::cli

int main(int argc, char** argv) {
  try {
    return cairn::cli::dispatch(argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs("cairn: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cairn: %s\n", error.what());
  }
  return cairn::cli::kBadUsageOrInput;
}
