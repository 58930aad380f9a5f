#include <gmock/gmock.h>

#include <fmt/core.h>
#include "support/scratch.h"

namespace cairn::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class MassifCommand : public testing::Test {
 protected:
  // Builds ./prog from the body of main.
  void build(const std::string& body, const std::string& functions = "",
             const std::string& flags = "") const {
    std::string source = "#define _GNU_SOURCE\n";
    for (const char* header : {"fcntl", "pthread", "sched", "signal", "stdio", "stdlib", "string",
                               "unistd", "sys/mman", "sys/wait"}) {
      source += std::string("#include <") + header + ".h>\n";
    }
    scratch.write("prog.c", source + functions + "\nint main(void) {" + body + "}\n");
    scratch.must("gcc -g -w -fno-builtin -pthread prog.c -o prog " + flags);
  }
  Outcome profile(const std::string& words = "./prog") const {
    return scratch.run("cairn massif -q --time-unit=B --massif-out-file=out " + words);
  }
  std::string peak_of(const std::string& file = "out") const {
    return scratch.must("sed -n '/=peak/,/^#/p' " + file + " | sed -E 's/0x[0-9A-F]+: //'");
  }

  Scratch scratch;
};

TEST_F(MassifCommand, ByDefaultItWritesInstructionsUnderThePid) {
  build(R"(printf("%d", getpid()); free(malloc(9999)); return 5;)");
  const Outcome outcome = scratch.run("cairn massif ./prog -x '[a,b]' --help");
  EXPECT_EQ(outcome.status, 5);
  EXPECT_EQ(outcome.err, "cairn: wrote massif.out." + outcome.out + "\n");
  const std::string file = scratch.read("massif.out." + outcome.out);
  EXPECT_THAT(file, StartsWith("desc: (none)\ncmd: ./prog -x [a,b] --help\ntime_unit: i\n"));
}

TEST_F(MassifCommand, MillisecondsAreRealTime) {
  build("usleep(60000); free(malloc(9999));");
  for (const std::string option : {"--always-translate=no", "--always-translate=yes"}) {
    profile(option + " --time-unit=ms ./prog");
    const std::string file = scratch.read("out");
    EXPECT_THAT(std::stoi(file.substr(file.rfind("time=") + 5)),
                AllOf(testing::Ge(30), testing::Lt(60'000)));
  }
}

TEST_F(MassifCommand, BadOptionsAreRefusedByNameBeforeAnythingRuns) {
  for (const std::string word : {"--depth=0",           "--depth=201",
                                 "--depth=0x10",        "--depth",
                                 "--heap=true",         "--heap-admin=1025",
                                 "--threshold=5%",      "--threshold=nan",
                                 "--max-snapshots=9",   "--detailed-freq=0",
                                 "--alignment=24",      "--time-unit=s",
                                 "--time-unit=I",       "--stacks=all",
                                 "--tool=memcheck",     "--leak-check=full",
                                 "--massif-out-file=",  "--massif-out-file=%z",
                                 "--log-file=%z",       "--massif-out-file=%q{NOT_SET}",
                                 "--xtree-memory=full", "--stats=maybe",
                                 "--xml=yes",           "-x"}) {
    const Outcome outcome = scratch.run("cairn massif '" + word + "' echo ran");
    EXPECT_EQ(outcome.status, 1) << word;
    EXPECT_THAT(outcome.err, HasSubstr(" option: " + word));
    EXPECT_EQ(outcome.out, "");
  }
  EXPECT_EQ(scratch.run("cairn massif -q").status, 1);
  EXPECT_EQ(scratch.run("cairn massif no-such-program").status, 127);
  EXPECT_THAT(scratch.must("cairn massif --help"), HasSubstr("--alloc-fn=NAME"));
}

TEST_F(MassifCommand, OptionsComeFromFilesAndTheEnvironmentAndTheLastWins) {
  scratch.must("mkdir home");
  scratch.write("home/.valgrindrc", "--depth=1 --memcheck:leak-check=full --time-unit=i");
  scratch.write(".valgrindrc", "\xEF\xBB\xBF# it's a note\r\n\r\n--massif:depth=3\r\n");
  const std::string run =
      "HOME=$PWD/home VALGRIND_OPTS=\"--alloc-fn='a b' -q\" TAG=t cairn massif --time-unit=B "
      "--massif-out-file=%q{TAG}.%n.%% --alignment=32 --demangle=no ";
  EXPECT_EQ(scratch.must(run + "-- true 2>&1; head -1 t.1.%"),
            "desc: --depth=1 --time-unit=i --alloc-fn=a b --depth=3 --time-unit=B "
            "--massif-out-file=%q{TAG}.%n.%% --alignment=32\n");
  EXPECT_THAT(scratch.must(run + "--command-line-only=yes true; head -1 t.1.%"),
              StartsWith("desc: --time-unit=B"));
  EXPECT_THAT(scratch.must("chmod o+w .valgrindrc; " + run + "true 2>&1; head -1 t.1.%"),
              AllOf(HasSubstr("is not read"), Not(HasSubstr("--depth=3"))));
}

TEST_F(MassifCommand, AFileThatCannotBeWrittenIsFoundBeforeTheRun) {
  scratch.must("mkdir folder; touch file; echo kept > log");
  for (const std::string name : {"no/out", "folder", "file/out", "no.%p/out", "/proc/out"}) {
    const Outcome outcome = profile("--log-file=log --massif-out-file=" + name + " echo ran");
    EXPECT_EQ(outcome.status, 1) << name;
    EXPECT_EQ(outcome.out, "") << name;
    EXPECT_THAT(outcome.err, HasSubstr("--massif-out-file: cannot write " + name.substr(0, 3)));
  }
  EXPECT_EQ(scratch.must("ls -A; cat log"), "file\nfolder\nlog\nkept\n");
}

TEST_F(MassifCommand, AFileThatCannotBeWrittenAtTheEndDoesNotChangeTheStatus) {
  scratch.must("mkdir gone");
  const Outcome outcome = profile("--massif-out-file=gone/out sh -c 'rm -r gone; exit 4'");
  EXPECT_EQ(outcome.status, 4);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write gone/out"));
}

TEST_F(MassifCommand, MessagesThatTheLogCannotTakeGoToStderr) {
  const std::string command = "cairn massif --time-unit=B --massif-out-file=out ";
  EXPECT_EQ(scratch.must(command + "--log-fd=3 true 2>&1 3>&-"),
            "cairn: warning: --log-fd=3 is not open, so messages go to stderr\ncairn: wrote out\n");
  EXPECT_EQ(scratch.must(command + "--log-file=/dev/full true 2>&1"), "cairn: wrote out\n");
  EXPECT_EQ(scratch.must(command + "--log-fd=-1 true 2>&1"), "");
}

TEST_F(MassifCommand, EveryProcessKeepsItsWholeCommand) {
  const std::string words = " --password=hunter2 TOKEN=abc " + std::string(20'000, 'x') + " end";
  const std::string script = "/bin/true \"$@\"; :";
  profile("--trace-children=yes --massif-out-file=o.%p sh -c '" + script + "' sh" + words);
  EXPECT_EQ(scratch.must("grep -h ^cmd: o.* | LC_ALL=C sort"),
            "cmd: /bin/true" + words + "\ncmd: sh -c " + script + " sh" + words + "\n");
}

TEST_F(MassifCommand, ProcessesWithOnePidEachKeepAFile) {
  if (scratch.run("unshare -Upf true").status != 0) GTEST_SKIP() << "no pid namespaces here";
  scratch.must("gcc -g $SRC/tests/massif/namespaces/same_pid.c -o prog");
  for (const std::string mode : {"in-turn", "at-once", "killed"}) {
    EXPECT_EQ(profile(fmt::format("--massif-out-file={0}.%p.%%p ./prog {0}", mode)).status, 0);
    EXPECT_EQ(scratch.must("for n in 1 1-2 1-3; do grep -o ' 5[123]0000 .*job' " + mode +
                           ".$n.%p | head -1 | cut -d' ' -f2; done | sort"),
              "510000\n520000\n530000\n")
        << mode;
  }
}

TEST_F(MassifCommand, TheProgramKeepsItsNameFromADescendantWithItsPid) {
  if (scratch.run("unshare -rpf --mount-proc true").status != 0) {
    GTEST_SKIP() << "no pid namespaces here";
  }
  // cairn is process 1, and the program 2. So is a child in the inner namespace.
  scratch.must(
      "unshare -rpf --mount-proc cairn massif --time-unit=B --trace-children=yes "
      "--massif-out-file=o.%p unshare -pf sh -c '(:); :'");
  EXPECT_THAT(scratch.read("o.2"), HasSubstr("cmd: unshare"));
  EXPECT_THAT(scratch.read("o.2-2"), HasSubstr("sh -c (:); :"));
}

TEST_F(MassifCommand, DebugInformationThatCannotBeReadGetsAWarning) {
  build("free(malloc(100));", "", "-gsplit-dwarf");
  EXPECT_EQ(profile().err, "");
  scratch.must("rm *.dwo");
  EXPECT_THAT(profile().err, HasSubstr("prog.dwo is missing"));
}

TEST_F(MassifCommand, AModuleThatWasOverwrittenGetsAWarning) {
  scratch.write("lib.c", "#include <stdlib.h>\nvoid work(void) { free(malloc(100)); }");
  scratch.must("gcc -g -fno-builtin -shared -fPIC lib.c -o lib.so");
  build(R"(void* lib = dlopen("./lib.so", RTLD_NOW); ((void (*)(void))dlsym(lib, "work"))();
           dlclose(lib); return truncate("lib.so", 0);)",
        "#include <dlfcn.h>");
  EXPECT_THAT(profile().err, HasSubstr("lib.so have no names"));
}

TEST_F(MassifCommand, AlignmentRoundsEachBlockUp) {
  build("free(malloc(1000));");
  profile("--alignment=512 --heap-admin=0 ./prog");
  EXPECT_THAT(scratch.read("out"), HasSubstr("mem_heap_B=1000\nmem_heap_extra_B=24\n"));
}

TEST_F(MassifCommand, OnlyAFatalSignalAddsAClosingSnapshot) {
  for (const auto& [ending, status] : {std::pair{"raise(SIGKILL);", 137}, {"abort();", 134}}) {
    build(std::string("malloc(70000);") + ending);
    EXPECT_EQ(profile().status, status);
    EXPECT_THAT(peak_of(), HasSubstr("n0: 70000 main"));
  }
  build("malloc(70000); _exit(0);");
  EXPECT_EQ(profile().status, 0);
  EXPECT_THAT(scratch.read("out"), EndsWith("mem_heap_B=70000\nmem_heap_extra_B=8\n"
                                            "mem_stacks_B=0\nheap_tree=empty\n"));
}

TEST_F(MassifCommand, NoEventOfBusyThreadsIsLostToAKill) {
  build(R"(pthread_t threads[4];
           for (int i = 0; i < 4; i++) pthread_create(threads + i, 0, work, 0);
           for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
           raise(SIGKILL);)",
        R"(void *keep(void *old) { return realloc(old, 20); }
           void *work(void *none) { for (int i = 0; i < 30000; i++) keep(malloc(50)); })");
  EXPECT_THAT(profile().err, Not(HasSubstr("warning")));
  EXPECT_THAT(scratch.must("tac out | sed /^snapshot/q"), ContainsRegex("n1: 2400000 \\w+: keep"));
}

TEST_F(MassifCommand, EachProcessOfAForkHasItsOwnFileWithTheHistoryBeforeIt) {
  build(R"(free(malloc(500000)); malloc(1000);
           if (fork() == 0) { if (fork() == 0) { grandchild(); raise(SIGKILL); } wait(0); _exit(0); }
           wait(0);)",
        "void grandchild(void) { malloc(900000); }");
  EXPECT_EQ(profile("--threshold=0 --massif-out-file=out.%p ./prog").err, "");
  EXPECT_EQ(scratch.must("grep -l mem_heap_B=500000 out.* | wc -l"), "3\n");
  EXPECT_THAT(peak_of("$(grep -l grandchild out.*)"),
              AllOf(HasSubstr("900000 grandchild"), HasSubstr("n0: 1000 main")));
}

TEST_F(MassifCommand, ADescendantThatOutlivesTheProgramGetsItsFileLater) {
  build(R"(if (fork() != 0) return 0;
           close(1); close(2);
           while (access("go", F_OK) != 0) usleep(1000);
           chdir("/"); free(malloc(4321));)");
  EXPECT_EQ(profile().status, 0);
  EXPECT_THAT(scratch.read("out"), Not(HasSubstr("4321 ")));
  scratch.must("touch go; timeout 20 sh -c 'until grep -q =peak out; do sleep 0.01; done'");
  EXPECT_THAT(peak_of(), HasSubstr("4321 main"));
}

TEST_F(MassifCommand, ExecIsFollowedOnlyOnRequest) {
  scratch.write("script", "#!/bin/sh -e\n/bin/true skipped\n/bin/echo\nexec ./inner a\n");
  scratch.write("inner", "#!/bin/sh\n:\n");
  scratch.must("chmod +x script inner");
  EXPECT_THAT(profile("./script").err, HasSubstr("--trace-children=yes"));
  EXPECT_FALSE(exists(scratch / "out"));
  profile("--trace-children=yes --trace-children-skip='x,*/tru?' --massif-out-file=o.%p ./script");
  EXPECT_EQ(scratch.must("grep -h ^cmd: o.* | LC_ALL=C sort"), "cmd: ./inner a\ncmd: /bin/echo\n");
}

TEST_F(MassifCommand, AStaticProgramGetsAWarningInTheLogAndInItsFile) {
  build("free(malloc(100));", "", "-static");
  EXPECT_THAT(profile().err, HasSubstr("statically linked"));
  EXPECT_THAT(scratch.must("cairn print out"), HasSubstr("[incomplete: "));
  EXPECT_EQ(profile("--log-file=log ./prog").err, "");
  EXPECT_THAT(scratch.read("log"), HasSubstr("statically linked"));
}

TEST_F(MassifCommand, AProgramThatScribblesOnItsJournalRunsOnAndIsReported) {
  // The journal is the mapping that holds the block's address, followed by its size.
  build(R"(unsigned long block = (unsigned long)malloc(7777), from, to;
           char line[999];
           FILE *maps = fopen("/proc/self/maps", "r");
           kill(getppid(), SIGSTOP);
           for (char state = 0; state != 'T'; sched_yield()) {
             sprintf(line, "/proc/%d/stat", getppid());
             int stat = open(line, O_RDONLY);
             line[read(stat, line, 99)] = 0;
             close(stat);
             state = strrchr(line, ')')[2];
           }
           free((void *)block);
           while (fgets(line, sizeof line, maps)) {
             if (sscanf(line, "%lx-%lx", &from, &to) != 2 || !strstr(line, "rw-s")) continue;
             unsigned long *word = (unsigned long *)from;
             if (madvise(word, 4096, MADV_POPULATE_READ) != 0) continue;
             for (int at = 0; at < 511; at++)
               if (word[at] == block && word[at + 1] == 7777) memset(word, 0x55, 4096);
           }
           kill(getppid(), SIGCONT);
           for (int i = 0; i < 50000; i++) free(malloc(10));)");
  const Outcome outcome = profile();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.err, HasSubstr("counting stopped early"));
  EXPECT_THAT(scratch.read("out"), HasSubstr("[incomplete: counting stopped early"));
}

TEST_F(MassifCommand, AnInlinedWrapperCanBeStrippedOrIgnored) {
  build("free(hide()); free(wrap(3000));",
        R"(#define INLINE static inline __attribute__((always_inline))
           INLINE void *wrap(int n) { return malloc(n); }
           INLINE void *hide(void) { return wrap(9000); })");
  profile("--alloc-fn=wrap --ignore-fn=hide ./prog");
  EXPECT_THAT(peak_of(), HasSubstr("etc.\n n0: 3000 main"));
}

TEST_F(MassifCommand, PagesAreChargedToTheCallsThatMappedThem) {
  build("char *area = reserve(); munmap(area, 1 << 20); free(malloc(1 << 26));",
        "void *reserve(void) { return mmap(0, 1 << 25, 0, MAP_PRIVATE | MAP_ANON, -1, 0); }");
  EXPECT_EQ(profile("--pages-as-heap=yes --threshold=0 --alloc-fn=mmap ./prog").err, "");
  EXPECT_THAT(peak_of(), AllOf(HasSubstr("(page allocation syscalls)"),
                               HasSubstr("\n n1: 32505856 reserve"), HasSubstr("67112960 malloc")));
  EXPECT_THAT(scratch.read("out"), AllOf(HasSubstr(" 0x0: ???\n"), Not(HasSubstr("mem_heap_B=0")),
                                         Not(ContainsRegex("mem_heap_extra_B=[1-9]"))));
}

}  // namespace
}  // namespace cairn::test
