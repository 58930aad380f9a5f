#include <gmock/gmock.h>

#include "support/scratch.h"

namespace cairn::test {
namespace {

void expect_agreement(const Scratch& scratch, const std::string& folder) {
  const Outcome outcome = scratch.run("$SRC/tests/massif/against-massif 'cairn massif' " + folder);
  EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
}

TEST(AgainstMassif, ProgramsOfEveryKindGiveTheSameFile) {
  const Scratch scratch;
  if (!scratch.has_program("valgrind")) GTEST_SKIP() << "valgrind is not installed";
  expect_agreement(scratch, "$SRC/tests/massif/programs");
}

TEST(AgainstMassif, RandomCallsAndOptionsGiveTheSameFile) {
  const Scratch scratch;
  if (!scratch.has_program("valgrind")) GTEST_SKIP() << "valgrind is not installed";
  scratch.must("$SRC/tests/massif/random-programs . 6");
  expect_agreement(scratch, ".");
}

TEST(AgainstMassif, TheReportOfIgnoredFunctionsIsTheOneThatValgrindPublishes) {
  if (!exists(corpus_dir() / "pasted")) GTEST_SKIP() << "there is no corpus";
  const Scratch scratch;
  const std::string graph_and_table = " | sed -n '/^ *B$/,$p' | sed -E 's/0x.*//; s/ +$//'";
  const std::string ours = scratch.must(
      "source=$SRC/tests/massif/programs/ignore-fn.c; gcc -g -fno-builtin $source\n"
      "cairn massif $(sed -n '1s/.*massif://p' $source) --massif-out-file=out ./a.out\n"
      "cairn print out" +
      graph_and_table);
  EXPECT_THAT(ours, testing::HasSubstr("3 (peak)"));
  // It was pasted with line numbers and no-break spaces.
  const std::string published =
      R"((cat $CORPUS/pasted/ignored.ms_print.txt; echo) | sed 's/\xC2\xA0/ /g' | cut -c6-)";
  EXPECT_EQ(ours, scratch.must(published + graph_and_table));
}

}  // namespace
}  // namespace cairn::test
