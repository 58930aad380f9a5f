// Allocates under the kinds of frame that defeat shortcuts in unwinding: the same stack pointer
// and return address recur with different callers.
#include <alloca.h>
#include <sys/time.h>
#include <ucontext.h>

#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <stdexcept>

#define NAMED [[gnu::noinline]]

void* volatile sink;
volatile int calls;
unsigned state = 1;

unsigned next_random() { return (state = state * 1103515245 + 12345) >> 16; }

NAMED void leaf() {
  sink = std::malloc(10);
  std::free(sink);
  calls = calls + 1;
}

void descend(int levels);

NAMED void with_alloca(int levels) {
  sink = alloca(16 * (1 + next_random() % 6));
  descend(levels);
  calls = calls + 1;
}
NAMED void realigned(int levels) {
  alignas(128) char tile[128];
  sink = tile;
  descend(levels);
  calls = calls + 1;
}
NAMED void realigned_with_alloca(int levels) {
  alignas(64) char tile[64];
  sink = tile;
  sink = alloca(16 * (1 + next_random() % 3));
  descend(levels);
  calls = calls + 1;
}
NAMED void enormous(int levels) {
  char room[600000];
  sink = room;
  descend(levels);
  calls = calls + 1;
}
NAMED void throws() {
  leaf();
  throw std::runtime_error("a message that is long enough to be on the heap");
}
NAMED void catches(int levels) {
  try {
    throws();
  } catch (const std::exception&) {
    descend(levels);
  }
}
NAMED void jumps(std::jmp_buf back) {
  leaf();
  std::longjmp(back, 1);
}
NAMED void lands(int levels) {
  std::jmp_buf back;
  if (setjmp(back) == 0) jumps(back);
  descend(levels);
  calls = calls + 1;
}

volatile int levels_in_handler;
NAMED void handler(int) {
  descend(levels_in_handler);
  calls = calls + 1;
}
NAMED void signalled(int levels) {
  levels_in_handler = levels;
  std::raise(next_random() % 2 != 0 ? SIGUSR1 : SIGUSR2);
  calls = calls + 1;
}

// Its frame is found through a saved register, as that of the loader's lazy binding is.
extern "C" void through_saved_register(void (*function)(int), int levels);
#ifdef __aarch64__
asm(R"(
  .pushsection .text
  .type through_saved_register, @function
through_saved_register:
  .cfi_startproc
  stp x19, x30, [sp, #-16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x19, -16
  .cfi_offset x30, -8
  mov x19, sp
  .cfi_def_cfa_register x19
  and sp, x19, #-64
  mov x2, x0
  mov w0, w1
  blr x2
  mov sp, x19
  ldp x19, x30, [sp], #16
  .cfi_def_cfa sp, 0
  ret
  .cfi_endproc
  .size through_saved_register, . - through_saved_register
  .popsection
)");
#else
asm(R"(
  .pushsection .text
  .type through_saved_register, @function
through_saved_register:
  .cfi_startproc
  push %rbx
  .cfi_def_cfa_offset 16
  .cfi_offset %rbx, -16
  mov %rsp, %rbx
  .cfi_def_cfa_register %rbx
  and $-64, %rsp
  mov %rdi, %rax
  mov %esi, %edi
  call *%rax
  mov %rbx, %rsp
  pop %rbx
  .cfi_def_cfa %rsp, 8
  ret
  .cfi_endproc
  .size through_saved_register, . - through_saved_register
  .popsection
)");
#endif
NAMED void unusual(int levels) {
  through_saved_register(descend, levels);
  calls = calls + 1;
}

NAMED void descend(int levels) {
  static void (*const steps[])(int) = {
      with_alloca, realigned, realigned_with_alloca, enormous, catches, lands, signalled, unusual};
  levels == 0 ? leaf() : steps[next_random() % 8](levels - 1);
  calls = calls + 1;
}

// Two bodies take turns on one stack.
ucontext_t scheduler, coroutine;
char coroutine_stack[1 << 22];
NAMED void first_body() {
  descend(2);
  calls = calls + 1;
}
NAMED void second_body() {
  descend(2);
  calls = calls + 2;
}
void run_coroutine(void (*body)()) {
  getcontext(&coroutine);
  coroutine.uc_stack = {coroutine_stack, 0, sizeof coroutine_stack};
  coroutine.uc_link = &scheduler;
  makecontext(&coroutine, body, 0);
  swapcontext(&scheduler, &coroutine);
}

// A timer interrupts this at any instruction.
volatile int ticks;
void on_tick(int) {
  leaf();
  ticks = ticks + 1;
}
NAMED void spin(unsigned size) {
  sink = alloca(size);
  calls = std::rand();  // Through the PLT, whose frames are described by an expression.
}
// GCC's unwind information for its last instructions is wrong, and crashes other unwinders.
NAMED void spin_realigned(unsigned size) {
  alignas(64) char tile[64];
  sink = tile;
  sink = alloca(size);
}

int main(int argc, char**) {
  static char alternate[1 << 22];
  const stack_t stack{alternate, 0, sizeof alternate};
  sigaltstack(&stack, nullptr);
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_NODEFER;
  sigaction(SIGUSR1, &action, nullptr);
  action.sa_flags |= SA_ONSTACK;
  sigaction(SIGUSR2, &action, nullptr);

  for (int round = 0; round < 6000; ++round) descend(round % 5);
  for (int round = 0; round < 1000; ++round) run_coroutine(round % 2 ? first_body : second_body);

  std::signal(SIGALRM, on_tick);
  const itimerval often{{0, 200}, {0, 200}};
  setitimer(ITIMER_REAL, &often, nullptr);
  while (ticks < 500) (argc > 1 ? spin_realigned : spin)(16 + next_random() % 64);
  std::signal(SIGALRM, SIG_IGN);
}
