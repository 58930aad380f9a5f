#include <dlfcn.h>
#include <link.h>

#include <random>

#include "symbols/symbol_fixture.h"

namespace cairn::test {
namespace {

using testing::ElementsAre;

TEST(Modules, WithoutDebugInfoHaveOnlyFunctions) {
  const SymbolFixture shop;
  shop.must("g++ -O2 shop.cpp here.o -o shop");
  const Profile profile = shop.calls_of("shop");
  EXPECT_EQ(shop.names(profile), shop_without_lines());
  EXPECT_EQ(source_of_names(profile), NameSource::symbol_table);
}

TEST(Modules, StrippedCodeIsNotNamedAfterItsNeighbour) {
  const SymbolFixture shop;
  shop.must("g++ -O2 -s -rdynamic shop.cpp here.o -o shop");
  EXPECT_THAT(shop.names(shop.calls_of("shop")), ElementsAre("shop::order(int)", "", "main"));
}

TEST(Modules, AnotherBuildAtThePathGivesNoNames) {
  const SymbolFixture shop;
  shop.must("g++ -O2 -g shop.cpp here.o -o shop");
  const Profile profile = shop.calls_of("shop");
  for (const char* change : {"g++ -O1 -g shop.cpp here.o -o shop", "rm shop", "mkfifo shop",
                             "rm shop; echo text > shop", "rm shop; mkdir shop"}) {
    shop.must(change);
    EXPECT_EQ(shop.names(profile), shop_without_names()) << change;
    EXPECT_EQ(source_of_names(profile), NameSource::missing_file) << change;
  }
}

TEST(Modules, HeldBuildsOfOnePathKeepTheirNamesWithoutDescriptors) {
  const SymbolFixture shop;
  const auto count_descriptors = [] {
    return std::ranges::distance(std::filesystem::directory_iterator("/proc/self/fd"));
  };
  for (const std::string flags : {"", "-Wl,--build-id=none"}) {
    const auto descriptors = count_descriptors();
    Symbolizer symbolizer;
    shop.must("g++ -O2 -g shop.cpp here.o -o shop " + flags);
    Profile first = shop.calls_of("shop");
    symbolizer.hold(first.modules[ModuleId{1}]);

    shop.must("rm shop; g++ -O1 shop.cpp here.o -o shop " + flags);
    Profile second = shop.calls_of("shop");
    second.modules[ModuleId{1}].load_bias += 4096;
    for (Frame& frame : second.frames) frame.address += 4096;
    symbolizer.hold(second.modules[ModuleId{1}]);
    shop.must("rm shop");

    symbolizer.name_frames(first);
    symbolizer.name_frames(second);
    EXPECT_EQ(shop.describe(first), shop_in_full());
    EXPECT_EQ(shop.describe(second), shop_without_lines());
    EXPECT_EQ(count_descriptors(), descriptors);
  }
}

TEST(Modules, BuildsThatCannotBeToldApartGiveNoNames) {
  const SymbolFixture shop;
  Symbolizer symbolizer;
  Profile profile;
  for (const std::string level : {"-O2", "-O1"}) {
    shop.must("rm -f shop; g++ -g -Wl,--build-id=none shop.cpp here.o -o shop " + level);
    profile = shop.calls_of("shop");
    symbolizer.hold(profile.modules[ModuleId{1}]);
  }
  symbolizer.name_frames(profile);
  EXPECT_EQ(shop.describe(profile), shop_without_names());
}

TEST(Modules, AHeldFileThatIsOverwrittenIsNotReadAgain) {
  const SymbolFixture shop;
  for (const char* change : {"cp here.o shop", ": > shop; rm shop"}) {
    shop.must("rm -f shop; g++ -O2 -g shop.cpp here.o -o shop");
    Profile profile = shop.calls_of("shop");
    Symbolizer symbolizer;
    symbolizer.name_frame(profile, FrameId{0});
    shop.must(change);
    symbolizer.name_frames(profile);
    EXPECT_THAT(shop.describe(profile), ElementsAre(shop_in_full()[0], "", "")) << change;
  }
}

TEST(Modules, LibcAndTheVdsoHaveTheirPublicNames) {
  Profile profile;
  Lines expected;
  const auto add = [&](const char* library, const char* symbol, const char* name) {
    void* handle = ::dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    link_map* map = nullptr;
    ASSERT_EQ(::dlinfo(handle, RTLD_DI_LINKMAP, &map), 0);
    const ModuleId module =
        profile.modules.add({*map->l_name == '/' ? map->l_name : "[vdso]", "", map->l_addr});
    profile.frames.add({reinterpret_cast<std::uintptr_t>(::dlsym(handle, symbol)), module});
    expected.emplace_back(name);
  };
  for (const char* name : {"strdup", "fopen", "dlopen", "free", "pthread_create", "getdelim"}) {
    add("libc.so.6", name, name);
  }
  add("linux-vdso.so.1", "__vdso_clock_gettime", "clock_gettime");

  for (const NameOptions& options : {NameOptions{}, NameOptions{.debug_folders = {}}}) {
    Profile named = profile;
    Symbolizer(options).name_frames(named);
    Lines functions;
    for (const Frame& frame : named.frames) {
      ASSERT_FALSE(frame.locations.empty());
      functions.emplace_back(named.strings[frame.locations.back().function]);
    }
    EXPECT_EQ(functions, expected);
  }
}

TEST(Modules, FramesOutsideAnyFileStayUnnamed) {
  Profile profile;
  profile.frames.add({0x1234, ModuleId::none});
  profile.frames.add({0x1234, profile.modules.add({})});
  Symbolizer().name_frames(profile);
  for (const Frame& frame : profile.frames) EXPECT_THAT(frame.locations, testing::IsEmpty());
}

TEST(Modules, DamagedFilesGiveFewerNames) {
  const SymbolFixture shop;
  std::mt19937 random(1);
  for (const std::string compiler : {"g++", "g++ -gdwarf-4 -gz=zlib", "clang++"}) {
    shop.must(compiler + " -O2 -g shop.cpp here.o -o shop");
    const Profile profile = shop.calls_of("shop");
    const std::string whole = shop.read("shop");
    const Lines right = shop.names(profile);
    const std::size_t first_debug_byte = whole.find("GCC: (");
    int changed = 0;
    for (int round = 0; round < 300; ++round) {
      std::string damaged = whole;
      for (int count = 0; count < 8; ++count) {
        const std::size_t offset = first_debug_byte + random() % (whole.size() - first_debug_byte);
        damaged[offset] = static_cast<char>(random());
      }
      if (round % 10 == 0) damaged.resize(random() % whole.size());
      std::filesystem::remove(shop / "shop");
      shop.write("shop", damaged);
      changed += shop.names(profile) != right ? 1 : 0;
    }
    EXPECT_GT(changed, 50) << "the damage must reach what is read";
  }
}

}  // namespace
}  // namespace cairn::test
