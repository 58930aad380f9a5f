// Usage: restricted SCENE [ARGUMENT...]. Each scene limits itself in a way that the recorder could
// run into, and prints its result.
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), RETURN(SECCOMP_RET_ALLOW)

static void* volatile kept;

static void install(struct sock_filter* rules, size_t bytes, int by_prctl) {
  struct sock_fprog filter = {bytes / sizeof *rules, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) exit(9);
  if (by_prctl ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0
               : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter) != 0) {
    exit(9);
  }
}

__attribute__((noinline)) void fill(int blocks) {
  for (int index = 0; index < blocks; ++index) kept = malloc(1000);
}

// Allows what malloc and printing need, and nothing else.
static void allow_list(unsigned otherwise, int by_prctl) {
  struct sock_filter rules[] = {LOAD(nr),     ALLOW(brk),        ALLOW(getrandom),
                                ALLOW(write), ALLOW(exit_group), RETURN(otherwise)};
  install(rules, sizeof rules, by_prctl);
  fill(3000);
  _exit(write(1, "done\n", 5) == 5 ? 0 : 1);
}

// Forbids one call that the recorder has no need of.
static void deny_list(void) {
  struct sock_filter rules[] = {LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_socket, 0, 1),
                                RETURN(SECCOMP_RET_KILL_PROCESS), RETURN(SECCOMP_RET_ALLOW)};
  install(rules, sizeof rules, 1);
  fill(3000);
  puts("done");
}

// Runs a command as on a kernel that cannot wipe a page on fork.
static void without_wipe(char** command) {
  struct sock_filter rules[] = {LOAD(nr),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 3),
                                LOAD(args[2]),
                                BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, MADV_WIPEONFORK, 0, 1),
                                RETURN(SECCOMP_RET_ERRNO | EINVAL),
                                RETURN(SECCOMP_RET_ALLOW)};
  install(rules, sizeof rules, 1);
  execvp(command[0], command);
  exit(9);
}

// Runs a command that is killed if it makes one system call.
static void without_call(unsigned number, char** command) {
  struct sock_filter rules[] = {LOAD(nr), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
                                RETURN(SECCOMP_RET_KILL_PROCESS), RETURN(SECCOMP_RET_ALLOW)};
  install(rules, sizeof rules, 1);
  execv(command[0], command);
  exit(9);
}

static void fork_and_fill(void) {
  fill(10);
  if (fork() == 0) {
    fill(5000);
    _exit(0);
  }
  wait(NULL);
}

// Root is exempt from the limit on locked memory.
static void lock_all(int flags) {
  const struct rlimit limit = {8 << 20, 8 << 20};
  if (setrlimit(RLIMIT_MEMLOCK, &limit) != 0 || (getuid() == 0 && setuid(65534) != 0)) exit(9);
  const int result = mlockall(flags);
  fill(2000);
  printf("%d %d\n", result, kept != NULL);
}

// Prints how many blocks of 8 MiB fit under the limit.
static void count_room(void) {
  int count = 0;
  while ((kept = malloc(8 << 20)) != NULL) ++count;
  printf("%d\n", count);
}

static void overrun(void) {
  for (volatile char* next = malloc(3000000);; ++next) *next = 'A';
}

int main(int argc, char** argv) {
  const char* const scene = argc > 1 ? argv[1] : "";
  if (strcmp(scene, "kill") == 0) allow_list(SECCOMP_RET_KILL_PROCESS, 1);
  if (strcmp(scene, "trap") == 0) allow_list(SECCOMP_RET_TRAP, 0);
  if (strcmp(scene, "errno") == 0) allow_list(SECCOMP_RET_ERRNO | EPERM, 0);
  if (strcmp(scene, "deny") == 0) deny_list();
  if (strcmp(scene, "without-wipe") == 0) without_wipe(argv + 2);
  if (strcmp(scene, "without") == 0) without_call(atoi(argv[2]), argv + 3);
  if (strcmp(scene, "fork") == 0) fork_and_fill();
  if (strcmp(scene, "lock") == 0) lock_all(MCL_CURRENT | MCL_FUTURE);
  if (strcmp(scene, "lock-future") == 0) lock_all(MCL_FUTURE);
  if (strcmp(scene, "room") == 0) count_room();
  if (strcmp(scene, "overrun") == 0) overrun();
  return 0;
}
