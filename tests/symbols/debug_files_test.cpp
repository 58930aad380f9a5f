#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdlib>

#include "base/descriptor.h"
#include "symbols/symbol_fixture.h"

namespace cairn::test {
namespace {

class SeparateDebugFile : public testing::Test {
 protected:
  void build(const std::string& flags = "") {
    shop.must("g++ -O2 -g shop.cpp here.o -o shop " + flags + R"(
      objcopy --only-keep-debug --compress-debug-sections shop shop.debug
      strip shop)");
    profile = shop.calls_of("shop");
  }

  // Where a package would put the debug file.
  std::string installed_path() const {
    const std::string& id = profile.modules[ModuleId{1}].build_id;
    return fmt::format("debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2));
  }

  SymbolFixture shop;
  Profile profile;
  NameOptions options{.debug_folders = {shop / "debug"}};
};

TEST_F(SeparateDebugFile, IsFoundByBuildIdEvenWithoutTheProgram) {
  build();
  EXPECT_EQ(shop.names(profile, options), shop_without_names());
  EXPECT_EQ(source_of_names(profile, options), NameSource::exported_symbols);

  shop.must("install -D shop.debug " + installed_path());
  EXPECT_EQ(shop.names(profile, options), shop_in_full());
  shop.must("rm shop");
  EXPECT_EQ(shop.names(profile, options), shop_in_full());
  EXPECT_EQ(source_of_names(profile, options), NameSource::debug_info);
}

TEST_F(SeparateDebugFile, OfAnotherBuildIsRefused) {
  build();
  shop.must(
      "objcopy --add-gnu-debuglink=shop.debug shop\n"
      "g++ -O1 -g shop.cpp here.o -o shop.debug; install -D shop.debug " +
      installed_path());
  EXPECT_EQ(shop.names(profile, options), shop_without_names());
}

TEST_F(SeparateDebugFile, IsFoundByLinkInEachUsualPlace) {
  build();
  shop.must("objcopy --add-gnu-debuglink=shop.debug shop; mv shop.debug saved");
  for (const std::string folder : {".", ".debug", "debug$PWD"}) {
    shop.must("install -D saved " + folder + "/shop.debug");
    EXPECT_EQ(shop.names(profile, options), shop_in_full()) << folder;
    shop.must("rm " + folder + "/shop.debug");
  }
}

TEST_F(SeparateDebugFile, IsCheckedByItsCrcWithoutABuildId) {
  build("-Wl,--build-id=none");
  shop.must("objcopy --add-gnu-debuglink=shop.debug shop");
  EXPECT_EQ(shop.names(profile), shop_in_full());
  shop.must("echo >> shop.debug");
  EXPECT_EQ(shop.names(profile), shop_without_names());
}

TEST_F(SeparateDebugFile, MayBeEmbeddedSymbols) {
  build();
  shop.must(
      "strip -g shop.debug -o mini; xz mini; objcopy --add-section .gnu_debugdata=mini.xz shop");
  EXPECT_EQ(shop.names(profile), shop_without_lines());
  EXPECT_EQ(source_of_names(profile), NameSource::symbol_table);
}

TEST_F(SeparateDebugFile, SharedByDwzIsNotTakenFromAnotherBuild) {
  shop.must(R"(g++ -O2 -g shop.cpp here.o -o shop; cp shop twin; dwz -m shared.debug shop twin
    sed s/fill/tilt/ shop.cpp > other.cpp
    g++ -O2 -g other.cpp here.o -o other; cp other twin; dwz -m shared.debug other twin)");
  const Lines names = shop.names(shop.calls_of("shop"));
  EXPECT_THAT(names[0], testing::HasSubstr("shop::order(int)"));
  EXPECT_THAT(names[0], testing::Not(testing::HasSubstr("tilt")));
}

TEST_F(SeparateDebugFile, ComesFromDebuginfodOnlyWhenAsked) {
  if (shop.run("/sbin/ldconfig -p | grep libdebuginfod.so.1").status != 0)
    GTEST_SKIP() << "libdebuginfod is not installed";
  build();
  // debuginfod itself listens on every interface. Its protocol is plain HTTP paths.
  shop.must("install -D shop.debug site/buildid/" + profile.modules[ModuleId{1}].build_id +
            "/debuginfo");
  const std::string url = shop.must(R"(
    timeout 60 python3 -u -m http.server 0 --bind 127.0.0.1 --directory site > log 2>&1 &
    echo $! > server
    for try in $(seq 400); do grep -qs http: log && break; sleep 0.05; done
    grep -o 'http://127.0.0.1:[0-9]*' log | tr -d '\n')");
  EXPECT_EQ(shop.names(profile), shop_without_names());

  ::setenv("DEBUGINFOD_URLS", url.c_str(), 1);
  ::setenv("DEBUGINFOD_CACHE_PATH", (shop / "cache").c_str(), 1);
  ::setenv("no_proxy", "127.0.0.1", 1);
  EXPECT_EQ(shop.names(profile, {.debuginfod = false}), shop_without_names());
  EXPECT_EQ(shop.names(profile), shop_in_full());
  ::unsetenv("DEBUGINFOD_URLS");
  shop.must("kill $(cat server)");
}

TEST_F(SeparateDebugFile, FromAServerThatRefusesGetsAWarning) {
  build();
  // A port that is bound, but not listened on, refuses every connection.
  const Descriptor port(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  ASSERT_EQ(::bind(port.get(), reinterpret_cast<sockaddr*>(&address), size), 0);
  ASSERT_EQ(::getsockname(port.get(), reinterpret_cast<sockaddr*>(&address), &size), 0);

  ::setenv("DEBUGINFOD_URLS", fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port)).c_str(),
           1);
  ::setenv("DEBUGINFOD_CACHE_PATH", (shop / "cache").c_str(), 1);
  ::setenv("no_proxy", "127.0.0.1", 1);
  Symbolizer().name_frames(profile);
  ::unsetenv("DEBUGINFOD_URLS");
  EXPECT_THAT(profile.warnings, testing::ElementsAre(testing::HasSubstr("could not be fetched")));
}

}  // namespace
}  // namespace cairn::test
