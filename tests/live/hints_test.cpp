#include "live/live.h"

namespace cairn::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Hints : public testing::Test, protected Scratch {
 protected:
  std::string summary_after(const std::string& build) const {
    return must(build + " && cairn run -o out.cairn ./app && cairn summary --json out.cairn");
  }
};

TEST_F(Hints, CodeWithoutLinesIsToldEvenBesideCodeThatHasThem) {
  write("app.c", "#include <stdlib.h>\nint main(void) { return malloc(1 << 20) == 0; }\n");
  write("other.c", "int other(void) { return 1; }\n");
  must("cc -g -c other.c");
  for (const std::string build : {"cc app.c -o app", "cc app.c other.o -o app"}) {
    EXPECT_THAT(summary_after(build), ContainsRegex("100% of the peak is in app.*with -g"));
  }
  EXPECT_THAT(summary_after("cc -g app.c other.o -o app"), Not(HasSubstr("with -g")));
}

TEST_F(Hints, ARustCrateWithoutLinesIsToldThoughTheStandardLibraryHasThem) {
  if (!has_program("rustc")) GTEST_SKIP() << "no rustc";
  write("app.rs", R"(fn main() {
    std::thread::spawn(|| { std::hint::black_box(vec![1u8; 1 << 20]); }).join().unwrap();
  })");
  write("empty.rs", "fn main() {}");
  for (const std::string flags : {"", "-O"}) {
    EXPECT_THAT(summary_after("rustc app.rs " + flags), ContainsRegex("is in app.*debug = true"));
    EXPECT_THAT(summary_after("rustc -g app.rs " + flags), Not(HasSubstr("with -g")));
  }
  EXPECT_THAT(summary_after("rustc -g empty.rs -o app"), Not(HasSubstr("with -g")));
}

}  // namespace
}  // namespace cairn::test
