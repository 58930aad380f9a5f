#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace cairn::test {

std::filesystem::path source_dir();
std::filesystem::path binary_dir();
// Real profiles that belong to other people, beside the checkout. Tests skip if it is absent.
std::filesystem::path corpus_dir();

std::string read_file(const std::filesystem::path& path);

struct Outcome {
  int status = 0;  // As a shell reports it: 128 + the signal if one ended the command.
  std::string out;
  std::string err;
};

// A folder that lasts as long as the test.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }
  void write(const std::filesystem::path& name, std::string_view content) const;
  std::string read(const std::filesystem::path& name) const { return read_file(path_ / name); }

  // Runs a bash script here, with the built cairn on PATH, $SRC as the project's root, and
  // $CORPUS as corpus_dir(). CAIRN_TEST_SHELL may name a bash that runs on another machine.
  Outcome run(const std::string& script) const;
  // The script's stdout. Throws, and so fails the test, unless it exits with 0.
  std::string must(const std::string& script) const;
  bool has_program(const std::string& name) const { return run("command -v " + name).status == 0; }

 private:
  std::filesystem::path root_;
  std::filesystem::path path_;
};

}  // namespace cairn::test
