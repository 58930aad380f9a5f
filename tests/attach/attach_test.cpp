#include <csignal>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "run/recording_test.h"

namespace cairn::test {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kWideVectors = "$(grep -qw avx2 /proc/cpuinfo && echo -mavx2)";

// There, each attach takes seconds.
bool is_emulated() { return std::getenv("CAIRN_TEST_SHELL") != nullptr; }

class Attach : public RecordingTest {
 protected:
  void SetUp() override {
    if (run("[ $(id -u) = 0 ] || ! grep -qs '[1-3]' /proc/sys/kernel/yama/ptrace_scope").status !=
        0) {
      GTEST_SKIP() << "Yama forbids attaching";
    }
  }

  void make(const std::string& source, const std::string& flags = "") const {
    build("../../attach/programs/" + source, flags);
  }
  void make_library(const std::string& name) const {
    must(fmt::format(
        R"(gcc -O1 -fno-builtin -shared -fPIC -Wl,-z,now -o {0}.so "$SRC/tests/attach/programs/{0}.c")",
        name));
  }
  // With the functions of attach.sh.
  std::string script(const std::string& lines) const {
    return must("source \"$SRC/tests/attach/attach.sh\"\n" + lines);
  }
  bool is_root() const { return run("[ $(id -u) = 0 ] && unshare -pfm true").status == 0; }

  std::string refusal_after(const std::string& lines,
                            const std::string& end = "stop_server") const {
    return script(lines + R"sh(
      cp /proc/$server/maps before
      ${as:-} cairn attach $server -o out.cairn 2>&1 && exit 1 || [ $? = 2 ]
      diff before /proc/$server/maps >&2; [ ! -e out.cairn ]
    )sh" + end);
  }
};

class Routes : public Attach, public testing::WithParamInterface<const char*> {};

TEST_P(Routes, AreEachCountedOnceAtEveryAttach) {
  make("routes.cpp", fmt::format("-Wl,-z,now,--no-as-needed {}", GetParam()));
  make_library("plugin");
  script(
      "serve ./prog; begin; poke; finish; mv out.cairn first.cairn; poke; begin; poke; finish; "
      "stop_server");
  for (const char* name : {"first.cairn", "out.cairn"}) {
    const Profile profile = load(name);
    const Process& process = profile.processes.at(0);
    const Breakdown at_end = breakdown_at(process, process.timeline.size() - 1);
    std::map<std::uint64_t, std::pair<int, int>> made_and_kept;
    std::map<std::uint64_t, std::pair<int, int>> expected;
    for (const SiteId id : process.sites.ids()) {
      const Amount made = process.sites[id].allocated;
      if (made.bytes % 7000 > 100 || made.bytes < 7000) continue;
      made_and_kept[made.bytes].first += static_cast<int>(made.blocks);
      made_and_kept[made.bytes].second += static_cast<int>(at_end[id].blocks);
    }
    for (std::uint64_t size = 7001; size <= 7009; ++size) expected[size] = {1, size == 7009};
    EXPECT_EQ(made_and_kept, expected) << name;
    EXPECT_TRUE(profile.complete && profile.is_attached);
    EXPECT_THAT(profile.warnings, ElementsAre(HasSubstr("since cairn attached")));
  }
}

INSTANTIATE_TEST_SUITE_P(Attach, Routes,
                         testing::Values("", "-no-pie -fno-pie", "-ljemalloc", "-ltcmalloc_minimal",
                                         "-lmimalloc"));

TEST_F(Attach, IsNotNoticedInAnyWait) {
  make("waits.c", kWideVectors);
  // These five are each restarted in another way, or not at all.
  script(fmt::format(R"(for kind in nanosleep ppoll epoll read compute {}; do
              serve ./prog $kind; cycles {}; stop_server
            done)",
                     is_emulated() ? "" : "poll select sigtimedwait semaphore recv",
                     is_emulated() ? 1 : 2));
}

TEST_F(Attach, LetsASignalThatComesMeanwhileEndTheWait) {
  make("waits.c");
  make_library("killer");
  script(R"sh(serve ./prog read
    RAISE_IN_CALL=1 LD_PRELOAD=./killer.so cairn attach $server -o out.cairn --duration=1ms || true
    eventually test ! -e /proc/$server/exe; wait $server)sh");
}

TEST_F(Attach, LeavesTheCodeAndTheMemoryAsTheyWere) {
  make("storm.cpp");
  make_library("plugin");
  script(R"sh(
    libc_code() {
      read -r range _ < <(grep 'r-xp.*/libc.so' /proc/$server/maps)
      dd if=/proc/$server/mem bs=4096 skip=$((0x${range%-*} / 4096)) count=$(((0x${range#*-} - 0x${range%-*}) / 4096)) status=none | cksum
    }
    for mode in plain iterate signals tight; do
      serve ./prog $mode; code=$(libc_code)
      cycles 1; kept=$(recorders_kilobytes)
      cycles 3; cycles 1 --sample=4K
      [ "$(recorders_kilobytes)" = "$kept" ]; [ "$(libc_code)" = "$code" ]
      stop_server
    done)sh");
}

TEST_F(Attach, HarmsNothingWhereverCairnIsKilled) {
  make("waits.c", kWideVectors);
  make_library("killer");
  // bench/attach tries every step.
  const std::string steps = is_emulated() ? "20 54 88 229" : "{3..130..17} {140..900..89}";
  script("steps=(" + steps + R"sh()
    export TMPDIR=${CAIRN_TEST_RECORDINGS:-$PWD}
    for kind in nanosleep compute; do
      serve ./prog $kind
      for step in "${steps[@]}"; do
        KILL_AT=$step LD_PRELOAD=./killer.so cairn attach $server -o out.cairn --duration=1ms 2>/dev/null || true
      done
      cycles 1; stop_server
    done)sh");
}

TEST_F(Attach, StopsCountingOnceCairnIsKilled) {
  make("server.c");
  script(R"sh(
    export TMPDIR=$PWD
    serve ./prog leak; begin; poke; kill -KILL $cairn; wait $cairn || true; poke; poke
    cairn snapshot out.cairn.recording -o left.cairn
    begin; poke; finish; stop_server)sh");
  EXPECT_THAT(figures_of(load("left.cairn"), "leak").allocated.blocks,
              testing::AllOf(testing::Ge(600), testing::Lt(1200)));
  EXPECT_EQ(figures_of(load(), "leak").at_end, (Amount{600'000, 600}));
}

TEST_F(Attach, NamesGrowthOfAnOlderBlockAfterTheFirstThreadHasEnded) {
  write("a.c", R"c(
    #include <pthread.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    static void* append(void* text) {
      puts("ready");
      fflush(stdout);
      for (size_t size = 20 << 20;; usleep(5000)) text = realloc(text, size += 10000);
    }
    int main(void) {
      pthread_t thread;
      pthread_create(&thread, 0, append, malloc(20 << 20));
      pthread_exit(0);
    })c");
  script(
      "gcc -g -pthread a.c; serve ./a.out; cairn attach $server --duration=2s -o out.cairn; kill "
      "$server");
  EXPECT_THAT(must("cairn summary out.cairn"), StartsWith("append (a.c:9) grew steadily"));
}

TEST_F(Attach, NamesALeakFirstAndServesOtherCommands) {
  make("server.c");
  EXPECT_THAT(script(R"sh(
    serve ./prog leak; cairn top $server 2>&1 || true
    begin; poke; cairn snapshot $server -o half.cairn; cairn top -n 1 $server
    cairn attach $server -o other.cairn 2>&1 || true
    poke; finish; stop_server)sh"),
              ContainsRegex("cairn attach [0-9]+\n.*Held now by.*being recorded already"));
  EXPECT_THAT(must("cairn summary out.cairn"), StartsWith("leak (server.c:"));
  const auto summary = nlohmann::json::parse(must("cairn summary --json out.cairn"));
  EXPECT_EQ(summary["attached"], true);
  ASSERT_EQ(summary["growing"].size(), 1);
  EXPECT_EQ(summary["growing"][0]["bytes"], 1'200'000);
  EXPECT_THAT(must("cairn diff half.cairn out.cairn --at=exit"), HasSubstr("leak"));
  must("cairn report out.cairn -o out.html");
  const Outcome check = run("cairn check --max-peak=1G out.cairn");
  EXPECT_EQ(check.status, 2);
  EXPECT_THAT(check.err, HasSubstr("whole run"));
}

TEST_F(Attach, FollowsForksWhoseHandlersUseTheHeap) {
  make("server.c");
  script("serve ./prog fork; begin; poke; poke; finish; poke; stop_server");
  const Profile profile = load();
  ASSERT_EQ(profile.processes.size(), 3);
  EXPECT_TRUE(profile.complete);
  EXPECT_EQ(figures_of(profile, "before_fork").allocated, (Amount{666, 2}));
  EXPECT_EQ(figures_of(profile, "", 2).at_end, (Amount{4444, 1}));
  EXPECT_EQ(profile.processes[2].ending, (Ending{Ending::Kind::exited, 7}));
}

TEST_F(Attach, AlsoLeavesTheChildren) {
  make("server.c");
  script(R"sh(serve ./prog fork_and_stay; begin; poke; finish
    child=$(awk '/done/ { print $2 }' server.out)
    [ "$(server=$child recorders_kilobytes)" = "$(recorders_kilobytes)" ]
    mv out.cairn both.cairn; server=$child cycles 1; stop_server)sh");
  EXPECT_EQ(figures_of(load("both.cairn"), "in_child", 1).at_end, (Amount{4444, 1}));
}

TEST_F(Attach, HandsNoLockToAChild) {
  make("forks.c");
  script("serve ./prog; cycles 5; stop_server");
}

TEST_F(Attach, EndsAtAnExec) {
  make("server.c");
  script(R"sh(serve ./prog exec; begin; kill -USR1 $server; wait $cairn
    eventually awk '/ready/ { ++count } END { exit count != 2 }' server.out
    mv out.cairn first.cairn; begin; poke; finish; stop_server)sh");
  EXPECT_EQ(load("first.cairn").processes.size(), 1);
  EXPECT_EQ(figures_of(load(), "leak").at_end, (Amount{600'000, 600}));
}

TEST_F(Attach, LetsAThreadExecWhileOthersAreBeingStopped) {
  make("execs.c");
  script(R"sh(serve ./prog
    timeout -s KILL 60 cairn attach $server -o out.cairn --duration=1ms || [ $? = 2 ]
    touch over; wait $server)sh");
}

TEST_F(Attach, EndsWithTheProgram) {
  make("server.c");
  script("serve ./prog exit; begin; kill -USR1 $server; wait $cairn; wait $server || [ $? = 5 ]");
  EXPECT_EQ(load().processes.at(0).ending, (Ending{Ending::Kind::exited, 5}));
}

TEST_F(Attach, NamesTheFramesOfAProgramThatWasReplaced) {
  make("server.c");
  script("serve ./prog leak; rm prog; cp /bin/true prog; begin; poke; finish; stop_server");
  EXPECT_EQ(figures_of(load(), "leak").at_end, (Amount{600'000, 600}));
}

TEST_F(Attach, ReachesIntoAContainerAndFollowsNoLinkThere) {
  if (!is_root()) GTEST_SKIP() << "it needs root";
  make("server.c");
  const std::string out = script(R"sh(
    mkdir root victim; chmod 777 victim
    serve unshare -pfm --kill-child bash -ec '
      mount -t tmpfs -o mode=755 root root; cp prog root/server; cd root; mkdir old proc tmp
      for file in $(ldd server | grep -o "/[^ ]*"); do cp --parents $file .; done
      mount -t proc proc proc; mount -t tmpfs -o noexec tmp tmp
      exec chroot --userspec=1234:1234 . /server leak'
    read -r server _ </proc/$server/task/$server/children || true
    begin
    folder=$(echo /proc/$server/root/tmp/cairn-*)
    stat -c '%u %a' $folder $folder/session
    [ -z "$(find /proc/$server/root/tmp -name '*.so' ! -user root)" ]
    for name in notes ended; do rm -rf $folder/$name; ln -s $PWD/victim $folder/$name; done
    poke; cairn snapshot $server -o half.cairn; cairn top -n 1 $server >top.txt; finish
    grep -q 'leak  server.c' top.txt; stat -c %a half.cairn out.cairn
    [ "$(cairn summary --json out.cairn | grep -m1 '"pid"' | tr -dc 0-9)" = $server ]
    ls -A victim /proc/$server/root/tmp | grep -v : | grep . || true)sh");
  EXPECT_EQ(out, "1234 700\n1234 600\n600\n600\n");
  for (const char* name : {"half.cairn", "out.cairn"}) {
    EXPECT_EQ(figures_of(load(name), "leak").at_end, (Amount{600'000, 600})) << name;
  }
}

TEST_F(Attach, IsNotMisledByOtherUsers) {
  if (!is_root()) GTEST_SKIP() << "it needs root";
  make("server.c");
  EXPECT_THAT(script(R"sh(serve ./prog leak; echo kept >victim
    for target in victim /dev/null; do
      ln -sf $target prog.$server.cairn; chown -h 1234 prog.$server.cairn
      cairn attach $server --duration=1ms 2>&1 && exit 1
    done
    cat victim; exec 9</proc/$server; flock 9; cycles 1; stop_server)sh"),
              ContainsRegex("another user's link.*another user's link.*\nkept"));
}

TEST_F(Attach, TakesNoLocksTimedWaitForASafePoint) {
  make("server.c");
  EXPECT_THAT(refusal_after("serve ./prog on_lock", "kill $server"),
              HasSubstr("waiting for a lock"));
}

TEST_F(Attach, RefusesMusl) {
  if (run("command -v musl-gcc").status != 0) GTEST_SKIP() << "it needs musl-gcc";
  must(R"(musl-gcc -o prog "$SRC/tests/attach/programs/waits.c")");
  EXPECT_THAT(refusal_after("serve ./prog read"), HasSubstr("uses musl"));
}

TEST_F(Attach, ObeysASeccompFilterOrRefuses) {
  if (!is_root() || run("grep -q 'Seccomp:.0' /proc/self/status").status != 0)
    GTEST_SKIP() << "it needs root, and no sandbox";
  make("server.c");
  EXPECT_THAT(refusal_after("serve ./prog strict_filter"),
              HasSubstr("seccomp filter that forbids memfd_create"));
  script("serve ./prog mild_filter; begin; poke; finish; stop_server");
  EXPECT_EQ(figures_of(load(), "leak").at_end, (Amount{600'000, 600}));
}

TEST_F(Attach, SaysWhyItRefuses) {
  make("server.c");
  EXPECT_THAT(
      refusal_after(
          "serve ./prog leak; kill -STOP $server; eventually grep -q stopped /proc/$server/status",
          "kill -CONT $server; stop_server"),
      HasSubstr("kill -CONT"));
  EXPECT_THAT(refusal_after("serve ./prog in_loader"), HasSubstr("held the loader's lock"));
  EXPECT_THAT(refusal_after("serve ./prog traced", "kill -KILL $server"),
              HasSubstr("is being traced by"));
  EXPECT_THAT(script("serve cairn run -o run.cairn ./prog leak; cairn attach $(pgrep -P $server "
                     "prog) 2>&1 || stop_server"),
              HasSubstr("being recorded already"));
  EXPECT_THAT(run("cairn attach 99999999").err, HasSubstr("no process"));
  if (is_root()) {
    EXPECT_THAT(refusal_after("serve ./prog leak; chmod 777 . ..; as='setpriv --reuid=1234 "
                              "--inh-caps=+dac_override --ambient-caps=+dac_override'"),
                HasSubstr("another user's"));
  }
  make("server.c", "-static");
  EXPECT_THAT(refusal_after("serve ./prog leak"), HasSubstr("statically linked"));
}

TEST_F(Attach, CountsAJvmsObjectsAgainAndAgain) {
  if (run(R"(command -v javac && [ -e "$BUILD/lib/cairn/libcairn-jvm.so" ])").status != 0)
    GTEST_SKIP() << "it needs a JDK";
  script(R"sh(
    javac -d . "$SRC/tests/attach/programs/Server.java"
    for collector in G1 Z; do
      serve java -XX:+Use${collector}GC -Xmx200M Server
      for turn in 1 2; do
        begin --jvm; touch work; eventually has_answered $turn; finish; mv out.cairn $collector$turn.cairn
      done
      [ "$(grep -c 'cairn-....../' /proc/$server/maps)" = 0 ]; [ "$(wc -l <server.out)" = 3 ]
      kill $server
    done)sh");
  for (const char* name : {"G11.cairn", "G12.cairn", "Z1.cairn", "Z2.cairn"}) {
    const Profile profile = load(name);
    const Process& process = profile.processes.at(0);
    const Breakdown at_end = breakdown_at(process, process.timeline.size() - 1);
    std::map<std::string_view, std::pair<std::uint64_t, std::uint64_t>> made_and_kept;
    for (const SiteId id : process.sites.ids()) {
      made_and_kept[profile.strings[process.sites[id].type]].first +=
          process.sites[id].allocated.blocks;
      made_and_kept[profile.strings[process.sites[id].type]].second += at_end[id].blocks;
    }
    EXPECT_EQ(made_and_kept["Server$Kept"], std::pair(50'000UL, 50'000UL)) << name;
    EXPECT_EQ(made_and_kept["Server$Dropped"], std::pair(50'000UL, 0UL)) << name;
    EXPECT_TRUE(profile.complete && profile.is_attached);
  }
}

}  // namespace
}  // namespace cairn::test
