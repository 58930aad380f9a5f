#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <map>

#include "formats/load.h"
#include "record/types/names/spelling.h"
#include "support/scratch.h"

namespace cairn::test {
namespace {

using types::spell;

TEST(Spelling, IsTheSameFromSymbolsAndFromEitherCompilersDwarf) {
  const std::map<std::string, std::vector<std::string>> forms = {
      {"unsigned long", {"long unsigned int", "unsigned long"}},
      {"const char*", {"char const*", "const char *"}},
      {"std::string",
       {"std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >",
        "std::__1::basic_string<char, std::__1::char_traits<char>, std::__1::allocator<char> >"}},
      {"std::map<int, Row>",
       {"std::map<int, Row, std::less<int>, std::allocator<std::pair<int const, Row> > >"}},
      {"std::set<int, std::greater<int>>",
       {"std::set<int, std::greater<int>, std::allocator<int>>"}},
      {"std::pair<char* const, short>", {"std::pair<char *const, short int>"}},
      {"std::array<long long, 4>", {"std::array<long long int, 4>", "std::array<long long, 4ul>"}},
      {"std::vector<Local>",
       {"std::vector<ns::f(int, char) const::Local>", "std::vector<(anonymous namespace)::Local>"}},
      {"Task<{lambda}>",
       {"Task<main::{lambda(int)#1}>", "Task<f(int)::$_0>", "Task<main()::<lambda(int)> >",
        "Task<(lambda at a.cpp:3:4)>"}},
      {"std::function<void(int, const Row&)>",
       {"std::function<void (int, Row const&)>", "std::function<void(int, const Row &)>"}},
  };
  for (const auto& [spelled, written] : forms) {
    for (const std::string& form : written) EXPECT_EQ(spell(form), spelled) << form;
  }
}

TEST(Spelling, SurvivesAnyText) {
  const std::vector<std::string> pieces = {"<",           ">",     "(",    ")",  "::", ",",
                                           " ",           "const", "long", "*",  "[",  "]",
                                           "std::basic_", "char",  "a",    "->", "{"};
  ::setenv("RC_PARAMS", "seed=1", 0);
  EXPECT_TRUE(rc::check([&] {
    const auto text = *rc::gen::container<std::vector<std::string>>(rc::gen::elementOf(pieces));
    const std::string joined = fmt::format("{}", fmt::join(text, ""));
    RC_ASSERT(types::array_of(spell(joined)).size() <= 4 * joined.size() + 2);
  }));
  EXPECT_LT(spell(std::string(10'000, '<') + std::string(10'000, '>')).size(), 100U);
}

TEST(Types, AppearInEveryReport) {
  const Scratch scratch;
  scratch.write("a.c", R"(
    #include <stdlib.h>
    struct node { long cells[100]; } *nodes[30];
    void* rest;
    int main(void) {
      for (int i = 0; i < 30; ++i) nodes[i] = malloc(sizeof(struct node));
      rest = malloc(8000);
    })");
  const std::string summary = scratch.must("gcc -g a.c && cairn run -o a.cairn ./a.out 2>&1");
  EXPECT_NE(summary.find("\nPeak by type  node 75%; no type found for 25%\n"), std::string::npos)
      << summary;
  EXPECT_NE(summary.find("a.c:6\n                             node\n"), std::string::npos)
      << summary;
  EXPECT_EQ(scratch.must(R"(cairn summary --json a.cairn | python3 -c '
import json, sys
summary = json.load(sys.stdin)
print(summary["types"], [holder["types"][0]["type"] for holder in summary["holders"]])')"),
            "[{'type': 'node', 'bytes': 24000, 'blocks': 30}, "
            "{'type': None, 'bytes': 8000, 'blocks': 1}] ['node', None]\n");
  EXPECT_EQ(scratch.must("cairn export --format=csv a.cairn | sed 's/.*,//'"),
            "type\n\"node\"\n\"\"\n");
  EXPECT_EQ(
      scratch.must("cairn export --format=pprof a.cairn | zcat | grep -ao 'type..node'").size(),
      11U);
}

// A class's constructor, vtable and base may each be in another module.
TEST(Types, AreFoundAcrossSharedLibraries) {
  const Scratch scratch;
  scratch.write("a.h", R"(
    struct Base { Base(); virtual ~Base(); long id; };
    struct Inner : Base { Inner(); ~Inner(); };
    Base* make();)");
  scratch.write("lib.cpp", R"(
    #include "a.h"
    Base::Base() {} Base::~Base() {} Inner::Inner() {} Inner::~Inner() {}
    Base* make() { return new Inner; })");
  scratch.write("main.cpp", R"(
    #include "a.h"
    struct Outer : Base { long more[3]; };
    Base* volatile kept;
    int main() { kept = make(); kept = new Outer; })");
  scratch.must(
      "g++ -O2 -s -shared -fPIC lib.cpp -o liba.so && g++ -O2 -s main.cpp $PWD/liba.so &&"
      "cairn run -o a.cairn ./a.out");
  const Profile profile = load_profile(scratch / "a.cairn");
  std::map<std::string_view, std::uint64_t> bytes;
  for (const Site& site : profile.processes[0].sites) {
    bytes[profile.strings[site.type]] += site.allocated.bytes;
  }
  EXPECT_EQ(bytes["Inner"], 16U);
  EXPECT_EQ(bytes["Outer"], 40U);
  EXPECT_EQ(bytes["Base"], 0U);
}

}  // namespace
}  // namespace cairn::test
