#include "symbols/symbol_fixture.h"

namespace cairn::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

struct Damage {
  const char* name;
  const char* flags;
  const char* command;
  const char* cause;  // Part of the warning.
};

void PrintTo(const Damage& damage, std::ostream* out) { *out << damage.name; }

constexpr const char* kDamageTools = R"(
  # spoil SECTION OFFSET BYTES: writes over part of a section of shop.
  spoil() {
    start=$(readelf -SW shop | sed 's/.*\]//' | awk -v name="$1" '$1 == name { print $4 }')
    printf "$3" | dd of=shop bs=1 seek=$((0x$start + $2)) conv=notrunc status=none
  }
  cut_section() {
    objcopy --dump-section "$1=whole" shop
    head -c "$2" whole > part
    objcopy --update-section "$1=part" shop
  }
  separate() {
    objcopy --only-keep-debug shop shop.debug
    objcopy --strip-debug --add-gnu-debuglink=shop.debug shop
  }
  junk='\377\377\377\177\377\377\377\377\377\377\377\377'
)";

class EachDamage : public testing::TestWithParam<Damage> {};

TEST_P(EachDamage, GetsOneWarningThatNamesItsCause) {
  const SymbolFixture shop;
  shop.must(std::string("g++ -O2 -g shop.cpp here.o -o shop ") + GetParam().flags);
  Profile profile = shop.calls_of("shop");
  shop.must(std::string(kDamageTools) + GetParam().command);
  Symbolizer symbolizer;
  symbolizer.name_frames(profile);
  symbolizer.name_frames(profile);
  EXPECT_NE(shop.describe(profile), shop_in_full());
  EXPECT_THAT(profile.warnings, ElementsAre(AllOf(HasSubstr((shop / "shop").string() + " cannot"),
                                                  HasSubstr(GetParam().cause))));
}

const Damage damages[] = {
    {"unknown_compression", "-gz=zlib", R"(spoil .debug_info 0 '\11')", "unknown method (9)"},
    {"absurd_size", "-gz=zlib", "spoil .debug_info 8 $junk", ".debug_info has a damaged header"},
    {"zlib_stream", "-gz=zlib", "spoil .debug_info 40 $junk", ".debug_info is damaged"},
    {"zlib_lines", "-gz=zlib", "spoil .debug_line 40 $junk", ".debug_line is damaged"},
    {"zstd_stream", "-Wl,--compress-debug-sections=zstd", "spoil .debug_abbrev 24 $junk",
     ".debug_abbrev is damaged"},
    {"unit_length", "", "spoil .debug_info 0 $junk", "a compilation unit"},
    {"unit_version", "", R"(spoil .debug_info 4 '\11')", "a compilation unit"},
    {"entries", "", "cut_section .debug_abbrev 300", "is damaged or missing"},
    {"short_units", "", "cut_section .debug_info 100", "a compilation unit"},
    {"short_lines", "", "cut_section .debug_line 100", "a line table"},
    {"short_strings", "", "cut_section .debug_str 10", "a string"},
    {"short_file_names", "", "cut_section .debug_line_str 3", "is damaged or missing"},
    {"no_abbreviations", "", "objcopy -R .debug_abbrev shop", "a compilation unit"},
    {"no_lines", "", "objcopy -R .debug_line shop", "a line table"},
    {"no_ranges", "", "objcopy -R .debug_rnglists shop", "a list of addresses"},
    {"short_file", "", "truncate -s -3000 shop", "the file is damaged or cut short"},
    {"short_debug_file", "", "separate; truncate -s -3000 shop.debug", "shop.debug is damaged"},
    {"empty_debug_file", "", "separate; : > shop.debug", "shop.debug is not a 64-bit ELF file"},
    {"stale_debug_file", "", "separate; g++ -g shop.cpp here.o -o shop.debug", "another build"},
    {"embedded_symbols", "", "objcopy -S --add-section .gnu_debugdata=here.c shop",
     ".gnu_debugdata is damaged"},
    {"no_dwz_file", "", "cp shop twin; dwz -m shared shop twin; rm shared", "shared, which dwz"},
    {"no_supplement", "", "cp shop twin; dwz -5 -m shared shop twin; cp twin shared",
     "shared, which dwz"},
    {"no_dwo_file", "-gsplit-dwarf", "rm *.dwo", "shop.dwo is missing"},
    {"short_dwo_file", "-gsplit-dwarf", "truncate -s 500 *.dwo", "shop.dwo is missing, unreadable"},
};

INSTANTIATE_TEST_SUITE_P(DebugInformation, EachDamage, testing::ValuesIn(damages),
                         testing::PrintToStringParamName());

TEST(DebugInformation, ThatWasStrippedOrIsNotNeededGetsNoWarning) {
  const SymbolFixture shop;
  shop.must("g++ -O2 -g shop.cpp here.o -o shop");
  Profile profile = shop.calls_of("shop");
  shop.must(std::string(kDamageTools) +
            "cp shop unused; truncate -s -3000 unused; separate; rm shop.debug");
  profile.modules.add({shop / "unused"});
  Symbolizer().name_frames(profile);
  EXPECT_EQ(shop.describe(profile), shop_without_lines());
  EXPECT_THAT(profile.warnings, testing::IsEmpty());
}

}  // namespace
}  // namespace cairn::test
