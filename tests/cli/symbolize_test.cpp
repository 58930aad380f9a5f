#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "support/scratch.h"

namespace cairn::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// ./app is stripped, and out.cairn is its profile. whole/app is the same build, unstripped.
class Symbolize : public testing::Test, protected Scratch {
 protected:
  Symbolize() {
    write("app.cpp", R"(#include <vector>
        struct Row { long cells[50]; };
        void* volatile kept;
        inline void grow(std::vector<Row>& rows) { rows.resize(1000); }
        int main() { std::vector<Row> rows; grow(rows); kept = rows.data(); kept = new Row; })");
    must(R"(mkdir whole debug; g++ -O2 -g app.cpp -o whole/app; strip whole/app -o app
            cairn run -o whole.cairn whole/app; cairn run -o out.cairn ./app)");
  }

  std::string sites_of(const std::string& profile) const {
    return must("cairn export --format=folded " + profile + "; cairn summary --json " + profile +
                R"( | python3 -c 'import json, sys
for row in json.load(sys.stdin)["holders"]: print(row["file"], row["line"], row["bytes"], row["types"])')");
  }

  void expect_refused(const std::string& cause) const {
    const Outcome outcome = run("cairn symbolize out.cairn --debug-dir=debug -o named.cairn");
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr(cause));
    EXPECT_FALSE(std::filesystem::exists(path() / "named.cairn"));
  }
};

TEST_F(Symbolize, AStrippedRunNamedLaterEqualsAnUnstrippedOne) {
  const std::string whole = sites_of("whole.cairn");
  EXPECT_THAT(whole, HasSubstr("Row[]"));
  EXPECT_THAT(sites_of("out.cairn"), Not(HasSubstr("grow")));
  EXPECT_THAT(must("cairn summary out.cairn"), HasSubstr("cairn symbolize"));
  must("mkdir debug/deep; mv whole/app debug/deep/any-name; rm app");
  must("cairn symbolize out.cairn --debug-dir=debug -o named.cairn");
  EXPECT_EQ(sites_of("named.cairn"), whole);
}

TEST_F(Symbolize, FollowsLinksToFoldersButNotInCircles) {
  must("ln -s ../whole debug/bin; ln -s . debug/again; ln -s ../debug whole/back");
  must("cairn symbolize out.cairn --debug-dir=debug -o named.cairn");
  EXPECT_EQ(sites_of("named.cairn"), sites_of("whole.cairn"));
}

TEST_F(Symbolize, TakesADebugFileAndTheCodeFromASysroot) {
  must(R"(objcopy --only-keep-debug whole/app debug/symbols; mkdir -p "root$PWD"; mv app "root$PWD"
          cairn symbolize out.cairn --debug-dir=debug --sysroot=root -o out.cairn)");
  EXPECT_EQ(sites_of("out.cairn"), sites_of("whole.cairn"));
}

TEST_F(Symbolize, FollowsLinksAndDebugLinksWithinTheSysroot) {
  must(R"(mkdir -p root/{opt,usr/lib/debug/opt} "root$PWD"; ln -s /opt/app "root$PWD/app"; rm app
          objcopy --only-keep-debug whole/app root/usr/lib/debug/opt/app.debug
          objcopy -S --add-gnu-debuglink=root/usr/lib/debug/opt/app.debug whole/app root/opt/app
          cairn symbolize out.cairn --sysroot=root -o out.cairn)");
  EXPECT_EQ(sites_of("out.cairn"), sites_of("whole.cairn"));
}

TEST_F(Symbolize, AddsTypesOnceTheCodeIsThere) {
  const std::string again = "cairn symbolize out.cairn --debug-dir=debug -o out.cairn 2>&1";
  must("objcopy --only-keep-debug whole/app debug/symbols; mv app away");
  EXPECT_THAT(must(again), HasSubstr("have no types"));
  EXPECT_THAT(must("mv away debug; " + again), Not(HasSubstr("have no types")));
  EXPECT_EQ(sites_of("out.cairn"), sites_of("whole.cairn"));
}

TEST_F(Symbolize, RunTakesAFolderToo) {
  must("cairn run --debug-dir=whole -o out.cairn ./app");
  EXPECT_EQ(sites_of("out.cairn"), sites_of("whole.cairn"));
}

TEST_F(Symbolize, AnotherBuildOrProcessorIsRefused) {
  expect_refused("no file has the build id");
  must("g++ -O1 -g app.cpp -o debug/app");
  expect_refused("is another build");
  must(R"(printf '\xb7' | dd of=debug/app bs=1 seek=18 conv=notrunc)");
  expect_refused("another processor");
}

TEST(Names, AProgramHasTheNameThatStartedIt) {
  const Scratch scratch;
  scratch.write("tool.c", "void* malloc(); void* volatile kept; int main() { kept = malloc(9L); }");
  scratch.must("gcc -w -s tool.c -o checker; ln -s checker server; cairn run -o a.cairn ./server");
  const std::string summary = scratch.must("cairn summary a.cairn");
  EXPECT_THAT(summary, HasSubstr("server+0x"));
  EXPECT_THAT(summary, Not(HasSubstr("checker")));
}

TEST(Names, FortransAreAsInItsSource) {
  const Scratch scratch;
  scratch.write("solver.f90", R"(module grid
  real, allocatable :: cells(:)
contains
  subroutine refine()
    allocate(cells(100000))
  end subroutine
  subroutine spread()
    real, pointer :: part(:)
    !$omp parallel private(part) num_threads(2)
    allocate(part(1000))
    !$omp end parallel
  end subroutine
end module
program solver
  use grid
  call refine()
  call spread()
end program
)");
  scratch.must("gfortran -g -fopenmp solver.f90 -o solver; cairn run -o a.cairn ./solver");
  const std::string stacks = scratch.must("cairn export --format=folded a.cairn");
  EXPECT_THAT(stacks, HasSubstr(";solver;grid::refine 400000"));
  EXPECT_THAT(stacks, HasSubstr(";grid::spread._omp_fn.0 4000"));
}

TEST(Libraries, WithPackedRelocationsAreLoaded) {
  const Scratch scratch;
  scratch.must(R"(gcc -O1 -g -fno-builtin -pthread -Wl,-z,pack-relative-relocs -o workers \
                    "$SRC/tests/systems/programs/workers.c"
                  cairn run --time-unit=i -o a.cairn ./workers)");
  const auto summary = nlohmann::json::parse(scratch.must("cairn summary --json a.cairn"));
  EXPECT_EQ(summary["holders"][0]["bytes"], 1'200'000);
  EXPECT_EQ(summary["warnings"].size(), 0);
}

}  // namespace
}  // namespace cairn::test
