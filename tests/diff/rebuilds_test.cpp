// Real programs, built twice. Their sources mark the lines that changed with "// cause N".

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "support/scratch.h"

namespace cairn::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::StartsWith;

// As FILE:LINE, in order.
std::vector<std::string> causes_in(std::initializer_list<const char*> sources) {
  std::map<std::string, std::string> by_rank;
  for (const std::filesystem::path source : sources) {
    std::istringstream lines(read_file(source_dir() / "tests/diff/programs" / source));
    int number = 0;
    for (std::string line; ++number, std::getline(lines, line);) {
      if (const std::size_t mark = line.find("// cause "); mark != line.npos) {
        by_rank[line.substr(mark)] = fmt::format("{}:{}", source.filename().string(), number);
      }
    }
  }
  std::vector<std::string> causes;
  causes.reserve(by_rank.size());
  for (const auto& [rank, place] : by_rank) causes.push_back(place);
  return causes;
}

std::string place_of(const json& change) {
  const std::filesystem::path file = change["file"].is_null() ? "" : change["file"];
  return fmt::format("{}:{}", file.filename().string(), change["line"].dump());
}

// The causes lead, all the rows add up, and no other has a hundredth of the change.
void expect_causes(const json& diff, const std::vector<std::string>& causes) {
  const std::int64_t total = diff["delta_bytes"];
  std::int64_t sum = 0;
  std::vector<std::string> leading;
  for (const json& change : diff["changes"]) {
    const std::int64_t bytes = change["delta_bytes"];
    sum += bytes;
    if (leading.size() < causes.size() || std::abs(bytes) > std::abs(total) / 100) {
      leading.push_back(place_of(change));
    }
  }
  EXPECT_EQ(leading, causes) << diff.dump(1);
  EXPECT_EQ(sum, total);
}

class Rebuild : public testing::Test {
 protected:
  // Builds NAME/app from a copy of the source, and records NAME.cairn.
  void record(const std::string& name, const std::string& source, const char* compiler) const {
    scratch.must(
        fmt::format("cp -r \"$SRC/tests/diff/programs/$(dirname {1})\" {0} && cd {0}\n"
                    "{2} -g -o app $(basename {1}) && cairn run -o ../{0}.cairn ./app",
                    name, source, compiler));
  }
  json diff(const std::string& arguments) const {
    return json::parse(scratch.must("cairn diff --json " + arguments));
  }
  Scratch scratch;
};

TEST_F(Rebuild, IndexerHasItsThreeCausesWithEitherCompiler) {
  record("old", "old/indexer.cpp", "g++ -O2");
  record("new", "new/indexer.cpp", "g++ -O2");
  record("clang", "new/indexer.cpp", "clang++ -O2");
  const std::vector<std::string> causes = causes_in({"new/indexer.cpp"});
  const json found = diff("old.cairn new.cairn");
  expect_causes(found, causes);
  expect_causes(diff("old.cairn clang.cairn"), causes);
  EXPECT_THAT(found["changes"][0]["function"].get<std::string>(), StartsWith("Index::add"));
  EXPECT_EQ(found["changes"][0]["how"], "same count, larger blocks");
  EXPECT_EQ(found["changes"][0]["type"], "Posting[]");
  EXPECT_EQ(found["changes"][1]["how"], "new");
  EXPECT_EQ(found["changes"][1]["delta_bytes"], 10'000 * 201);
  EXPECT_EQ(found["changes"][2]["delta_bytes"], 10'000 * 32);

  scratch.must("cairn export --format=digest old.cairn -o old.json");
  expect_causes(diff("old.json new.cairn"), causes);

  scratch.must("cd old && cairn run -o ../again.cairn ./app");
  for (const std::string options : {"", "--at=exit", "--metric=allocated", "--metric=count"}) {
    EXPECT_EQ(diff("old.cairn again.cairn " + options)["changes"], json::array()) << options;
  }
  EXPECT_EQ(scratch.must("cairn export --format=digest again.cairn"), scratch.read("old.json"));
}

TEST_F(Rebuild, CWithWrappersAndRenamedFunctions) {
  record("old", "old/store.c", "gcc -O2");
  for (const char* compiler : {"gcc -O2", "gcc -O0", "clang -O2"}) {
    SCOPED_TRACE(compiler);
    scratch.must("rm -rf new");
    record("new", "new/store.c", compiler);
    expect_causes(diff("old.cairn new.cairn"), causes_in({"new/store.c"}));
  }
}

TEST_F(Rebuild, ChangedInliningWithoutDebugInformation) {
  scratch.must(
      "for side in old new; do\n"
      "  gcc -O2 -o app \"$SRC/tests/diff/programs/$side/store.c\"\n"
      "  cairn run -o $side.cairn ./app\n"
      "done");
  const json found = diff("old.cairn new.cairn");
  std::vector<std::string> functions;
  for (const json& change : found["changes"]) functions.push_back(change["function"]);
  EXPECT_THAT(functions, testing::ElementsAre("insert", "audit", "open_session"));
}

TEST_F(Rebuild, RenumberedLambdasAndARenamedClass) {
  record("old", "old/orders.cpp", "g++ -O2");
  record("new", "new/orders.cpp", "clang++ -O2");
  const json found = diff("old.cairn new.cairn");
  expect_causes(found, causes_in({"new/orders.cpp"}));
  EXPECT_EQ(found["changes"][1]["how"], "30,000 more blocks");
  EXPECT_THAT(found["changes"][1]["old"]["function"].get<std::string>(), StartsWith("Book::place"));
}

TEST_F(Rebuild, CodeMovedToAnotherFileAndASiteRemoved) {
  record("old", "old/router.cpp", "g++ -O2");
  record("new", "new/router.cpp", "g++ -O2");
  const json found = diff("old.cairn new.cairn");
  expect_causes(found, causes_in({"old/router.cpp", "new/switch.h"}));
  EXPECT_EQ(found["changes"][1]["how"], "gone");
  EXPECT_EQ(found["changes"][1]["delta_bytes"], -600 * 1500);
}

TEST_F(Rebuild, FilesOfTheRealMassif) {
  if (!scratch.has_program("valgrind")) GTEST_SKIP() << "Valgrind is not installed";
  record("old", "old/store.c", "gcc -O2");
  record("new", "new/store.c", "gcc -O2");
  scratch.must(
      "for side in old new; do\n"
      "  valgrind -q --tool=massif --peak-inaccuracy=0 --massif-out-file=$side.out $side/app\n"
      "done; cairn print old.out > old.txt");
  const std::vector<std::string> causes = causes_in({"new/store.c"});
  for (const char* pair : {"old.out new.out", "old.txt new.cairn", "old.cairn new.out"}) {
    const json changes = diff(pair)["changes"];
    EXPECT_EQ(place_of(changes[0]), causes[0]) << pair;
    EXPECT_EQ(changes[0]["delta_blocks"], nullptr) << pair;
  }
  const Outcome counted = scratch.run("cairn diff --metric=count old.out new.cairn");
  EXPECT_EQ(counted.status, 2);
  EXPECT_THAT(counted.err, HasSubstr("only live bytes"));
}

TEST_F(Rebuild, JavaWithRenumberedHiddenClasses) {
  if (!scratch.has_program("javac")) GTEST_SKIP() << "there is no JDK";
  scratch.must(
      "for side in old new; do\n"
      "  javac -J-XX:TieredStopAtLevel=1 -d $side \"$SRC/tests/diff/programs/$side/Cache.java\"\n"
      "  cairn run --jvm -o $side.cairn -- java -cp $side Cache\n"
      "done");
  const json found = diff("old.cairn new.cairn");
  expect_causes(found, causes_in({"new/Cache.java"}));
  EXPECT_EQ(found["changes"][0]["type"], "long[]");
  EXPECT_EQ(found["changes"][0]["delta_bytes"], 20'000 * 16 * 8);
  EXPECT_EQ(found["changes"][0]["how"], "same count, larger objects");
}

TEST_F(Rebuild, TwoSnapshotsOfOneRunningProgram) {
  scratch.must(R"(
    gcc -O2 -g -o server "$SRC/tests/diff/programs/server.c"
    coproc cairn run -o whole.cairn ./server 2> log
    for moment in early late; do
      echo >&"${COPROC[1]}" && read -r pid <&"${COPROC[0]}"
      cairn snapshot "$pid" -o $moment.cairn
    done
    exec {COPROC[1]}>&- && wait)");
  const json found = diff("early.cairn late.cairn");
  expect_causes(found, causes_in({"server.c"}));
  EXPECT_EQ(found["changes"][0]["how"], "1,000 more blocks");
  EXPECT_THAT(scratch.run("cairn check --max-peak=1G late.cairn").err, HasSubstr("still running"));
}

}  // namespace
}  // namespace cairn::test
