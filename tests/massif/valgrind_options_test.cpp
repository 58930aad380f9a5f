#include <gmock/gmock.h>

#include <cstdlib>
#include <set>
#include <sstream>

#include "record/massif/options.h"
#include "support/conda.h"

namespace cairn::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::StartsWith;

// Every option in Valgrind's help: with each value that it lists, or else with a plausible one.
std::set<std::string> options_in_help(const Scratch& scratch, const std::string& valgrind) {
  scratch.write("list.py", R"py(
import re, sys
samples = {"--tool": "massif", "--alignment": "64", "--max-snapshots": "20"}
for line in re.findall(r"^ {4,6}(-[-a-z].*)", sys.stdin.read(), re.MULTILINE):
    for word in re.match(r"(-\S+ ?)+", line)[0].split():
        name, has_value, values = word.partition("=")
        if name in samples:
            values = samples[name]
        elif not re.fullmatch(r"[\w|-]*", values):
            values = "2"
        if has_value or not name.startswith("--trace-"):
            print(*(name + has_value + value for value in values.split("|")))
)py");
  std::istringstream words(
      scratch.must(valgrind + " --tool=massif --help-debug | python3 list.py"));
  return {std::istream_iterator<std::string>(words), {}};
}

std::set<std::string> refused_among(const std::set<std::string>& words) {
  std::set<std::string> refused;
  for (const std::string& word : words) {
    try {
      massif::parse_options(std::vector<std::string>{"--command-line-only=yes", word, "true"});
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), StartsWith("Bad option: " + word + ": "));
      refused.insert(word);
    }
  }
  return refused;
}

// Each of these makes Massif write other files, or fail.
const std::set<std::string> kRefused = {"--allow-mismatched-debuginfo=yes",
                                        "--debuginfo-server=2",
                                        "--merge-recursive-frames=2",
                                        "--realloc-zero-bytes-frees=no",
                                        "--sym-offsets=yes",
                                        "--trace-children-skip-by-arg=2",
                                        "--xml=yes",
                                        "--xtree-memory=allocs",
                                        "--xtree-memory=full"};

TEST(ValgrindOptions, AllInTheNewestHelpAreAcceptedOrRefusedByName) {
  const std::string valgrind = conda_file("bin/valgrind");
  if (!std::filesystem::exists(valgrind)) GTEST_SKIP() << no_conda_packages;
  const std::set<std::string> words = options_in_help(Scratch(), valgrind);
  EXPECT_GT(words.size(), 190);
  EXPECT_EQ(refused_among(words), kRefused);
}

TEST(ValgrindOptions, SoAreAllInTheInstalledHelp) {
  const Scratch scratch;
  if (!scratch.has_program("valgrind")) GTEST_SKIP() << "valgrind is not installed";
  const std::set<std::string> words = options_in_help(scratch, "valgrind");
  EXPECT_GT(words.size(), 150);
  EXPECT_THAT(refused_among(words), testing::IsSubsetOf(kRefused));
}

TEST(ValgrindOptions, ThoseThatChangeNoProfileLeaveItAsMassifDoes) {
  const std::string valgrind = conda_file("bin/valgrind");
  if (!std::filesystem::exists(valgrind)) GTEST_SKIP() << no_conda_packages;
  const Scratch scratch;
  scratch.write("prog.c", "#include <stdlib.h>\nint main(void) { free(malloc(5000)); }");
  scratch.must("gcc -g -fno-builtin prog.c -o prog; mkdir home");
  scratch.write("home/.valgrindrc", "--stats=yes --trace-malloc=no --redzone-size=64\n");
  const auto file_from = [&](const std::string& tool) {
    return scratch.must(
        "HOME=$PWD/home VALGRIND_OPTS='--modify-fds=high --scheduling-quantum=5000' " + tool +
        " --realloc-zero-bytes-frees=yes --xtree-compress-strings=no --sanity-level=2"
        " --enable-debuginfod=no --vgdb-error=5 --xml-user-comment=x --track-fds=bad"
        " --time-unit=B --massif-out-file=out ./prog; sed -E 's/0x[0-9A-F]+//' out; rm out");
  };
  EXPECT_EQ(file_from("cairn massif"), file_from(valgrind + " --tool=massif"));
}

TEST(ValgrindOptions, OneWhoseEffectWouldBeMissedSaysSo) {
  const Outcome outcome = Scratch().run("cairn massif -q --time-unit=B --vgdb-error=0 echo ran");
  EXPECT_EQ(outcome.out, "ran\n");
  EXPECT_EQ(outcome.err,
            "cairn: warning: --vgdb-error=0 does nothing: cairn does not wait for a debugger\n");
}

TEST(ValgrindOptions, ABadOneIsTracedToItsSource) {
  const Scratch scratch;
  EXPECT_THAT(scratch.run("VALGRIND_OPTS=--sym-offsets=yes cairn massif true").err,
              AllOf(HasSubstr("--sym-offsets=yes"), HasSubstr("(in VALGRIND_OPTS)")));
  scratch.write(".valgrindrc", "--alloc-fn='open");
  EXPECT_THAT(scratch.run("cairn massif true").err, HasSubstr(".valgrindrc: a ' is never closed"));
  EXPECT_EQ(scratch.run("cairn massif --command-line-only=yes --time-unit=B true").status, 0);
}

}  // namespace
}  // namespace cairn::test
