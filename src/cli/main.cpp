#include <csignal>
#include <cstdio>
#include <exception>
#include <new>

#include "base/error.h"
#include "base/plain_text.h"
#include "cli/commands.h"
#include "cli/help.h"
#include "cli/input.h"
#include "cli/program_words.h"
#include "record/launch/program.h"

namespace cairn::cli {
namespace {

// A write past `ulimit -f` then fails as one to a full disk does. Unlike SIG_IGN, a handler is not
// inherited by the programs that cairn starts.
void survive_file_size_limit() {
  if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
}

int dispatch(int argc, char** argv) {
  CLI::App app("cairn: a heap profiler that counts every allocation at nearly native speed",
               "cairn");
  app.set_version_flag("--version", "cairn " CAIRN_VERSION);
  app.require_subcommand(1);
  std::vector<std::string> program;
  add_run_command(app, program);
  add_massif_command(app, {argv, static_cast<std::size_t>(argc)});
  add_attach_command(app);
  add_snapshot_command(app);
  add_top_command(app);
  add_symbolize_command(app);
  add_summary_command(app);
  add_tree_command(app);
  add_churn_command(app);
  add_scan_commands(app);
  add_sites_command(app);
  add_report_command(app);
  add_diff_command(app);
  add_check_command(app);
  add_export_command(app);
  add_print_command(app, {argv, static_cast<std::size_t>(argc)});
  finish_help(app);
  if (argc == 1) {
    write_stdout(app.help());
    return kBadUsageOrInput;
  }

  const std::size_t own_words = count_own_words(app, {argv, static_cast<std::size_t>(argc)});
  program.assign(argv + own_words, argv + argc);
  try {
    app.parse(static_cast<int>(own_words), argv);
  } catch (const CLI::RuntimeError& ended) {
    return ended.get_exit_code();
  } catch (const CLI::ParseError& error) {
    if (argc > 1 && argv[1][0] != '-' && app.get_subcommands().empty()) {
      throw Error("there is no command `{}`; `cairn --help` lists them", argv[1]);
    }
    return app.exit(error) == 0 ? 0 : kBadUsageOrInput;
  }
  return 0;
}

}  // namespace
}  // namespace cairn::cli

int main(int argc, char** argv) {
  cairn::cli::survive_file_size_limit();
  try {
    return cairn::cli::dispatch(argc, argv);
  } catch (const cairn::StartError& error) {
    std::fprintf(stderr, "cairn: %s\n", cairn::printable(error.what()).c_str());
    return error.exit_status();
  } catch (const std::bad_alloc&) {
    std::fputs("cairn: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cairn: %s\n", cairn::printable(error.what()).c_str());
  }
  return cairn::cli::kBadUsageOrInput;
}
