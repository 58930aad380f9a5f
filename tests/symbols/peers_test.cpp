#include <map>

#include "symbols/symbol_fixture.h"

namespace cairn::test {
namespace {

// Writes to `calls` the last byte of every Nth call instruction in the library's .text.
Profile sample_calls(const SymbolFixture& shop, const std::string& library, int every,
                     const std::string& range = "") {
  return shop.frames(library, fmt::format(R"(objdump -d -j .text --no-show-raw-insn {} {} |
    awk '/^[0-9a-f]+ </ {{ skip = /tm_clones|dtors_aux|frame_dummy/ }}
         /\tcall +[0-9a-f]+ / && !skip && n++ % {} == 0 {{ print $1 }}' | tr -d : |
    while read -r call; do printf '%x\n' $((0x$call + 4)); done | tee calls)",
                                          range, library, every));
}

// The labels of each address in the library, in Massif's tree of programs/everywhere.c.
std::map<std::uint64_t, Lines> labels_from_massif(const SymbolFixture& shop,
                                                  const std::string& library,
                                                  const std::string& flags) {
  std::istringstream output(shop.must(fmt::format(R"(gcc -O0 everywhere.c -o everywhere
    valgrind -q --tool=massif --massif-out-file=out --depth=1 --alloc-fn=allocate_from \
      --threshold=0 --peak-inaccuracy=0 --fullpath-after= --show-below-main=yes {} \
      ./everywhere {} < calls
    sed -n '/^heap_tree=peak/,/^#/ s/^ *n[0-9]*: [0-9]* 0x\([0-9A-F]*\): /\1 /p' out)",
                                                  flags, library)));
  std::uint64_t bias = 0;
  output >> std::hex >> bias;
  std::map<std::uint64_t, Lines> labels;
  for (std::uint64_t address = 0; output >> address >> std::ws;) {
    std::getline(output, labels[address - bias].emplace_back());
  }
  return labels;
}

void expect_as_massif(const SymbolFixture& shop, Profile profile, const std::string& library,
                      const std::string& flags = "", NameOptions options = {}) {
  auto labels = labels_from_massif(shop, library, flags);
  options.style = NameOptions::Style::massif;
  Symbolizer(options).name_frames(profile);
  const Module& module = profile.modules[ModuleId{1}];
  ASSERT_GT(profile.frames.size(), 4U);
  for (Frame& frame : profile.frames) {
    if (frame.locations.empty()) frame.locations.emplace_back();
    Lines ours;
    for (const auto& [function, file, line] : frame.locations) {
      ours.push_back(fmt::format(
          "{} ({})", function == StringId::empty ? "???" : profile.strings[function],
          file == StringId::empty ? "in " + std::filesystem::canonical(module.path).string()
                                  : fmt::format("{}:{}", profile.strings[file], line)));
    }
    ASSERT_EQ(ours, labels[frame.address - module.load_bias]);
  }
}

constexpr const char* containers = R"(#include <vector>
  int fill(int count) {
    std::vector<int> all;
    const auto add = [&](int item) __attribute__((noinline)) { all.push_back(item); };
    for (int item = 0; item < count; ++item) add(item);
    all.resize(count * 2);
    return all[0];
  })";

TEST(MassifStyle, EqualsMassifOnCpp) {
  const SymbolFixture shop;
  shop.write("containers.cpp", containers);
  shop.must("g++ -O2 -g -fPIC -shared shop.cpp containers.cpp here.o -o shop.so");
  const Profile profile = sample_calls(shop, "shop.so", 1);
  expect_as_massif(shop, profile, "./shop.so");
  expect_as_massif(shop, profile, "./shop.so", "--demangle=no --read-inline-info=no",
                   {.demangle = false, .inlined = false});
}

TEST(MassifStyle, EqualsMassifOnLibc) {
  const SymbolFixture shop;
  const std::string libc = "/lib/x86_64-linux-gnu/libc.so.6";
  // Stdio, dlopen and threads. Valgrind replaces malloc, which follows them.
  const std::string range = fmt::format(
      R"($(nm -D {} | awk '/ fclose@/ {{ print "--start-address=0x" $1 }}
                           / pthread_detach@@/ {{ print "--stop-address=0x" $1 }}'))",
      libc);
  expect_as_massif(shop, sample_calls(shop, libc, 1, range), "libc.so.6");
}

TEST(MassifStyle, EqualsMassifOnTheLoader) {
  const SymbolFixture shop;
  expect_as_massif(shop, sample_calls(shop, "/lib64/ld-linux-x86-64.so.2", 1),
                   "ld-linux-x86-64.so.2");
}

TEST(QualifiedStyle, HasTheLinesOfLlvmSymbolizer) {
  const SymbolFixture shop;
  shop.write("containers.cpp", containers);
  for (const std::string compiler : {"g++", "clang++"}) {
    shop.must(compiler + " -O2 -g -fPIC -shared containers.cpp -o containers.so");
    Profile profile = sample_calls(shop, "containers.so", 1);
    Symbolizer().name_frames(profile);
    std::string ours;
    for (const Frame& frame : profile.frames) {
      for (const Location& location : frame.locations) {
        ours += fmt::format("{}:{}\n", profile.strings[location.file], location.line);
      }
    }
    EXPECT_THAT(ours, testing::HasSubstr("/new_allocator.h:"));
    EXPECT_EQ(ours,
              shop.must(R"(sed s/^/0x/ calls | llvm-symbolizer -e containers.so --functions=none |
      grep . | cut -d: -f1,2 | xargs realpath -ms)"));
  }
}

}  // namespace
}  // namespace cairn::test
