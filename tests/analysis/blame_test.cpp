#include "analysis/blame.h"

#include <gtest/gtest.h>

#include "analysis/runtime_sites.h"
#include "analysis/sketch.h"

namespace cairn::test {
namespace {

// "blamed < via > caller".
std::string attribution_of(const std::vector<Call>& calls) {
  Sketch sketch;
  const StackId stack = sketch.stack(calls);
  const Blame blame(sketch.profile);
  const auto name = [&](PlaceId id) {
    return id == PlaceId::none ? "-" : name_of(sketch.profile, blame.places()[id]);
  };
  return name(blame[stack].blamed) + " < " + name(blame[stack].via) + " > " +
         name(blame[stack].caller);
}

TEST(Blame, NamesTheUsersLineAndNotTheStandardLibrary) {
  EXPECT_EQ(attribution_of({inlined({"allocate", "/usr/include/c++/12/bits/new_allocator.h", 137}),
                            inlined({"push_back", "/usr/include/c++/12/bits/stl_vector.h", 1287}),
                            {"load", "/src/a.cpp", 7},
                            {"main", "/src/a.cpp", 20},
                            in_libc("__libc_start_main")}),
            "load < push_back > main");
  EXPECT_EQ(attribution_of({in_libc("strdup"), {"copy", "/src/a.c", 3}}), "copy < strdup > -");
  EXPECT_EQ(attribution_of({{"alloc::raw_vec::finish_grow"},
                            {"<T as alloc::slice::Hack>::to_vec"},
                            {"<app::Row as core::clone::Clone>::clone"}}),
            "<app::Row as core::clone::Clone>::clone < <T as alloc::slice::Hack>::to_vec > -");
}

TEST(Blame, KnowsLibraryFilesByTheirBareNamesInMassifsFiles) {
  EXPECT_EQ(attribution_of({inlined({"allocate", "new_allocator.h", 137, ""}),
                            inlined({"Row", "row.h", 5, ""}),
                            {"std::make_unique<Row>()", "unique_ptr.h", 1065, ""}}),
            "Row < allocate > -");
}

TEST(Blame, LeavesTheUsersOwnNamesAlone) {
  EXPECT_EQ(attribution_of({{"core::big_alloc()", "/src/memory", 3}, {"main", "/src/a.cpp", 9}}),
            "core::big_alloc() < - > main");
}

TEST(Blame, SaysWhichFunctionOfALibraryAllocated) {
  const std::string qt = "/usr/lib/libQt5Core.so.5";
  EXPECT_EQ(attribution_of({in_module(qt, "QArrayData::allocate()"),
                            in_module(qt, "QString::resize()"),
                            in_module(qt),
                            in_module(qt, "Reader::next()"),
                            {"main", "/src/a.cpp", 9}}),
            "main < QString::resize() > -");
}

TEST(Blame, WithoutOwnCodeChoosesTheMostTellingFrame) {
  const std::string library = "/usr/lib/libsqlite3.so.0";
  EXPECT_EQ(attribution_of({in_module(library), in_module(library, "sqlite3Malloc"),
                            in_module(library, "sqlite3PagerGet"),
                            in_module(library, "sqlite3_step"), in_module("/usr/bin/sqlite3")}),
            "sqlite3PagerGet < sqlite3Malloc > sqlite3_step");
  EXPECT_EQ(attribution_of({in_libc("strdup"), {""}, in_libc("__libc_start_main"), {"_start"}}),
            "app+0x20 < strdup > -");
}

TEST(Blame, LooksPastRecursionForTheCaller) {
  EXPECT_EQ(attribution_of({{"build", "/a.c", 1}, {"build", "/a.c", 2}, {"main", "/a.c", 9}}),
            "build < - > main");
}

bool runtime_keeps(const std::vector<Call>& calls) {
  Sketch sketch;
  sketch.site(calls);
  mark_runtime_sites(sketch.profile);
  return sketch.process().sites.begin()->kept_by_runtime;
}

TEST(RuntimeSites, EndAtTheUsersFirstFrame) {
  const Call loader = in_module("/lib64/ld-linux-x86-64.so.2");
  EXPECT_TRUE(runtime_keeps({in_module("/usr/lib/libstdc++.so.6"), loader}));
  EXPECT_TRUE(runtime_keeps({in_libc("strdup"), in_libc("setlocale"), {"main"}}));
  EXPECT_FALSE(runtime_keeps({in_libc("strdup"), {"constructor"}, loader, in_libc("dlopen")}));
  EXPECT_FALSE(runtime_keeps({{"setenv"}, {"main"}}));
  // A thread whose function ends by jumping to strdup.
  EXPECT_FALSE(runtime_keeps({in_libc("strdup"), in_libc(), in_libc()}));
}

}  // namespace
}  // namespace cairn::test
