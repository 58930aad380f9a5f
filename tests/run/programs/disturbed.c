// Usage: disturbed stop|jump|cancel|exit|trace libc|raw ROUNDS [FILE]
//
// A worker allocates from ever new stacks. In each round the main thread disturbs it at a random
// moment, and then allocates from new stacks itself, in `steady`. A `raw` handler is installed
// behind libc's back, so that cairn cannot defer it. Prints how many blocks `steady` allocated, and
// then `recovered`, which the worker calls after each disturbance that it survives.
// With a FILE, it goes on after those rounds until that exists.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static const char* mode;
static sem_t arrived, resume;
static sigjmp_buf restart;
static struct dl_find_object libc;
static volatile pid_t worker_id;
static long steady_blocks, recovered_blocks;

static int is(const char* name) { return strcmp(mode, name) == 0; }

static void await(sem_t* semaphore) {
  while (sem_wait(semaphore) != 0) continue;
}

// The blocks stay in glibc's per-thread cache, which has no lock.
__attribute__((noinline)) static void descend(int depth, unsigned path) {
  if (depth == 0) {
    void* volatile block = malloc(40);
    free(block);
  } else if (path & 1) {
    descend(depth - 1, path >> 1);
    __asm__ volatile("nop");
  } else {
    descend(depth - 1, path >> 1);
    __asm__ volatile("nop; nop");
  }
}

__attribute__((noinline)) void steady(int blocks) {
  for (int count = 0; count < blocks; ++count)
    descend(count < 3 ? 15 : 0, (unsigned)steady_blocks++);
}

// A cancellation may have torn the cache's list for the worker's usual size.
__attribute__((noinline)) void recovered(void* unused) {
  void* volatile block = malloc(200);
  free(block);
  free(unused);
  ++recovered_blocks;
}

static void on_signal(int signal, siginfo_t* info, void* context) {
  (void)info;
#ifdef __aarch64__
  const char* const pc = (char*)((ucontext_t*)context)->uc_mcontext.pc;
#else
  const char* const pc = (char*)((ucontext_t*)context)->uc_mcontext.gregs[REG_RIP];
#endif
  const int is_in_libc = pc >= (char*)libc.dlfo_map_start && pc < (char*)libc.dlfo_map_end;
  if (is("jump") && !is_in_libc) siglongjmp(restart, signal);
  if (is("exit")) exit(0);
  sem_post(&arrived);
  if (is("stop")) await(&resume);
}

static void* work(void* seed) {
  static _Thread_local unsigned calls;
  descend(0, 0);
  free(malloc(200));
  worker_id = gettid();
  pthread_cleanup_push(recovered, NULL);
  if (sigsetjmp(restart, 1) != 0) recovered(NULL);
  sem_post(&arrived);
  if (is("cancel")) pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
  for (;; ++calls) descend(calls % 16 == 0 ? 15 : 1, calls / 16 + (unsigned)(size_t)seed);
  pthread_cleanup_pop(0);
}

static void install_handler(int is_raw) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO}, NULL);
  void* action[4];
  syscall(SYS_rt_sigaction, SIGUSR1, NULL, action, 8);
  action[0] = (void*)on_signal;
  if (is_raw) syscall(SYS_rt_sigaction, SIGUSR1, action, NULL, 8);
}

// As a debugger does, which no signal mask can prevent. Each byte asks it to stop or resume.
static int start_tracer(void) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) exit(2);
  prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
  const pid_t worker = worker_id;
  if (fork() != 0) {
    close(ends[1]);
    return ends[0];
  }
  close(ends[0]);
  if (ptrace(PTRACE_SEIZE, worker, 0, 0) != 0) _exit(0);
  for (char stops; read(ends[1], &stops, 1) == 1;) {
    ptrace(stops ? PTRACE_INTERRUPT : PTRACE_CONT, worker, 0, 0);
    if (stops) waitpid(worker, NULL, __WALL);
    if (write(ends[1], &stops, 1) != 1) break;
  }
  _exit(0);
}

static void ask(int tracer, char stops) {
  if (write(tracer, &stops, 1) != 1 || read(tracer, &stops, 1) != 1) exit(77);
}

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  mode = argv[1];
  signal(SIGPIPE, SIG_IGN);
  _dl_find_object((void*)sem_post, &libc);
  install_handler(strcmp(argv[2], "raw") == 0);
  pthread_t worker;
  int tracer = -1;
  const long rounds = atol(argv[3]);
  for (long round = 0; round < rounds || (argc > 4 && access(argv[4], F_OK) != 0); ++round) {
    // On a shared processor, the worker runs only while this thread sleeps.
    if (round >= rounds) usleep(1);
    if (round == 0 || is("cancel")) {
      pthread_create(&worker, NULL, work, (void*)round);
      await(&arrived);
    }
    if (round == 0 && is("trace")) tracer = start_tracer();
    for (volatile int spin = rand() % 20000; spin > 0; --spin) continue;
    if (is("cancel")) {
      pthread_cancel(worker);
      pthread_join(worker, NULL);
    } else if (is("trace")) {
      ask(tracer, 1);
    } else {
      pthread_kill(worker, SIGUSR1);
      await(&arrived);
    }
    steady(round % 100 == 0 ? 30000 : 20);
    if (is("stop")) sem_post(&resume);
    if (is("trace")) ask(tracer, 0);
  }
  if (is("trace")) {
    close(tracer);
    wait(NULL);
  }
  printf("%ld %ld\n", steady_blocks, recovered_blocks);
  return 0;
}
