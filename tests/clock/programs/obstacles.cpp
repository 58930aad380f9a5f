// What hinders the clock. The block at the end of each scene must still be recorded.
#include <asm/prctl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <x86intrin.h>

#include "busy_threads.h"
#include "scenes.h"

SCENE(one_block) { free(malloc(777'000)); }

SCENE(own_gs) {
  static long word = 42;
  handle(SIGUSR1, [](int, siginfo_t*, void*) { ++word; });
  beside_busy_threads([] {
    usleep(30'000);
    CHECK(syscall(SYS_arch_prctl, ARCH_SET_GS, &word) == 0);
    raise(SIGUSR1);
  });
  long seen = 0;
  asm volatile("mov %%gs:0, %0" : "=r"(seen) : : "memory");
  CHECK(seen == 43);
  one_block();
}

// It names no feature, so that the kernel refuses: no function could return if it did not.
SCENE(shadow_stack) {
  constexpr int kEnableShadowStack = 0x5001;
  syscall(SYS_arch_prctl, kEnableShadowStack, 0);
  one_block();
}

SCENE(single_steps) {
  constexpr greg_t kTrapFlag = 0x100;
  static std::atomic<int> steps;
  handle(SIGTRAP, [](int, siginfo_t*, void* context) {
    if (++steps == 20) registers_in(context)[REG_EFL] &= ~kTrapFlag;
  });
  __writeeflags(__readeflags() | kTrapFlag);
  churn_state(1);
  CHECK(steps == 20);
  one_block();
}

// The child needs no memory of its own, but the clock needs some for it.
SCENE(no_address_space) {
  rlimit before{};
  getrlimit(RLIMIT_AS, &before);
  const rlimit none{0, before.rlim_max};
  setrlimit(RLIMIT_AS, &none);
  const pid_t child = vfork();  // NOLINT
  if (child == 0) _exit(3);
  setrlimit(RLIMIT_AS, &before);
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 3);
  one_block();
}

SCENE(own_filter) {
  sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fork, 0, 1),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{std::size(rules), rules};
  handle(SIGSYS, [](int, siginfo_t*, void* context) { registers_in(context)[REG_RAX] = 42; });
  CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK((std::getenv("BY_PRCTL") != nullptr
             ? prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
             : syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter)) == 0);
  CHECK(syscall(SYS_fork) == 42);
  one_block();
}

// Runs $INSIDE where, as in a container, randomization cannot be turned off.
SCENE(sandbox) {
  sock_filter rules[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_personality, 0, 3),
                         BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args)),
                         BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, ADDR_NO_RANDOMIZE, 0, 1),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                         BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  const sock_fprog filter{std::size(rules), rules};
  CHECK(personality(PER_LINUX) != -1 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
  CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
  CHECK(std::system(std::getenv("INSIDE")) == 0);
}
