#include <array>
#include <nlohmann/json.hpp>

#include "formats/cairn/cairn_reader.h"
#include "formats/cairn/cairn_writer.h"
#include "run/recording_test.h"

namespace cairn::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;
using Losses = std::array<std::uint64_t, 4>;

constexpr Losses kLostByHeld = {6112, 52, 456, 9};

class Scans : public RecordingTest {
 protected:
  void SetUp() override {
    if (run("[ $(id -u) = 0 ] || ! grep -qs '[1-3]' /proc/sys/kernel/yama/ptrace_scope").status !=
        0) {
      GTEST_SKIP() << "Yama forbids some of the tracing";
    }
  }

  void make(const std::string& source, const std::string& flags = "") const {
    build("../../scan/programs/" + source, "-fno-optimize-sibling-calls " + flags);
  }
  json report(const std::string& command, const std::string& file = "out.cairn") const {
    return json::parse(must(fmt::format("cairn {} {} --json", command, file)));
  }
  Losses losses(const std::string& file = "out.cairn") const {
    const json leaks = report("leaks", file);
    return {leaks["lost_bytes"], leaks["lost_blocks"], leaks["indirect_bytes"],
            leaks["indirect_blocks"]};
  }
  json root(const std::string& name, const std::string& at = "exit") const {
    const json owners = report("owners --at=" + at)["owners"];
    for (const json& owner : owners) {
      if (owner["name"] == name) return owner;
    }
    throw std::runtime_error(name + " is not among " + owners.dump());
  }
  // Runs the lines while ./prog waits, as $server.
  std::string with_waiting_program(const std::string& launcher, const std::string& lines) const {
    return must(fmt::format(R"sh(source "$SRC/tests/attach/attach.sh"; rm -f quit
      exec 3< <(eventually test -e quit; echo q)
      start() {{ exec {} ./prog 1000 wait <&3; }}; serve start; {}; touch quit; wait $server)sh",
                            launcher, lines));
  }
};

class ScansWith : public Scans, public testing::WithParamInterface<const char*> {};

TEST_P(ScansWith, FindWhatIsLostAndWhoHoldsTheRest) {
  make("held.cpp", fmt::format("-Wl,--no-as-needed {}", GetParam()));
  const Profile profile = record("--scan ./prog");
  EXPECT_EQ(losses(), kLostByHeld);
  EXPECT_EQ(report("leaks")["lower_bound"], false);
  EXPECT_EQ(root("shop")["retained_bytes"], 324'000);
  EXPECT_EQ(root("per_thread")["retained_bytes"], 2001);
  EXPECT_EQ(root("into_the_middle")["retained_bytes"], 2003);
  EXPECT_EQ(root("stack of holder")["retained_bytes"], 2002);
  EXPECT_GE(root("memory that the program mapped")["retained_bytes"], 2004);
  EXPECT_EQ(report("resident")["trimmable_bytes"].is_null(),
            std::string(GetParam()).starts_with("-l"));
  EXPECT_EQ(read_cairn(write_cairn(profile)), profile);
}

TEST_P(ScansWith, GoUnnoticed) {
  make("watchful.c", fmt::format("-Wl,--no-as-needed {}", GetParam()));
  for (const std::string argument : {"", "subreaper"}) {
    EXPECT_THAT(record("--scan ./prog " + argument).warnings, testing::IsEmpty());
    EXPECT_EQ(losses(), Losses{});
    EXPECT_EQ(root("lists")["retained_bytes"], 2 * 20'000 * 208);
    EXPECT_GE(root("lists", "peak")["retained_bytes"], 3 * 20'000 * 208 * 3 / 4);
  }
}

INSTANTIATE_TEST_SUITE_P(Allocators, ScansWith,
                         testing::Values("", "-ljemalloc", "-ltcmalloc_minimal", "-lmimalloc"));

TEST_F(Scans, FindTheLastBlockThatWasLost) {
  for (const std::string ending : {"return 0", "exit(0)", "_exit(0)"}) {
    write("last.c",
          "#include <stdlib.h>\n#include <unistd.h>\nvoid lose(void) { malloc(100); }\nint "
          "main(void) { lose(); " +
              ending + "; }");
    must("gcc -O0 -w -fno-builtin last.c -o prog");
    record("--scan ./prog");
    EXPECT_EQ(losses(), (Losses{100, 1, 0, 0})) << ending;
  }
}

TEST_F(Scans, CountAnEndedThreadsArgumentButNotWhatAParentsThreadsHold) {
  write("threads.c", R"c(
    #include <pthread.h>
    #include <stdlib.h>
    #include <sys/wait.h>
    #include <unistd.h>
    static pthread_barrier_t barrier;
    static void* ignore(void* argument) { return 0; }
    static void* hold(void* unused) {
      void* volatile block = malloc(5000);
      pthread_barrier_wait(&barrier);
      pause();
    }
    int main(int count, char** words) {
      pthread_t thread;
      if (count == 1) return pthread_create(&thread, 0, ignore, malloc(77)) || pthread_join(thread, 0);
      pthread_barrier_init(&barrier, 0, 2);
      pthread_create(&thread, 0, hold, 0);
      pthread_barrier_wait(&barrier);
      if (fork() != 0) wait(0);
    })c");
  must("gcc -O1 -w -fno-builtin -pthread threads.c -o prog");
  record("--scan ./prog");
  EXPECT_EQ(losses(), (Losses{77, 1, 0, 0}));
  record("--scan ./prog fork");
  EXPECT_EQ(run("cairn check out.cairn --max-lost=0 --process='#2'").status, 0);
}

TEST_F(Scans, SeeTheFramesBelowAStackInALocalArray) {
  write("nested.c", R"c(
    #include <signal.h>
    #include <stdlib.h>
    #include <ucontext.h>
    static ucontext_t caller, coroutine;
    static void end(int unused) { exit(0); }
    __attribute__((noinline)) static void hold(int by_signal) {
      void* volatile held[100] = {[50] = malloc(3000)};
      by_signal ? raise(SIGUSR1) : swapcontext(&caller, &coroutine);
      free(held[50]);
    }
    int main(int count, char** words) {
      char array[1 << 17];
      getcontext(&coroutine);
      coroutine.uc_stack = (stack_t){.ss_sp = array, .ss_size = sizeof array};
      makecontext(&coroutine, (void (*)(void))end, 0);
      sigaltstack(&coroutine.uc_stack, 0);
      sigaction(SIGUSR1, &(struct sigaction){.sa_handler = end, .sa_flags = SA_ONSTACK}, 0);
      hold(count > 1);
      return 1;
    })c");
  must("gcc -O0 -fno-builtin nested.c -o prog");
  for (const std::string argument : {"", "signal"}) {
    record("--scan ./prog " + argument);
    EXPECT_EQ(losses(), Losses{}) << argument;
    EXPECT_EQ(root("stack of prog")["retained_bytes"], 3000) << argument;
  }
}

TEST_F(Scans, ReachAPeakThatThreadsMadeInAFewCalls) {
  write("few.c", R"c(
    #include <pthread.h>
    #include <stdlib.h>
    void* volatile table;
    static void* fill(void* unused) {
      for (int round = 0; round < 20000; ++round) free(table = malloc(100));
      table = malloc(20 << 20);
      free(table);
      return table = 0;
    }
    int main(void) {
      pthread_t thread;
      pthread_create(&thread, 0, fill, 0);
      pthread_join(thread, 0);
    })c");
  must("gcc -g -pthread few.c -o prog");
  record("--scan ./prog");
  EXPECT_THAT(must("cairn owners out.cairn --at=peak"), testing::ContainsRegex("20.0 MiB.* table"));
}

TEST_F(Scans, FollowThePeakToItsNewOwner) {
  write("phases.c", R"c(
    #include <stdlib.h>
    struct { void *small, *large; } cache, batch;
    int main(void) {
      free(cache.large = malloc(10 << 20));
      cache.large = 0;
      void** members[] = {&batch.small, &batch.large};
      for (int index = 0; index < 2; ++index) *members[index] = malloc(index ? 11 << 20 : 100);
      free(batch.large);
    })c");
  must("gcc -g -fno-builtin phases.c -o prog");
  record("--scan ./prog");
  EXPECT_EQ(root("batch", "peak")["retained_bytes"], (11 << 20) + 100);
  EXPECT_EQ(root("batch", "peak")["owns"][0]["member"], "large, small");
}

TEST_F(Scans, FindWhatAShrunkenBlockNoLongerHolds) {
  write("shrinks.c", R"c(
    #include <stdlib.h>
    void** table;
    int main(int count, char** words) {
      table = malloc(atoi(words[1]));
      for (int index = 0; index < 100; ++index) table[index] = malloc(50);
      table = realloc(table, 16);
    })c");
  must("gcc -fno-builtin shrinks.c -o prog");
  for (const std::string bytes : {"800", "1000000"}) {
    record("--scan ./prog " + bytes);
    EXPECT_EQ(losses()[1], 98) << bytes;
  }
}

TEST_F(Scans, TakeNoLengthForAChunksHeader) {
  write("lengths.c", R"c(
    #include <stdio.h>
    #include <stdlib.h>
    struct text { char* bytes; size_t length, capacity, more; } *all[5000];
    int main(void) {
      for (int index = 0; index < 5000; ++index) {
        const size_t length = 16 + rand() % (index % 2 ? 200 : 6000);
        all[index] = malloc(sizeof(struct text));
        *all[index] = (struct text){calloc(1, length), length, length, length};
        if (rand() % 4 == 0) free(calloc(1, rand() % 2000));
      }
      puts("ready");
      fflush(stdout);
      getchar();
    })c");
  must("gcc -fno-builtin lengths.c -o prog");
  with_waiting_program("cairn run -o whole.cairn", "cairn snapshot $server --scan -o out.cairn");
  EXPECT_EQ(losses(), Losses{});
}

TEST_F(Scans, AfterAnAttachTakeNoFreeChunkForAnOwner) {
  write("loses.c", R"c(
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    void *volatile sink, *between[500];
    int main(void) {
      sigset_t awaited;
      sigfillset(&awaited);
      sigprocmask(SIG_BLOCK, &awaited, NULL);
      puts("ready");
      for (fflush(stdout); sigwaitinfo(&awaited, NULL) == SIGUSR1; fflush(stdout)) {
        for (int index = 0; index < 500; ++index) sink = calloc(1, 1000), between[index] = calloc(1, 300);
        for (int index = 0; index < 500; ++index) free(between[index]);
        puts("done");
      }
    })c");
  must(R"sh(gcc -O1 -fno-builtin loses.c -o prog; source "$SRC/tests/attach/attach.sh"
    serve ./prog; begin --scan; poke; finish; stop_server)sh");
  EXPECT_GE(losses()[1], 490);
}

TEST_F(Scans, LeaveANewPidNamespaceToTheProgram) {
  if (run("unshare -pf true").status != 0) GTEST_SKIP() << "pid namespaces are not allowed";
  write("nests.c", R"c(
    #define _GNU_SOURCE
    #include <sched.h>
    #include <stdlib.h>
    #include <unistd.h>
    int main(void) {
      if (unshare(CLONE_NEWPID) != 0) return 1;
      free(malloc(1 << 20));
      return fork() < 0;
    })c");
  must("gcc -fno-builtin nests.c -o prog");
  EXPECT_THAT(record("--scan --no-children ./prog").warnings,
              testing::Contains(HasSubstr("another pid namespace")));
}

TEST_F(Scans, NameVariablesTypesAndMembers) {
  make("held.cpp");
  record("--scan ./prog");
  const json shop = root("shop");
  EXPECT_THAT(shop["file"].get<std::string>(), testing::EndsWith("held.cpp"));
  EXPECT_EQ(shop["line"],
            std::stoi(must(R"(grep -n '^Shop shop' "$SRC/tests/scan/programs/held.cpp")")));
  ASSERT_EQ(shop["owns"].size(), 1);
  EXPECT_EQ(shop["owns"][0]["name"], "Order from take_order");
  EXPECT_EQ(shop["owns"][0]["member"], "orders.first");
  EXPECT_EQ(shop["owns"][0]["blocks"], 1000);
  EXPECT_EQ(shop["owns"][0]["owns"][0]["member"], "receipt");

  const json paths = json::parse(must("cairn owners out.cairn drop --json"))["owners"];
  ASSERT_EQ(paths.size(), 1);
  EXPECT_EQ(paths[0]["retained_bytes"], 50 * 324);
  const json first = report("leaks")["sites"][0];
  EXPECT_EQ(first["caller"], "drop()");
  EXPECT_EQ(first["lost_bytes"], 6000);
  EXPECT_THAT(must("cairn summary out.cairn"),
              testing::ContainsRegex("Lost +6.41 KiB +in 61 blocks"));
  EXPECT_THAT(must("cairn owners out.cairn"), HasSubstr("→ orders.first: Order from take_order"));
}

TEST_F(Scans, AreHeldToABudgetAndCompared) {
  make("held.cpp");
  must("cairn run -o plain.cairn ./prog 10000; cairn run --scan -o big.cairn ./prog 100000");
  record("--scan ./prog");
  const auto status_of = [&](const std::string& options) {
    return run("cairn check " + options).status;
  };
  EXPECT_EQ(status_of("out.cairn --max-lost=6568"), 0);
  EXPECT_EQ(status_of("out.cairn --max-lost=6567"), 1);
  EXPECT_EQ(status_of("out.cairn --max-lost=6000 --suppress=lose_linked"), 0);
  EXPECT_EQ(status_of("out.cairn --max-lost=5999 --suppress=lose_linked"), 1);
  EXPECT_EQ(status_of("plain.cairn --max-lost=1G"), 2);
  EXPECT_THAT(run("cairn leaks plain.cairn").err, HasSubstr("cairn run --scan"));
  EXPECT_THAT(must("cairn summary plain.cairn"), HasSubstr("cairn run --scan"));

  const json change = json::parse(must("cairn diff out.cairn big.cairn --json"))["owners"][0];
  EXPECT_EQ(change["name"], "shop");
  EXPECT_EQ(change["delta_bytes"], 99'000 * 324);
  EXPECT_LT(read("big.cairn").size(), 4 * read("out.cairn").size());
}

TEST_F(Scans, ThatFailSayWhyAndLoseNothingElse) {
  make("held.cpp");
  EXPECT_EQ(run("cairn run --scan -o out.cairn ./prog 1000 kill").status, 137);
  EXPECT_EQ(figures_of(load(), "take_order").at_end.blocks, 2000);
  const Outcome leaks = run("cairn leaks out.cairn");
  EXPECT_EQ(leaks.status, 2);
  EXPECT_THAT(leaks.err, HasSubstr("the program was killed"));
  EXPECT_THAT(must("cairn summary out.cairn"), Not(HasSubstr("Lost")));
  if (!has_program("strace")) GTEST_SKIP() << "there is no strace";

  must("strace -f -o /dev/null -e trace=none cairn run --scan -o out.cairn ./prog");
  EXPECT_EQ(figures_of(load(), "take_order").at_end.blocks, 2000);
  EXPECT_THAT(run("cairn check out.cairn --max-lost=1G").err, HasSubstr("is being traced"));
}

TEST_F(Scans, OfARunningProgramAreLowerBounds) {
  make("held.cpp");
  with_waiting_program("cairn run -o whole.cairn", "cairn snapshot $server --scan -o out.cairn");
  EXPECT_EQ(report("leaks")["lower_bound"], true);
  EXPECT_GE(losses()[0] + losses()[2], 568);
  EXPECT_LE(losses()[0] + losses()[2], 6568);
  EXPECT_GE(root("shop")["retained_bytes"], 324'000);
  EXPECT_EQ(root("stack of holder")["retained_bytes"], 2002);
  EXPECT_THAT(load("whole.cairn").warnings, testing::IsEmpty());

  with_waiting_program("cairn run --scan -o whole.cairn",
                       "cairn snapshot $server --scan -o out.cairn");
  EXPECT_EQ(losses(), kLostByHeld);
  EXPECT_EQ(losses("whole.cairn"), kLostByHeld);
}

TEST_F(Scans, AfterAnAttachTakeOlderBlocksAsRoots) {
  write("grows.c", R"c(
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    void** older;
    void* volatile sink;
    int main(void) {
      sigset_t awaited;
      sigfillset(&awaited);
      sigprocmask(SIG_BLOCK, &awaited, NULL);
      older = calloc(1, 64);
      puts("ready");
      for (fflush(stdout); sigwaitinfo(&awaited, NULL) == SIGUSR1; fflush(stdout)) {
        older[3] = calloc(1, 5000);
        for (int count = 0; count < 100; ++count) sink = calloc(1, 200);
        puts("done");
      }
    })c");
  must(R"sh(gcc -O1 -fno-builtin grows.c -o prog; source "$SRC/tests/attach/attach.sh"
    serve ./prog; begin --scan; poke; finish; stop_server)sh");
  EXPECT_EQ(root("blocks that cairn did not record")["retained_bytes"], 5000);
  EXPECT_THAT(losses()[1], testing::AllOf(testing::Ge(95), testing::Le(99)));
  EXPECT_THAT(must("cairn leaks out.cairn"), HasSubstr("count as roots"));
}

TEST_F(Scans, PredictWhatATrimAndFreeingGiveBack) {
  make("pins.c");
  for (const std::string where : {"", " thread"}) {
    record("--scan ./prog exit" + where);
    const json resident = report("resident");
    const double trimmed = std::stod(must("./prog trim" + where));
    const double freed = std::stod(must("./prog free" + where));
    EXPECT_NEAR(resident["trimmable_bytes"], trimmed, trimmed * 0.05) << where;
    EXPECT_EQ(resident["sites"][0]["function"], "make_small");
    EXPECT_NEAR(resident["sites"][0]["pinned_bytes"], freed, freed * 0.1) << where;
    EXPECT_EQ(resident["advice_kind"], "malloc_trim");
  }
}

TEST_F(Scans, FollowPythonsObjects) {
  write("keeps.py", R"py(import os
cache = {}
def fill():
    for number in range(20000): cache[number] = [bytes(300)]
fill()
os._exit(0)
)py");
  record("--scan /usr/bin/python3 keeps.py");
  const json paths = json::parse(must("cairn owners out.cairn fill --at=exit --json"));
  EXPECT_GT(paths["reachable_bytes"], 20'000 * 400);
  EXPECT_LT(losses()[0] + losses()[2], 10'000);
}

TEST_F(Scans, GiveTheCorpusAnswers) {
  if (!exists(corpus_dir() / "heap-graph")) GTEST_SKIP() << "there is no corpus/heap-graph";
  const auto scan = [&](const std::string& name, const std::string& arguments = "") {
    must("g++ -O1 -g -pthread -fno-optimize-sibling-calls -o prog \"$CORPUS/heap-graph/" + name +
         ".cpp\"");
    record("--scan ./prog " + arguments);
  };
  scan("known-leaks");
  EXPECT_EQ(losses(), (Losses{20112, 102, 560, 11}));
  EXPECT_EQ(root("g_cache")["retained_bytes"], 4'646'080);
  scan("stale-pointers");
  EXPECT_EQ(losses(), (Losses{108'800, 1200, 0, 0}));
  EXPECT_EQ(root("g_cache")["retained_bytes"], 4'320'000);
  EXPECT_EQ(root("g_names")["retained_bytes"], 1'360'000);
  scan("big-heap", "60000 32 1");
  EXPECT_EQ(root("g_table")["retained_bytes"], 60'000 * 40);
}

}  // namespace
}  // namespace cairn::test
