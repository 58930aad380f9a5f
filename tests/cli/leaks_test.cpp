#include <fmt/core.h>
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/scratch.h"

namespace cairn::test {
namespace {

class Leaks : public testing::Test, protected Scratch {
 protected:
  Leaks() { must("cp $SRC/tests/cli/programs/* ."); }

  nlohmann::json record(const std::string& command) const {
    return nlohmann::json::parse(must("cairn run -o a.cairn -- " + command +
                                      " >/dev/null </dev/null; cairn summary --json a.cairn"));
  }
  long leaked_by(const std::string& command) const { return record(command)["live_bytes_at_exit"]; }
  int check() const { return run("cairn check a.cairn --max-leaked=0").status; }
};

TEST_F(Leaks, AreNotWhatRustKeeps) {
  if (!has_program("rustc")) GTEST_SKIP() << "rustc is not installed";
  write("empty.rs", "fn main() {}");
  write("leaky.rs", "fn main() { std::mem::forget(std::hint::black_box(vec![1u8; 544])); }");
  for (const char* flags : {"", "-O -C strip=symbols"}) {
    must(fmt::format("rustc {0} empty.rs; rustc {0} leaky.rs", flags));
    EXPECT_EQ(leaked_by("./empty"), 0) << flags;
    EXPECT_EQ(check(), 0) << flags;
    EXPECT_EQ(leaked_by("./leaky"), 544) << flags;
  }
  for (const char* flags : {"", "-O -C strip=debuginfo"}) {
    must(fmt::format("rustc {} runtime_blocks.rs", flags));
    EXPECT_EQ(leaked_by("./runtime_blocks"), 0) << flags;
    EXPECT_EQ(leaked_by("./runtime_blocks leak"), 500) << flags;
  }
}

TEST_F(Leaks, AreNotThePoolOfAStrippedStaticLibstdcxx) {
  must(R"(cat >pool.cpp <<END
#include <cstdlib>
void* volatile block = std::getenv("LEAK") ? std::malloc(72704) : nullptr;
int main(int count, char**) { if (count > 1) throw 1; }
END
    g++ -O2 -s -static-libstdc++ -o pool pool.cpp
    g++ -O2 -s -static-libstdc++ -shared -fPIC -o libpool.so pool.cpp
    gcc -o user -L. -lpool -Wl,-rpath,$PWD)");
  for (const std::string program : {"./pool", "./user"}) {
    EXPECT_EQ(leaked_by(program), 0) << program;
    must("LEAK=1 cairn run -o a.cairn " + program);
    EXPECT_EQ(check(), 1) << program;
  }
}

TEST_F(Leaks, AreTheThreadsThatEndedUnjoined) {
  must("g++ -std=c++20 -g -O1 -pthread -o threads threads.cpp");
  EXPECT_EQ(leaked_by("./threads jdrjddrj"), 0);
  EXPECT_EQ(check(), 0);
  const nlohmann::json alone = record("./threads f");
  const long each = alone["live_bytes_at_exit"];
  EXPECT_GE(each, 256);
  EXPECT_EQ(check(), 1);
  EXPECT_EQ(alone["allocations"], record("./threads j")["allocations"]);

  // Most of these take over the stack of one that another line created.
  EXPECT_EQ(leaked_by("./threads jfdfrjfffdojocjcjcjs"), 11 * each);
  const std::string blocks_by_line = must(R"sh(
      cairn export --format=csv --at=exit a.cairn | tail -n +2 |
      while IFS=, read -r _ _ line _ _ blocks _; do
        [ "$blocks" = 0 ] || echo "$blocks$(sed -n "${line}s|.*// ||p" threads.cpp)"
      done | sort)sh");
  EXPECT_EQ(blocks_by_line, "1s\n2o\n3c\n5f\n");

  const nlohmann::json processes = record("./threads 'ffrj|jfd'")["processes"];
  EXPECT_EQ(processes[0]["live_blocks_at_exit"], 2);
  EXPECT_EQ(processes[1]["live_blocks_at_exit"], 1);
}

}  // namespace
}  // namespace cairn::test
