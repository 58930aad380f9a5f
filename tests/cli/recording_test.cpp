#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/scratch.h"

namespace cairn::test {
namespace {

class Recording : public testing::Test {
 protected:
  Recording() { scratch.must("cp $SRC/tests/cli/programs/* ."); }

  nlohmann::json record(const std::string& command) const {
    return nlohmann::json::parse(scratch.must("cairn run -o ../a.cairn -- " + command +
                                              " >/dev/null; cairn summary --json ../a.cairn"));
  }

  void expect_marked_lines_blamed(const std::string& compiler, const std::string& source) const {
    SCOPED_TRACE(compiler);
    scratch.must(compiler + " -g -o program " + source);
    const std::string expected =
        scratch.must("grep -Hn '// blamed$' " + source + " | cut -d: -f1,2");
    const nlohmann::json summary = record("./program");
    std::string found;
    for (const nlohmann::json& holder : summary["holders"]) {
      if (found.size() >= expected.size()) break;
      const std::filesystem::path file =
          holder["file"].is_null() ? "" : holder["file"].get<std::string>();
      found += file.filename().string() + ":" + holder["line"].dump() + "\n";
    }
    EXPECT_EQ(found, expected);
    if (source.ends_with(".cpp")) {
      EXPECT_EQ(summary["live_bytes_at_exit"], 0);
    }
  }

  Scratch scratch;
};

TEST_F(Recording, BlamesTheUsersLinesFromGcc) {
  expect_marked_lines_blamed("g++ -O0", "containers.cpp");
  expect_marked_lines_blamed("g++ -O2 -static-libstdc++", "containers.cpp");
}

TEST_F(Recording, BlamesTheUsersLinesFromClang) {
  expect_marked_lines_blamed("clang++ -O2", "containers.cpp");
}

TEST_F(Recording, BlamesTheUsersLinesFromRustc) {
  if (!scratch.has_program("rustc")) GTEST_SKIP() << "rustc is not installed";
  expect_marked_lines_blamed("rustc", "containers.rs");
  expect_marked_lines_blamed("rustc -O", "containers.rs");
}

TEST_F(Recording, LeavesAtExitWhatMemcheckDoes) {
  // The copy of libc has nothing by which its debug symbols could be found.
  scratch.must(R"(
    gcc -O2 -g -o program runtime_blocks.c
    mkdir bare
    objcopy -R .note.gnu.build-id -R .gnu_debuglink $(gcc -print-file-name=libc.so.6) bare/libc.so.6
    gcc -O2 -g -o bare_program runtime_blocks.c -Wl,-rpath,$PWD/bare)");
  const auto in_use = [&](const std::string& arguments) {
    return std::stoll(scratch.must("valgrind ./program " + arguments +
                                   R"( 2>&1 | tr -d , | grep -oP 'in use at exit: \K\d+')"));
  };
  // Even after libc has freed all that it can, the loader holds on to a few blocks.
  const long long leaked = in_use("leak") - in_use("");
  for (const std::string program : {"./program", "./bare_program"}) {
    EXPECT_EQ(record(program)["live_bytes_at_exit"], 0) << program;
    EXPECT_EQ(record(program + " leak")["live_bytes_at_exit"], leaked) << program;
  }
}

}  // namespace
}  // namespace cairn::test
