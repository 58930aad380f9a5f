#include <elfutils/libdwfl.h>

#include "symbols/symbol_fixture.h"

namespace cairn::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Flavour {
  const char* name;
  const char* command;
};

void PrintTo(const Flavour& flavour, std::ostream* out) { *out << flavour.name; }

class EachFlavour : public testing::TestWithParam<Flavour> {};

TEST_P(EachFlavour, GivesFunctionsLinesAndInlinedCalls) {
  const SymbolFixture shop;
  const std::string command = GetParam().command;
  shop.must("build() { \"$@\" shop.cpp here.o -o shop; }\n" + command);
  Profile profile = shop.calls_of("shop");
  Symbolizer().name_frames(profile);

  // clang gives even lambdas a mangled name.
  EXPECT_EQ(shop.describe(profile), command.find("clang") == std::string::npos
                                        ? shop_in_full()
                                        : shop_in_full("shop::(anonymous namespace)::restock()",
                                                       "::{lambda()#1}::operator()() const"));
  EXPECT_EQ(profile.modules[ModuleId{1}].names, NameSource::debug_info);
  EXPECT_THAT(profile.warnings, testing::IsEmpty());
}

const Flavour flavours[] = {
    {"gcc_dwarf5", "build g++ -O2 -gdwarf-5"},
    {"gcc_dwarf4", "build g++ -O2 -gdwarf-4"},
    {"gcc_dwarf3", "build g++ -O2 -gdwarf-3"},
    {"gcc_dwarf64", "build g++ -O2 -g -gdwarf64"},
    {"gcc_lto", "build g++ -O2 -g -flto"},
    {"gcc_lto_compressed", "build g++ -O2 -g -flto -gz=zlib"},
    {"gcc_type_units", "build g++ -O2 -gdwarf-4 -fdebug-types-section"},
    {"gcc_split5", "build g++ -O2 -gdwarf-5 -gsplit-dwarf"},
    {"gcc_split4", "build g++ -O2 -gdwarf-4 -gsplit-dwarf"},
    {"zlib", "build g++ -O2 -g -gz=zlib"},
    {"zlib_two_units", "gcc -g -c here.c; g++ -O2 -g -gz=zlib here.o shop.cpp -o shop"},
    {"zdebug", "build g++ -O2 -g -gz=zlib-gnu"},
    {"zstd", "build g++ -O2 -g -Wl,--compress-debug-sections=zstd"},
    {"dwz", "build g++ -O2 -g; cp shop twin; dwz -m shared.debug shop twin"},
    {"dwz_compressed",
     "build g++ -O2 -g; cp shop twin; dwz -m shared.debug shop twin; for f in shop shared.debug; "
     "do objcopy --compress-debug-sections $f; done"},
    {"dwz_supplement", "build g++ -O2 -g; cp shop twin; dwz --dwarf-5 -m shared.debug shop twin"},
    {"gcc_split_compressed", "build g++ -O2 -g -gsplit-dwarf -gz=zlib"},
    {"gcc_split_compressed_moved",
     "build g++ -O2 -g -gsplit-dwarf -Wl,--compress-debug-sections=zlib; mkdir old; mv shop *.dwo "
     "old; ln -s old/shop"},
    {"clang_dwarf5", "build clang++ -O2 -gdwarf-5"},
    {"clang_dwarf4", "build clang++ -O2 -gdwarf-4"},
    {"clang_sections", "build clang++ -O2 -g -ffunction-sections"},
    {"clang_split", "clang++ -O2 -g -gsplit-dwarf -c shop.cpp; clang++ shop.o here.o -o shop"},
    {"clang_among_gcc", "gcc -g -c here.c; build clang++ -O2 -g"},
};

INSTANTIATE_TEST_SUITE_P(Compilers, EachFlavour, testing::ValuesIn(flavours),
                         testing::PrintToStringParamName());

TEST(Compilers, RustHasNoHashesInEitherMangling) {
  const SymbolFixture shop;
  if (shop.run("rustc --version").status != 0) GTEST_SKIP() << "rustc is not installed";
  for (const std::string mangling : {"", "-C symbol-mangling-version=v0"}) {
    shop.must("rustc -g -O -C link-arg=here.o -C link-arg=-lc shop.rs " + mangling);
    EXPECT_THAT(shop.names(shop.calls_of("shop")),
                ElementsAre("shop::store::add @/shop.rs:9 < shop::store::order @/shop.rs:14"));
  }
}

TEST(Compilers, PathsAreFullAndNormalised) {
  const SymbolFixture shop;
  for (const std::string version : {"4", "5"}) {
    shop.must("mkdir -p out; cd out; g++ -O2 -gdwarf-" + version +
              " .././shop.cpp ../here.o -o ../shop");
    EXPECT_EQ(shop.names(shop.calls_of("shop")), shop_in_full());
  }
}

TEST(Compilers, DiscardedFunctionsDoNotShadowRealOnes) {
  const SymbolFixture shop;
  // Left at address 0, these are long enough to reach over all of the real code.
  std::string unused = "extern volatile int after;\nvoid unused() {\n";
  for (int line = 0; line < 1500; ++line) unused += "after = 7;\n";
  shop.write("both.cpp", unused + "}\n#include \"shop.cpp\"\n");
  shop.write("other.cpp", "#define unused unused_too\n" + unused + "}\n");
  shop.must("g++ -O1 -g -ffunction-sections -c other.cpp both.cpp");
  for (const std::string linker : {"bfd", "gold"}) {
    shop.must("g++ other.o both.o here.o -Wl,--gc-sections -o shop -fuse-ld=" + linker);
    EXPECT_EQ(shop.names(shop.calls_of("shop")), shop_in_full()) << linker;
  }
}

TEST(Compilers, MissingSplitFilesKeepTheLinesAndGiveAHint) {
  const SymbolFixture shop;
  shop.must("g++ -O2 -g -gsplit-dwarf shop.cpp here.o -o shop; rm *.dwo");
  Profile profile = shop.calls_of("shop");
  Symbolizer symbolizer;
  symbolizer.name_frames(profile);
  symbolizer.name_frames(profile);
  EXPECT_EQ(shop.describe(profile), shop_without_inlined_calls());
  EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr(".dwo files")));
}

TEST(Compilers, SplitFilesMayMoveWithTheProgram) {
  const SymbolFixture shop;
  shop.must("g++ -O2 -g -gsplit-dwarf shop.cpp here.o -o shop; mkdir moved; mv shop *.dwo moved");
  EXPECT_EQ(shop.names(shop.calls_of("moved/shop")), shop_in_full());
}

TEST(Compilers, SplitUnitsAreReadFromPackagesAndObjectFiles) {
  const std::string pack = "; llvm-dwp -e shop -o shop.dwp; rm *.dwo";
  const auto build = [](const std::string& compiler) {
    return compiler + " -O2 -c shop.cpp; g++ shop.o here.o -o shop";
  };
  for (const std::string& command :
       {build("g++ -gdwarf-4 -gsplit-dwarf") + pack,
        build("g++ -gdwarf-4 -gsplit-dwarf") + "; dwp -e shop; rm *.dwo",
        build("g++ -g -gsplit-dwarf") + "; objcopy --compress-debug-sections=zstd *.dwo",
        build("clang++ -gdwarf-5 -gsplit-dwarf") + pack,
        build("clang++ -g -gsplit-dwarf=single")}) {
    const SymbolFixture shop;
    shop.must(command);
    Profile profile = shop.calls_of("shop");
    Symbolizer().name_frames(profile);
    EXPECT_EQ(shop.describe(profile).at(0), shop_in_full()[0]) << command;
    EXPECT_EQ(profile.warnings, std::vector<std::string>()) << command;
  }
}

TEST(Options, EachLeavesOutItsPart) {
  const SymbolFixture shop;
  shop.must("g++ -O2 -g shop.cpp here.o -o shop");
  const Profile profile = shop.calls_of("shop");
  EXPECT_EQ(shop.names(profile, {.inlined = false}), shop_without_inlined_calls());
  EXPECT_EQ(shop.names(profile, {.lines = false}), shop_without_lines());
  EXPECT_EQ(shop.names(profile, {.demangle = false})[0],
            "_ZN4shop4CartIiE3addEi @/shop.cpp:12 < _ZN4shop4fillEi @/shop.cpp:17 < "
            "_ZN4shop5orderEi @/shop.cpp:20");
}

}  // namespace
}  // namespace cairn::test
