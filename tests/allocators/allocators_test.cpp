#include "allocators/expectations.h"
#include "support/conda.h"

namespace cairn::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

class Allocators : public Expectations {
 protected:
  static std::string c(const std::string& rest, const std::string& compiler = "gcc") {
    return compiler + " -O2 -g -fno-builtin -pthread -o program " + rest;
  }
  static std::string cxx(const std::string& rest, const std::string& compiler = "g++") {
    return c("-std=c++17 -fsized-deallocation " + rest, compiler);
  }
  static std::string plug_in(const std::string& rest) {
    return c("-DPLUG_IN -shared -fPIC -Wl,-Bsymbolic-functions " + rest) +
           " && mv program plug-in.so && " + c("host.c");
  }

  static std::string from_conda(const std::string& library) {
    return fmt::format(" -I{0} {1}/lib{2}.so -Wl,-rpath,{1}", conda_file("include"),
                       conda_file("lib"), library);
  }

  void expect_admitted(const std::string& build, const std::string& cause,
                       const std::string& command = "./program") {
    SCOPED_TRACE(build + "; " + command);
    scratch.must(build);
    record(command);
    EXPECT_FALSE(profile.complete);
    EXPECT_THAT(profile.warnings,
                Contains(testing::AllOf(HasSubstr("could not observe"), HasSubstr(cause))));
  }

  static std::string exporting(const std::string& globals) {
    return " -Wl,--version-script=$(echo '{" + globals + " local: *; };' >exports; echo exports)";
  }
  const std::string hidden = exporting("");
};

TEST_F(Allocators, Glibc) { expect_exact(c("entry_points.c")); }

TEST_F(Allocators, Linked) {
  expect_exact(c("-DJEMALLOC entry_points.c -ljemalloc"));
  expect_exact(c("-DTCMALLOC entry_points.c -ltcmalloc_minimal", "clang"));
  expect_exact(c("-DTCMALLOC entry_points.c -ltcmalloc"));
  expect_exact(c("-DMIMALLOC entry_points.c -lmimalloc"));
}

TEST_F(Allocators, Preloaded) {
  scratch.must(c("-DONLY_STANDARD entry_points.c") + " && mv program in-c");
  scratch.must(cxx("-DCANNOT_THROW operators.cpp"));
  for (const std::string library : {"jemalloc.so.2", "tcmalloc_minimal.so.4", "mimalloc.so.2"}) {
    expect_exact("true", "./in-c", "LD_PRELOAD=lib" + library);
    expect_exact("true", "./program", "LD_PRELOAD=lib" + library);
  }
}

TEST_F(Allocators, JemallocInTheExecutable) {
  const std::string program = "-DJEMALLOC entry_points.c -l:libjemalloc_pic.a -lm";
  expect_exact(c(program, "clang"));
  expect_exact("true", "$(ls /lib*/ld-linux-{x86-64,aarch64}.so.? 2>&- | head -1) ./program");
  expect_exact(c(program + " -no-pie" + hidden));
  expect_exact(cxx("operators.cpp -l:libjemalloc_pic.a"));
}

TEST_F(Allocators, TcmallocInTheExecutable) {
  expect_exact(c("-DTCMALLOC entry_points.c -no-pie -l:libtcmalloc_minimal.a -lstdc++ -lm"));
  expect_exact(cxx("operators.cpp -no-pie -l:libtcmalloc_minimal.a", "clang++"));
}

TEST_F(Allocators, StrippedWithDeleteAsAnAliasOfFree) {
  scratch.write("arrays.cpp", R"(#include <new>
char* volatile kept;
int main() {
  for (int size = 100000; size < 100100; ++size) delete[] (kept = new (std::nothrow) char[size]);
})");
  scratch.must("g++ -O1 -s -o program arrays.cpp -l:libtcmalloc_minimal.a");
  record("./program");
  const Process& process = profile.processes.at(0);
  EXPECT_LT(process.timeline.at(process.peak.value()).heap_bytes, 200000U);
  EXPECT_THAT(profile.warnings, testing::IsEmpty());
}

TEST_F(Allocators, JemallocWithAPrefix) {
  for (const std::string prefix : {"je_", "_rjem_"}) {
    expect_exact(c("-DJEMALLOC entry_points.c -r -l:libjemalloc_pic.a") + R"( &&
        for name in malloc calloc realloc free memalign aligned_alloc posix_memalign valloc \
            {m,r,x,d,sd}allocx; do echo $name )" +
                 prefix + R"($name; done >names &&
        objcopy -g --redefine-syms=names program prefixed.o && gcc -o program prefixed.o -lm)");
  }
  expect_admitted("strip program", "stripped");
}

TEST_F(Allocators, InAPlugIn) {
  expect_exact(plug_in("-DMIMALLOC entry_points.c -lmimalloc"), "./program deep ./plug-in.so");
  expect_exact(plug_in("-DTCMALLOC entry_points.c -ltcmalloc_minimal"),
               "./program deep ./plug-in.so");
  // Its thread-local storage is larger than a plug-in's may be by default.
  expect_exact(plug_in("-DJEMALLOC entry_points.c -l:libjemalloc_pic.a -lm -Wl,--exclude-libs,ALL"),
               "./program plain ./plug-in.so",
               "GLIBC_TUNABLES=glibc.rtld.optional_static_tls=8192");
}

TEST_F(Allocators, PlugInsHoweverTheyAreLoaded) {
  scratch.must(plug_in("-DONLY_STANDARD entry_points.c"));
  for (const std::string how : {"deep", "namespace", "deleted", "memfd"}) {
    expect_exact("true", "./program " + how + " ./plug-in.so");
  }
  expect_exact("true", "./program deep ./plug-in.so", "LD_PRELOAD=libjemalloc.so.2");
  expect_exact(plug_in("-DONLY_STANDARD entry_points.c bump_malloc.c"),
               "./program again ./plug-in.so");
}

TEST_F(Allocators, TheProgramsOwnMalloc) {
  const std::string program = "-DONLY_STANDARD entry_points.c bump_malloc.c";
  expect_exact(c(program));
  expect_exact(c(program + " -O0 -no-pie $([[ $HOSTTYPE != x86_64 ]] || echo -fcf-protection)"));
  expect_exact(c(program + hidden, "clang"));
  expect_exact(cxx("operators.cpp -x c bump_malloc.c"));
}

TEST_F(Allocators, ALibrarysHiddenMalloc) {
  const std::string only_main = exporting("global: main;");
  for (const std::string kind : {"", "-DCHUNKS", "-DFORWARD"}) {
    expect_exact(plug_in(fmt::format("{} private_malloc.c{}", kind, only_main)),
                 "./program plain ./plug-in.so");
    expect_exact("gcc -o program ./plug-in.so");
  }
}

TEST_F(Allocators, APlugInsHiddenOperatorNew) {
  scratch.write("main.cpp", R"(#include "expect.h"
SITE void in_plug_in() {
  delete[] static_cast<char*>(keep(new char[301]));
  keep(new char[302]);
}
int main() { EXPECT(in_plug_in, 603, 2, 302), in_plug_in(); })");
  for (const std::string kind : {"-DHEADER=16", "-DPOOL"}) {
    expect_exact(cxx(kind + " own_new.cpp main.cpp -shared -fPIC -static-libstdc++ " +
                     exporting("global: main;")) +
                     " && mv program plug-in.so && " + c("host.c"),
                 "./program plain ./plug-in.so");
  }
}

TEST_F(Allocators, NewerReleases) {
  if (!std::filesystem::exists(conda_file("lib"))) GTEST_SKIP() << no_conda_packages;
  expect_exact(c("mimalloc_3.c" + from_conda("mimalloc")));
  expect_exact(c("-DMIMALLOC entry_points.c" + from_conda("mimalloc")));
  expect_exact(c("-DTCMALLOC entry_points.c" + from_conda("tcmalloc_minimal")));
  expect_exact(c("sized_free.c" + from_conda("tcmalloc_minimal")));
  expect_exact(c("-DJEMALLOC sized_free.c" + from_conda("jemalloc")));
  expect_admitted("true", "many blocks at once", "./program reset");
}

TEST_F(Allocators, GooglesTcmalloc) { expect_exact(c("google_tcmalloc.c")); }

TEST_F(Allocators, FoldedByTheLinker) {
  const std::string folding = " -ffunction-sections -fuse-ld=gold -Wl,--icf=all";
  expect_exact(c("folded.c" + folding), "./program freeing");
  expect_exact(c("-DEMPTY folded.c" + folding));
  expect_admitted("true", "folded", "./program ambiguous");
  for (const std::string kind : {"-DHEADER=0", "-DPOOL"}) {
    expect_exact(cxx(fmt::format("{} own_new.cpp operators.cpp{}", kind, folding)));
  }
  expect_exact(cxx("operators.cpp -no-pie -l:libtcmalloc_minimal.a" + folding));
}

TEST_F(Allocators, ValgrindsClientRequests) {
  if (!std::filesystem::exists("/usr/include/valgrind"))
    GTEST_SKIP() << "valgrind is not installed";
  expect_exact(c("announced.c"));
  expect_totals(record("./program", "CAIRN_TIME_UNIT=i"));
  expect_exact(c("announced.c -O0 -no-pie"));
  expect_exact(c("announced.c -ljemalloc", "clang"));
  expect_exact(plug_in("announced.c"), "./program plain ./plug-in.so");
}

TEST_F(Allocators, WhereCodeCannotBeChanged) {
  scratch.must("gcc -o deny deny_write_execute.c");
  if (scratch.run("./deny true").status != 0) GTEST_SKIP() << "the kernel has no PR_SET_MDWE";
  const std::string standard = "-DONLY_STANDARD entry_points.c";
  expect_admitted(c(standard + " bump_malloc.c"), "forbids changing code", "./deny ./program");
  expect_admitted(c("-DMIMALLOC entry_points.c -lmimalloc"), "forbids", "./deny ./program");
  expect_admitted(plug_in("private_malloc.c"), "plug-in", "./deny ./program plain ./plug-in.so");

  scratch.must(plug_in(standard));
  expect_totals(record("./program deep ./plug-in.so", "./deny"));
  EXPECT_THAT(profile.warnings, testing::Not(Contains(HasSubstr("could not observe"))));
}

TEST_F(Allocators, KeepsEveryRegister) { expect_exact(c("registers.c")); }

TEST_F(Allocators, SaysWhatItCannotPatch) {
  const std::string program = "-DONLY_STANDARD entry_points.c bump_malloc.c ";
  expect_admitted(c(program + R"('-DFREE="mov $3, %al; 1: dec %al; jnz 1b; ret"')"), "loop");
  expect_admitted(c(program + R"('-DFREE="ret"' '-DNEXT="xor %eax, %eax; ret"')"), "too short");
}

TEST_F(Allocators, FreesThatPassNoHookMakeTheProfileIncomplete) {
  scratch.write("resets.c", R"c(
    #include <stddef.h>
    static _Alignas(16) char arena[1 << 20];
    static size_t used;
    void* malloc(size_t size) { return arena + (used += (size + 31) & -16) - ((size + 31) & -16); }
    void free(void* block) { if (block == arena + used) used = 0; }
    int main(void) {
      for (int round = 0; round < 3; ++round, used = 0) malloc(1000);
    })c");
  scratch.must("gcc -w -fno-builtin resets.c -o program");
  record("./program");
  EXPECT_FALSE(profile.complete);
  EXPECT_THAT(profile.warnings, Contains(HasSubstr("2 blocks were freed in a way")));
}

TEST_F(Allocators, TheProgramsOwnOperatorNew) {
  scratch.must(cxx("-c operators.cpp") + " && mv program operators.o");
  for (const std::string kind : {"-DHEADER=0", "-DHEADER=16", "-DPOOL"}) {
    expect_exact(cxx(kind + " own_new.cpp operators.o"));
    expect_exact(cxx(kind + " own_new.cpp operators.o -static-libstdc++" + hidden, "clang++"));
  }
  expect_exact(cxx("-DPOOL own_new.cpp -shared -fPIC") + " && mv program libnew.so && " +
               cxx("operators.o ./libnew.so"));
  expect_exact(cxx("operators.o -static-libstdc++"));
}

TEST_F(Allocators, Sanitizers) {
  expect_exact(c("-DONLY_STANDARD -fsanitize=address entry_points.c"), "./program",
               "ASAN_OPTIONS=allocator_may_return_null=1:detect_leaks=0");
  scratch.must(cxx("-DPLUG_IN -shared -fPIC sanitized.cpp") + " && mv program plug-in.so");
  for (const std::string compiler : {"g++", "clang++"}) {
    expect_exact(cxx("-fsanitize=thread sanitized.cpp", compiler));
    expect_exact(cxx("-fsanitize=address -O0 sanitized.cpp", compiler));
    const Outcome leaky = scratch.run("cairn run -o leaky.cairn ./program with three leaks");
    EXPECT_THAT(leaky.err, HasSubstr(" in leaking()"));
    EXPECT_THAT(leaky.err, testing::Not(HasSubstr("100000")));
  }
}

TEST_F(Allocators, Pools) {
  const std::string program = "-I$SRC/include -Wall -Wextra -pedantic -Werror pools.c ";
  expect_exact(c(program + "-std=c99"));
  const Process& process = profile.processes.front();
  ASSERT_EQ(process.marks.size(), 1U);
  EXPECT_EQ(process.marks[0].name, "chunks taken");
  EXPECT_EQ(process.marks[0].time.bytes, 130000U);
  // The child has what its parent had, less the pool that it cleared.
  ASSERT_EQ(profile.processes.size(), 2U);
  EXPECT_THAT(profile.processes[1].timeline.back().heap_bytes,
              testing::AllOf(testing::Ge(60030U), testing::Lt(61000U)));

  scratch.write("other.c", "#include <cairn/cairn.h>\nvoid other(void) { cairn_mark(\"\"); }\n");
  expect_exact(c(program + "other.c -flto -no-pie -fno-pie -Wl,--gc-sections"));
  expect_exact(cxx("-x c++ " + program + "other.c -flto -Wl,--gc-sections", "clang++"));
  expect_exact(c(program + "-ljemalloc"));
  expect_exact(plug_in(program), "./program plain ./plug-in.so");
  for (const std::string without : {"-static", "-DCAIRN_DISABLE"}) {
    EXPECT_THAT(scratch.must(c(program + without) + " && ./program"), HasSubstr("cleared"));
  }
}

}  // namespace
}  // namespace cairn::test
