#include <unistd.h>

#include "run/recording_test.h"

namespace cairn::test {
namespace {

using Command = RecordingTest;
using testing::HasSubstr;

TEST_F(Command, KeepsTheProgramsInputOutputAndStatus) {
  const Outcome outcome =
      run("echo in | cairn run -o out.cairn sh -c 'cat; echo err >&2; exit 42'");
  EXPECT_EQ(outcome.status, 42);
  EXPECT_EQ(outcome.out, "in\n");
  EXPECT_THAT(outcome.err, testing::AllOf(testing::StartsWith("err\n"), HasSubstr("Peak heap"),
                                          HasSubstr("Next: cairn tree out.cairn")));
  EXPECT_EQ(load().processes[0].ending, (Ending{Ending::Kind::exited, 42}));
}

TEST_F(Command, PassesTheProgramsWordsOnUntouched) {
  for (const char* separator : {"", "--"}) {
    EXPECT_EQ(
        must(fmt::format("cairn run -o out.cairn {} printf '<%s>' -o --depth=x -- '[a,b]' '' run",
                         separator)),
        "<-o><--depth=x><--><[a,b]><><run>");
  }
}

TEST_F(Command, WritesOneFileNamedForTheProgramAndPid) {
  const std::string pid = must("mkdir tmp; TMPDIR=$PWD/tmp cairn run sh -c 'printf $$'; rmdir tmp");
  EXPECT_EQ(must("ls -A"), "sh." + pid + ".cairn\n");
}

TEST_F(Command, ExpandsThePidAndVariablesInTheName) {
  const std::string pid = must("RANK=3 cairn run -o 'a%%.%q{RANK}.%p' sh -c 'printf $$'");
  EXPECT_EQ(must("ls -A"), "a%.3." + pid + "\n");
  EXPECT_THAT(run("cairn run -o '%q{NO_SUCH}' true").err, HasSubstr("NO_SUCH is not set"));
}

TEST_F(Command, LeavesTheProgramItsDescriptorsSignalsAndLimits) {
  const std::string inspect =
      "sh -c 'ls /proc/$$/fd; ulimit -a; umask; exec grep -E \"^Sig(Blk|Ign)\" /proc/self/status'";
  const std::string setting = "exec 7</dev/null 0<&-; trap '' HUP CHLD; ulimit -Sn 300; exec ";
  EXPECT_EQ(must(setting + "cairn run -o out.cairn " + inspect), must(setting + inspect));
}

TEST_F(Command, StaysTheParentInTheSameGroup) {
  EXPECT_EQ(must(R"(cairn run -o out.cairn sh -c 'cat /proc/$PPID/comm
                    test $(cut -d" " -f5 /proc/$$/stat) = $(cut -d" " -f5 /proc/$PPID/stat)')"),
            "cairn\n");
}

TEST_F(Command, DiesOfTheProgramsSignalOnceTheProfileIsWritten) {
  EXPECT_EQ(must(R"(ulimit -c 0; python3 -c 'import subprocess as s
print(s.run(["cairn", "run", "-o", "out.cairn", "sh", "-c", "kill -SEGV $$"]).returncode)')"),
            "-11\n");
  EXPECT_EQ(load().processes[0].ending, (Ending{Ending::Kind::killed, SIGSEGV}));
}

TEST_F(Command, DeliversEachSignalOnceHoweverItWasSent) {
  build("counts_signals.c");
  write("drive.py", R"(import os, pty, signal, time
def wait_for(is_done):
    while not is_done(): time.sleep(0.005)
pid, terminal = pty.fork()
if pid == 0:
    os.dup2(os.open("said", os.O_WRONLY | os.O_CREAT), 1)
    os.execvp("cairn", ["cairn", "run", "-o", "out.cairn", "./prog"])
wait_for(lambda: os.path.exists("ready"))
sends = [lambda: os.write(terminal, b"\x03"), lambda: os.kill(pid, signal.SIGINT),
         lambda: os.killpg(pid, signal.SIGUSR1), lambda: os.kill(pid, signal.SIGUSR1)] * 3
for count, send in enumerate(sends, 1):
    send()
    wait_for(lambda: os.path.getsize("seen") >= count)
    time.sleep(0.05)
os.kill(pid, signal.SIGTERM)
print(os.waitpid(pid, 0)[1], open("said").read(), end="")
)");
  EXPECT_EQ(must("python3 drive.py"), "0 SIGINT 6 SIGUSR1 6\n");
}

TEST_F(Command, StopsAndContinuesWithTheProgram) {
  write("drive.py", R"(import os, signal, subprocess
command = ["cairn", "run", "-o", "out.cairn", "sh", "-c", "kill -TSTP $$; exit 5"]
cairn = subprocess.Popen(command, process_group=0)
print(os.WSTOPSIG(os.waitpid(cairn.pid, os.WUNTRACED)[1]) == signal.SIGTSTP)
os.kill(cairn.pid, signal.SIGCONT)
print(cairn.wait())
)");
  EXPECT_EQ(must("python3 drive.py"), "True\n5\n");
}

TEST_F(Command, ContinuesWhenTheProgramAloneIsContinued) {
  write("drive.py", R"(import os, signal, subprocess
command = ["cairn", "run", "-o", "out.cairn", "sh", "-c", "echo $$ >pid; kill -TSTP $$; exit 5"]
cairn = subprocess.Popen(command, process_group=0)
os.waitpid(cairn.pid, os.WUNTRACED)
os.kill(int(open("pid").read()), signal.SIGCONT)
print(cairn.wait(60))
)");
  EXPECT_EQ(must("python3 drive.py"), "5\n");
}

TEST_F(Command, PassesOnASignalsValueAndASentSigchld) {
  write("waits.c", R"(#include <signal.h>
#include <stdio.h>
#include <unistd.h>
int main(void) {
  sigset_t all;
  siginfo_t info;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, NULL);
  sigqueue(getppid(), SIGRTMIN, (union sigval){42});
  sigwaitinfo(&all, &info);
  kill(getppid(), SIGCHLD);
  printf("%d %d", info.si_value.sival_int, sigwaitinfo(&all, NULL) == SIGCHLD);
})");
  EXPECT_EQ(must("gcc waits.c && cairn run -o out.cairn ./a.out"), "42 1");
}

TEST_F(Command, LetsTheOtherEndSeeAClosedPipe) {
  for (const char* command : {"run -o out.cairn", "massif"}) {
    EXPECT_EQ(must(fmt::format(R"(rm -f go; mkfifo go
        cairn {} sh -c 'echo ready; exec >&- 5>&-; read line <go' 5>&1 |
          {{ timeout 60 cat && echo closed; echo >go; }})",
                               command)),
              "ready\nclosed\n");
  }
}

TEST_F(Command, WritesTheProfileToAPipeOfTheCallers) {
  must("cairn run -o /dev/fd/5 ls 5>&1 >/dev/null | cat >out.cairn");
  EXPECT_GT(figures_of(load()).allocated.blocks, 0U);
}

TEST_F(Command, NamesAMistakeBeforeItCostsAnything) {
  must("cp /bin/true prog");
  for (const auto& [script, cause] : {std::pair("cairn run -o prog ./prog", "the program itself"),
                                      {"cairn run -o - ./prog", "give -o a file"},
                                      {"cairn sumary out.cairn", "no command `sumary`"},
                                      {"ulimit -f 1; cairn run ./prog", "ulimit -f"}}) {
    const Outcome outcome = run(script);
    EXPECT_EQ(outcome.status, 2) << script;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  EXPECT_EQ(must("cmp prog /bin/true && ls -A"), "prog\n");
}

TEST_F(Command, LeavesTheWayToAKilledMassifsRecording) {
  must(R"(TMPDIR=$PWD cairn massif --massif-out-file=out sh -c 'kill -KILL $PPID' || true)");
  EXPECT_EQ(must("shopt -s nullglob; echo out*"), "\n");
  EXPECT_GT(std::stoi(must("cairn summary --json out | sed -n 's/.*\"peak_bytes\": //p'")), 0);
}

TEST_F(Command, WorksFromAPathWithASpace) {
  must(
      R"(mkdir -p 'my tools/bin'; cp "$BUILD/bin/cairn" 'my tools/bin'; cp -r "$BUILD/lib" 'my tools'
          'my tools/bin/cairn' run -o out.cairn ls)");
  EXPECT_GT(figures_of(load()).allocated.blocks, 0U);
}

TEST_F(Command, NamesWhyAProgramCannotStart) {
  must(R"(touch plain; mkdir folder; printf '#!/bin/sh\r\n' >dos; chmod +x dos)");
  for (const auto& [program, status, cause] : {std::tuple("no-such-thing", 127, "no such program"),
                                               {"./absent", 127, "no such program"},
                                               {"dos", 127, "did you mean ./dos"},
                                               {"./dos", 127, "CRLF"},
                                               {"./plain", 126, "not executable"},
                                               {"./folder", 126, "directory"},
                                               {"", 2, "name a program"}}) {
    const Outcome outcome = run(fmt::format("cairn run -o out.cairn {}", program));
    EXPECT_EQ(outcome.status, status) << program;
    EXPECT_THAT(outcome.err, HasSubstr(cause));
  }
  EXPECT_EQ(must("ls -A"), "dos\nfolder\nplain\n");
}

TEST_F(Command, RefusesAnUnwritableOutputBeforeTheRun) {
  for (const char* output : {"missing/out.cairn", ".", "/proc/out.cairn"}) {
    const Outcome outcome = run(fmt::format("cairn run -o {} echo ran", output));
    EXPECT_EQ(outcome.status, 2);
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, HasSubstr(fmt::format("cannot write {}", output)));
  }
}

TEST_F(Command, RunsAStaticProgramAndSaysThatItSawNothing) {
  build("malloc_family.c", "-static");
  EXPECT_THAT(run("cairn run -o out.cairn ./prog").err, HasSubstr("statically linked"));
  EXPECT_FALSE(load().complete);
}

TEST_F(Command, RunsA32BitProgramWithoutTheLoadersComplaint) {
  write("exit.s", ".globl _start\n_start: mov $1, %eax; mov $9, %ebx; int $0x80\n");
  must("as --32 -o exit.o exit.s; ld -m elf_i386 -o prog exit.o");
  if (run("./prog").status != 9) GTEST_SKIP() << "this kernel runs no 32-bit programs";
  const Outcome outcome = run("cairn run -o out.cairn ./prog");
  EXPECT_EQ(outcome.status, 9);
  EXPECT_THAT(outcome.err, HasSubstr("32-bit"));
  EXPECT_FALSE(load().complete);
}

TEST_F(Command, RunsASetuidProgramAndSaysThatItSawNothing) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can make a program setuid to another user";
  build("malloc_family.c");
  must("chown nobody prog; chmod u+s prog");
  EXPECT_THAT(run("cairn run -o out.cairn ./prog").err, HasSubstr("setuid"));
  EXPECT_FALSE(load().complete);
}

}  // namespace
}  // namespace cairn::test
