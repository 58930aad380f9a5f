#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <set>

#include "support/scratch.h"

namespace cairn::test {
namespace {

using nlohmann::json;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Sites : public testing::Test {
 protected:
  Sites() { scratch.must("cp \"$SRC/tests/fixtures/jdk8.hprof.txt\" shop.txt"); }
  json sites(const std::string& arguments) const {
    return json::parse(scratch.must("cairn sites --json " + arguments))["sites"];
  }
  Scratch scratch;
};

TEST_F(Sites, ANativeProgramIsShownAtItsPeak) {
  scratch.must(
      "gcc -g -o leaky \"$SRC/tests/diff/programs/leaky.c\"; cairn run -o a.cairn ./leaky 30");
  const json first = sites("a.cairn")[0];
  EXPECT_EQ(first["live_bytes"], 30'000);
  EXPECT_EQ(first["live_objects"], 30);
  EXPECT_EQ(first["trace"][0]["function"], "work");
  EXPECT_EQ(first["trace"][0]["line"], 12);
  EXPECT_EQ(first["trace"][1]["function"], "main");

  const json at_exit = sites("a.cairn --at=exit");
  EXPECT_EQ(at_exit[0]["live_bytes"], 700);
  EXPECT_EQ(at_exit[2]["live_bytes"], 0);
  EXPECT_EQ(at_exit[2]["allocated_bytes"], 30'000);
  EXPECT_EQ(at_exit[2]["allocated_objects"], 30);
  EXPECT_EQ(sites("a.cairn --at=exit --sort=allocated")[0], at_exit[2]);

  const std::string text = scratch.must("cairn sites a.cairn");
  EXPECT_THAT(text, HasSubstr("    1 97.56%  97.56%     30000   30     30000    30 300001 "));
  EXPECT_THAT(text, HasSubstr("TRACE 300001:\n\twork(leaky.c:12)\n\tmain(leaky.c:20)\n"));

  scratch.must("cairn export --format=hprof a.cairn -o a.txt");
  EXPECT_THAT(scratch.must("cairn diff a.cairn a.txt"), HasSubstr("No changes"));
  scratch.must("cairn export --format=massif a.cairn -o a.out");
  EXPECT_EQ(sites("a.out")[0]["live_bytes"], 30'000);
  EXPECT_EQ(sites("a.out")[0]["live_objects"], nullptr);
}

TEST_F(Sites, DepthAndTypeMergeRows) {
  EXPECT_EQ(sites("shop.txt")[0]["live_bytes"], 32'640'000);
  EXPECT_EQ(sites("shop.txt --at=3s")[0]["live_bytes"], 16'320'000);
  const json shallow = sites("shop.txt --depth=1")[0];
  EXPECT_EQ(shallow["live_objects"], 60'000);
  EXPECT_EQ(shallow["trace"],
            json::parse(R"([{"function": "Shop.stock", "file": "Shop.java", "line": 9}])"));
  const json by_type = sites("shop.txt --by-type --sort=count")[0];
  EXPECT_EQ(by_type["type"], "Shop$Item");
  EXPECT_EQ(by_type["allocated_objects"], 600'000);
  EXPECT_EQ(by_type["live_objects"], 599'000);
}

TEST_F(Sites, CutoffIsAFractionOfTheTotal) {
  EXPECT_EQ(sites("shop.txt --cutoff=0.1").size(), 3U);
  EXPECT_THAT(scratch.must("cairn sites shop.txt --cutoff=0.2"), Not(HasSubstr("Shop$Item")));
  for (const std::string option : {"--cutoff=5", "--cutoff=nan", "--depth=-1", "--sort=size"}) {
    EXPECT_EQ(scratch.run("cairn sites shop.txt " + option).status, 2) << option;
  }
}

TEST_F(Sites, ColumnsAreAlignedAndNameTheBlamedFunction) {
  const std::string text = scratch.must("cairn sites shop.txt --cutoff=10% | tee table.txt");
  std::istringstream lines(text.substr(0, text.find("SITES END")));
  std::set<std::size_t> columns;
  for (std::string line; std::getline(lines, line);) {
    if (line.find(" @ ") != line.npos) columns.insert(line.find(" @ "));
  }
  EXPECT_EQ(columns.size(), 1U);
  EXPECT_THAT(text, ContainsRegex("long.. +@ Shop.stock\n"));
  EXPECT_EQ(sites("table.txt").size(), 3U);
  EXPECT_EQ(sites("table.txt")[0]["type"], sites("shop.txt")[0]["type"]);
  scratch.must("cairn run -o p.cairn bash -c :");
  EXPECT_EQ(scratch.must("cairn sites p.cairn --sort=count | grep -c '^TRACE'"), "20\n");
}

TEST_F(Sites, ThePastedReportOfJRuby) {
  if (!exists(corpus_dir())) GTEST_SKIP() << "the corpus is absent";
  const json found = sites("$CORPUS/pasted/jruby-oga.hprof.txt");
  ASSERT_EQ(found.size(), 10U);
  EXPECT_EQ(found[0]["type"], "org.jruby.runtime.builtin.IRubyObject[]");
  EXPECT_EQ(found[0]["live_bytes"], 30'192'480);
  for (const json& site : found) EXPECT_EQ(site["trace"].size(), 20U);
  EXPECT_THAT(scratch.must("cairn sites $CORPUS/pasted/jruby-oga.hprof.txt"),
              ContainsRegex("10  1.51% 44.06% .*TRACE 300010:"));
}

TEST_F(Sites, EveryRowOfJdk8sFilesSurvives) {
  if (!exists(corpus_dir())) GTEST_SKIP() << "the corpus is absent";
  scratch.must(R"(
    # Of the last table. Several threads' empty traces are one trace to cairn.
    rows() {
      awk '/^TRACE/ { trace = $2 + 0 } /<empty>/ { empty[trace] } /^SITES BEGIN/ { n = 0 }
           $2 ~ /%$/ && $4 > 0 && !($8 in empty) { row[n++] = $4 FS $5 FS $6 FS $7 FS $9 }
           END { while (n--) print row[n] }' | sort
    }
    for file in "$CORPUS"/hprof/*.txt; do
      rows < "$file" > theirs
      test -s theirs
      cairn export --format=hprof "$file" | rows | diff theirs -
    done)");
}

}  // namespace
}  // namespace cairn::test
