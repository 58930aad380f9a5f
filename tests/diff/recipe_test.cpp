#include <gmock/gmock.h>

#include "support/scratch.h"

namespace cairn::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

// The CMake and the commands are taken from the manual.
TEST(StateMap, TheManualsBudgetPassesFailsAndIsRenewed) {
  const Scratch scratch;
  scratch.must(R"sh(
    block() { sed -n '/^```'$1'$/,/^```$/p' "$SRC/docs/budgets.md" | grep -v '^```'; }
    mkdir 'my project' && cd 'my project'
    printf '%s\n' 'cmake_minimum_required(VERSION 3.20)' 'project(app C)' \
      'add_executable(app app.c)' > CMakeLists.txt
    block cmake >> CMakeLists.txt
    block console | sed -n 's/^\$ //p' > steps
    printf '%s\n' '#include <stdlib.h>' 'void* volatile block;' \
      'int main(void) { block = malloc(100000); free(block); return 0; }' > app.c)sh");
  const std::string steps = "cd 'my project'; bash -e steps";
  EXPECT_THAT(scratch.must(steps), HasSubstr("0 tests failed out of 2"));

  const auto test_after = [&](const std::string& edit) {
    scratch.must("cd 'my project'; sed -i '" + edit + "' app.c; cmake --build build");
    return scratch.run("ctest --test-dir 'my project/build' --output-on-failure -R budget");
  };
  EXPECT_EQ(test_after("s/100000/104000/").status, 0);
  const Outcome grown = test_after("s/104000/106000/");
  EXPECT_NE(grown.status, 0);
  EXPECT_THAT(grown.out, ContainsRegex("[+]5.86 KiB +main +app.c:3"));
  EXPECT_THAT(scratch.must(steps), HasSubstr("0 tests failed out of 2"));
  EXPECT_THAT(test_after("s/free(block);//").out, HasSubstr("Held at the exit by"));
  EXPECT_THAT(test_after("s/return 0/return 1/").out, HasSubstr("Not Run"));
}

}  // namespace
}  // namespace cairn::test
