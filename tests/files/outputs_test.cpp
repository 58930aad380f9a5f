#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "analysis/totals.h"
#include "live/live.h"

namespace cairn::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class Outputs : public testing::Test, protected Scratch {
 protected:
  Outputs() {
    must(R"(umask 022; cairn run -o app.cairn ls -d . $'\e]0;TITLE\a' || test -s app.cairn)");
  }

  // Starts a run whose descendant outlives it, does `meanwhile`, and lets the descendant end.
  void outlive(const std::string& meanwhile) const {
    build_program(*this, "holder");
    must(kPrelude + R"(
      cairn run -o app.cairn sh -c './holder stop 1 large 7 &' 2>said
      older=$(readlink app.cairn.recording); await test -e at-1
      )" +
         meanwhile + "\ntouch go-1; await test ! -e $older");
  }

  std::uint64_t peak_mebibytes(const std::string& pattern) const {
    std::uint64_t peak = 0;
    for (const Process& process : load_profile(path() / must("printf %s " + pattern)).processes) {
      peak = std::max(peak, peak_bytes_of(process));
    }
    return peak >> 20;
  }
};

TEST_F(Outputs, ALateCollectorReplacesItsOwnProfile) {
  outlive("chmod 600 app.cairn");
  EXPECT_EQ(peak_mebibytes("app*.cairn"), 7);
  EXPECT_EQ(must("stat -c %a app.cairn"), "600\n");
}

TEST_F(Outputs, ALateCollectorWritesBesideANewerProfile) {
  outlive("cairn run -o app.cairn ./holder large 20");
  EXPECT_EQ(peak_mebibytes("app.cairn"), 20);
  EXPECT_EQ(peak_mebibytes("app.*.cairn"), 7);
  EXPECT_THAT(read("said"), HasSubstr(must("printf %s app.*.cairn")));
}

TEST_F(Outputs, ALateCollectorDoesNotHideANewerRunThatWasKilled) {
  outlive("cairn run -o app.cairn sh -c 'kill -KILL $PPID' || true");
  EXPECT_THAT(run("cairn summary app.cairn").err, HasSubstr("from an earlier run"));
  EXPECT_EQ(peak_mebibytes("app.*.cairn"), 7);
}

TEST_F(Outputs, ARunThatEndsAfterANewerOneWritesBesideIt) {
  build_program(*this, "holder");
  must(kPrelude + R"(
    cairn run -o app.cairn ./holder stop 1 large 7 2>said & await test -e at-1
    cairn run -o app.cairn ./holder large 20; touch go-1; wait)");
  EXPECT_EQ(peak_mebibytes("app.cairn"), 20);
  EXPECT_EQ(peak_mebibytes("app.*.cairn"), 7);
  EXPECT_THAT(read("said"), HasSubstr("this profile is in " + must("printf %s app.*.cairn")));
}

TEST_F(Outputs, ARunReplacesItsOwnSnapshotAndNeedsNoLink) {
  must("cairn run -o app.cairn sh -c 'cairn snapshot $$ -o app.cairn; true'");
  must("cairn run -o app.cairn rm app.cairn.recording");
  EXPECT_EQ(must("ls"), "app.cairn\n");
}

TEST_F(Outputs, ALateCollectorLeavesANewerMassifFileToo) {
  build_program(*this, "holder");
  must(kPrelude + R"(
    massif='cairn massif --time-unit=B --trace-children=yes --massif-out-file=app.out'
    $massif sh -c './holder stop 1 large 7 &'
    older=$(readlink .app.out.recording); await test -e at-1
    $massif ./holder large 20; touch go-1; await test ! -e $older)");
  EXPECT_EQ(peak_mebibytes("app.out"), 20);
  EXPECT_EQ(peak_mebibytes("app.out.*"), 7);
}

TEST_F(Outputs, OnlyAPageOfCairnsIsReplacedUnasked) {
  must("cairn report app.cairn; cairn report app.cairn");
  write("app.html", "<!doctype html>\n<title>cairn</title>mine");
  const Outcome outcome = run("cairn report app.cairn");
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, HasSubstr("not a cairn report"));
  EXPECT_THAT(must("BROWSER=true cairn run --open -o app.cairn ls 2>&1"),
              HasSubstr("not a cairn report"));
  EXPECT_THAT(read("app.html"), testing::EndsWith("mine"));
  must("cairn report app.cairn -o app.html");
  EXPECT_THAT(read("app.html"), Not(testing::EndsWith("mine")));
}

TEST_F(Outputs, AreNoMoreReadableThanTheirProfiles) {
  for (const auto& [script, mode] :
       {std::pair("cairn report app.cairn -o out", "644"),
        {"chmod 640 app.cairn; cairn report app.cairn -o out", "640"},
        {"chmod 600 app.cairn; cairn export app.cairn --format=csv -o out", "600"},
        {"chmod 600 app.cairn; touch out; cairn report app.cairn -o out", "600"},
        {"touch out; chmod 600 out; cairn report app.cairn -o out", "600"},
        {"cp app.cairn old; chmod 600 old; cairn report app.cairn --baseline=old -o out", "600"},
        {"cairn report - -o out <app.cairn", "644"},
        {"cat app.cairn | cairn report - -o out", "600"},
        {"cairn run -o live.cairn sh -c 'cairn snapshot $$ -o out; true' >/dev/null", "600"},
        {"chmod 600 app.cairn; BROWSER=true cairn run --open -o app.cairn true; mv app.html out",
         "600"}}) {
    EXPECT_EQ(must(fmt::format(
                  "umask 022; rm -f out; chmod 644 app.cairn; {}; stat --printf=%a out", script)),
              mode)
        << script;
  }
}

TEST_F(Outputs, AreNotOpenedToAnotherGroup) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root is sure to have two groups";
  EXPECT_EQ(must(R"(umask 022; chgrp 1 app.cairn; chmod 640 app.cairn; touch old; chgrp 1 old
                    for out in new old; do cairn report app.cairn -o $out; done
                    stat -c '%a %g' new old)"),
            "600 0\n640 1\n");
}

TEST_F(Outputs, ATerminalGetsNoEscapesAndAPipeTheExactBytes) {
  if (!has_program("script")) GTEST_SKIP() << "no script";
  for (const char* options : {"massif", "massif -o /dev/tty", "massif -o /dev/stdout"}) {
    const std::string shown = must(fmt::format(
        "script -qec 'cairn export app.cairn --format={}' /dev/null </dev/null", options));
    EXPECT_THAT(shown, HasSubstr(R"(\x1b]0;TITLE\x07)")) << options;
    EXPECT_THAT(shown, Not(HasSubstr("\x1b]"))) << options;
  }
  EXPECT_THAT(must("cairn export app.cairn --format=massif | cat"), HasSubstr("\x1b]0;TITLE\a"));
}

TEST_F(Outputs, AFailedWriteIsAnErrorAndLeavesTheOldFile) {
  for (const char* output : {"-o out", "-o - >other"}) {
    const Outcome outcome =
        run(fmt::format("echo old >out; ulimit -f 20; cairn report app.cairn {}", output));
    EXPECT_EQ(outcome.status, 2);
    EXPECT_THAT(outcome.err, HasSubstr("File too large"));
  }
  EXPECT_EQ(must("cat out; ls -A"), "old\napp.cairn\nother\nout\n");
}

TEST_F(Outputs, AKillInMidWriteLeavesNoDraft) {
  write("kills.c", R"(#include <signal.h>
int fchmod(int file, unsigned mode) { return raise(SIGNAL); })");
  for (const int signal : {SIGKILL, SIGTERM}) {
    const Outcome outcome = run(fmt::format(R"(cc -shared -fPIC -DSIGNAL={} kills.c -o kills.so
        ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=./kills.so cairn report app.cairn)",
                                            signal));
    EXPECT_EQ(outcome.status, 128 + signal);
    EXPECT_THAT(must("ls -A"), Not(HasSubstr(".cairn-")));
  }
}

TEST_F(Outputs, APageEmbedsOnlySourceFiles) {
  std::string program = "#include <stdlib.h>\nint main(void) {\n";
  for (const char* file :
       {"own.c", "passwd", ".env", "id_rsa", "key.pem", "link.c", "fifo.c", "device.c"}) {
    program += fmt::format("#line 1 \"{}\"\nmalloc(1000);\n", file);
  }
  write("names.c", program + "}\n");
  const std::string data = must(R"(
    echo welcome >own.c; echo hunter2 | tee passwd .env id_rsa >key.pem
    ln -s id_rsa link.c; mkfifo fifo.c; ln -s /dev/zero device.c
    cc -w -g -fno-builtin names.c; cairn run -o app.cairn ./a.out
    cairn report --source app.cairn -o - 2>said | grep -o 'H4sI[A-Za-z0-9+/=]*' | base64 -d | zcat)");
  EXPECT_THAT(data, HasSubstr("welcome"));
  EXPECT_THAT(data, Not(HasSubstr("hunter2")));
  EXPECT_THAT(read("said"), testing::ContainsRegex("not source code: .* and 6 more"));
}

}  // namespace
}  // namespace cairn::test
