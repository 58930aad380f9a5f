#include "view/page/browser.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <fstream>
#include <thread>

#include "analysis/processes.h"
#include "base/error.h"
#include "base/output_file.h"
#include "base/plain_text.h"
#include "view/page/report.h"

namespace cairn {
namespace {

// In a session of its own, without the caller's streams, so that it holds up no pipeline.
int spawn_detached(pid_t& pid, std::string program, std::string argument) {
  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  int error = 0;
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (error != 0) break;
    error = ::posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  sigset_t no_signals;
  ::sigemptyset(&no_signals);
  posix_spawnattr_t attributes;
  ::posix_spawnattr_init(&attributes);
  ::posix_spawnattr_setsigmask(&attributes, &no_signals);
  ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  const std::array<char*, 3> words = {program.data(), argument.data(), nullptr};
  if (error == 0) {
    error = ::posix_spawnp(&pid, words[0], &actions, &attributes, words.data(), environ);
  }
  ::posix_spawnattr_destroy(&attributes);
  ::posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

std::filesystem::path report_name_for(std::filesystem::path profile) {
  return profile.extension() == ".cairn" ? profile.replace_extension(".html") : profile += ".html";
}

bool is_other_than_report(const std::filesystem::path& page) {
  std::error_code ignored;
  if (!std::filesystem::exists(std::filesystem::symlink_status(page, ignored))) return false;
  if (!std::filesystem::is_regular_file(page, ignored)) return true;
  std::string start(1024, '\0');
  std::ifstream(page).read(start.data(), std::ssize(start));
  // As web/bundle.js begins every page.
  return !start.starts_with("<!doctype html>") ||
         start.find("content=\"default-src 'none'; img-src data:;") == std::string::npos ||
         start.find("<title>cairn</title>") == std::string::npos;
}

void open_in_browser(const std::filesystem::path& page) {
  const char* const chosen = std::getenv("BROWSER");
  const std::string program = chosen != nullptr && *chosen != '\0' ? chosen : "xdg-open";
  pid_t pid = 0;
  if (const int error = spawn_detached(pid, program, std::filesystem::absolute(page))) {
    throw Error("cannot start {}: {}; set BROWSER, or open the page yourself", program,
                std::strerror(error));
  }
  // A launcher ends at once, and says whether it worked. A browser goes on.
  using namespace std::chrono_literals;
  int status = 0;
  for (auto waited = 0ms; waited < 1s && ::waitpid(pid, &status, WNOHANG) == 0; waited += 10ms) {
    std::this_thread::sleep_for(10ms);
  }
  if (status != 0)
    throw Error("{} could not open the page; set BROWSER, or open it yourself", program);
}

std::string write_and_open_report(const Profile& profile,
                                  const std::filesystem::path& profile_name) {
  std::error_code ignored;
  const std::filesystem::path page =
      report_name_for(std::filesystem::is_other(profile_name, ignored) ? "report" : profile_name);
  std::string lines;
  try {
    if (is_other_than_report(page)) {
      throw Error("{} exists, and is not a cairn report; write one with cairn report -o",
                  page.string());
    }
    write_output_file(page,
                      render_report(profile, {choose_process(profile, ""), profile_name}).html,
                      {Readers::of_path(profile_name)});
    lines = fmt::format("cairn: wrote {}\n", printable(page.string()));
    open_in_browser(page);
  } catch (const Error& failure) {
    lines += fmt::format("cairn: warning: {}\n", printable(failure.what()));
  }
  return lines;
}

}  // namespace cairn
