#include "support/scratch.h"

#include <sys/wait.h>

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/error.h"

namespace cairn::test {

namespace fs = std::filesystem;

fs::path source_dir() { return CAIRN_SOURCE_DIR; }
fs::path binary_dir() { return CAIRN_BINARY_DIR; }
fs::path corpus_dir() { return source_dir().parent_path() / "shared/corpus"; }

std::string read_file(const fs::path& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw Error("cannot read {}", path.string());
  std::ostringstream content;
  content << file.rdbuf();
  return std::move(content).str();
}

Scratch::Scratch() {
  std::string name = (fs::temp_directory_path() / "cairn-test-XXXXXX").string();
  if (::mkdtemp(name.data()) == nullptr) throw Error("mkdtemp: {}", std::strerror(errno));
  root_ = fs::canonical(name);
  path_ = root_ / "work";
  fs::create_directory(path_);
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

void Scratch::write(const fs::path& name, std::string_view content) const {
  fs::create_directories((path_ / name).parent_path());
  std::ofstream(path_ / name, std::ios::binary) << content;
}

Outcome Scratch::run(const std::string& script) const {
  ::setenv("SCRATCH", root_.c_str(), 1);
  ::setenv("SRC", source_dir().c_str(), 1);
  ::setenv("BUILD", binary_dir().c_str(), 1);
  ::setenv("CORPUS", corpus_dir().c_str(), 1);
  ::unsetenv("DEBUGINFOD_URLS");
  std::ofstream(root_ / "script") << script << '\n';
  const int status = std::system(
      R"(cd "$SCRATCH/work" && PATH="$BUILD/bin:$PATH" exec ${CAIRN_TEST_SHELL:-bash} ../script )"
      "</dev/null >../out 2>../err");
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
          read_file(root_ / "out"), read_file(root_ / "err")};
}

std::string Scratch::must(const std::string& script) const {
  Outcome outcome = run("set -eo pipefail\n" + script);
  if (outcome.status != 0) {
    throw Error("status {} from: {}\n{}{}", outcome.status, script, outcome.out, outcome.err);
  }
  return std::move(outcome.out);
}

}  // namespace cairn::test
