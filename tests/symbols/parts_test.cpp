#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <cstdlib>

#include "record/symbols/demangler.h"
#include "record/symbols/range_index.h"

namespace cairn {
namespace {

TEST(RangeIndex, FindsWhatAScanFinds) {
  ::setenv("RC_PARAMS", "seed=1", 0);
  using Index = RangeIndex<std::size_t>;
  EXPECT_TRUE(rc::check([](const std::vector<std::uint64_t>& seeds, bool is_dense) {
    std::vector<Index::Range> ranges;
    for (const std::uint64_t seed : seeds) {
      const std::uint64_t start = is_dense ? seed % 1000 : seed;
      ranges.push_back({start, start + seed / 7 % 90, ranges.size()});
    }
    const Index index(ranges);
    for (const Index::Range& edge : ranges) {
      for (const std::uint64_t address : {edge.start - 1, edge.start, edge.end - 1, edge.end}) {
        const Index::Range* best = nullptr;
        for (const Index::Range& range : ranges) {
          const bool covers = range.start <= address && address < range.end;
          if (covers && (best == nullptr || range.start > best->start)) best = &range;
        }
        const Index::Range* found = index.find(address);
        if (best == nullptr ? found != nullptr : found == nullptr || found->value != best->value) {
          return false;
        }
      }
    }
    return true;
  }));
}

TEST(Demangler, KnowsCppAndBothFormsOfRust) {
  EXPECT_EQ(demangle("_ZN2ns2mkIcEEPT_i"), "char* ns::mk<char>(int)");
  EXPECT_EQ(demangle("_ZN2ns2mkIcEEPT_i", NameDetail::name_only), "ns::mk<char>");
  EXPECT_EQ(demangle("_ZN4shop5order17h0123456789abcdefE"), "shop::order");
  EXPECT_EQ(demangle("_RNvCs1234_4shop5order"), "shop::order");
  EXPECT_EQ(demangle("i"), "i");
  EXPECT_EQ(demangle("_Zebra"), "_Zebra");
}

TEST(Demangler, TakesLongSymbols) {
  const std::string name(3000, 'n');
  EXPECT_EQ(demangle("_Z3000" + name + "v"), name + "()");
}

TEST(Demangler, LeavesSymbolsThatWouldExhaustStackOrMemory) {
  for (const std::size_t depth : {16'000, 1'000'000}) {
    const std::string deep = "_Z1f" + std::string(depth, 'P') + "i";
    EXPECT_EQ(demangle(deep), deep);
  }
  // Each parameter is a template of the one before, twice.
  std::string doubling = "_Z1f1AIiiE";
  for (const char previous : std::string("0123456789ABCDEFGHIJKLMNOPQRSTUV")) {
    doubling += fmt::format("S_IS{0}_S{0}_E", previous);
  }
  EXPECT_EQ(demangle(doubling), doubling);
}

TEST(Demangler, DropsOnlyTheSuffixesOfClones) {
  EXPECT_EQ(without_clone_suffix("grow.part.0.cold"), "grow");
  EXPECT_EQ(without_clone_suffix("_Z4growi.isra.0"), "_Z4growi");
  EXPECT_EQ(without_clone_suffix("main._omp_fn.0"), "main._omp_fn.0");
  EXPECT_EQ(without_clone_suffix("_ZN12car..part..x3newE.llvm.1"), "_ZN12car..part..x3newE");
}

}  // namespace
}  // namespace cairn
