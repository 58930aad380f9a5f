// Two coroutines take turns on small stacks of their own, filled with rubbish
// and fenced by unreadable pages. Both allocate through the same function.
// build:
// expect: peak-in reader_coroutine 100000
// expect: peak-in writer_coroutine 300000
// expect: peak-in queue_item 400000
// expect: exit 0
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum { FENCE = 65536, STACK = 65536, TURNS = 100 };
static ucontext_t scheduler, reader, writer;
void* volatile item;

__attribute__((noinline)) void queue_item(size_t size) { item = malloc(size); }

__attribute__((noinline)) void reader_coroutine(void) {
  for (;;) {
    queue_item(1000);
    swapcontext(&reader, &scheduler);
  }
}

__attribute__((noinline)) void writer_coroutine(void) {
  for (;;) {
    queue_item(3000);
    swapcontext(&writer, &scheduler);
  }
}

static void prepare(ucontext_t* context, void (*body)(void)) {
  char* area = mmap(NULL, STACK + 2 * FENCE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (area == MAP_FAILED || mprotect(area + FENCE, STACK, PROT_READ | PROT_WRITE) != 0) exit(1);
  memset(area + FENCE, 0x5a, STACK);
  getcontext(context);
  context->uc_stack.ss_sp = area + FENCE;
  context->uc_stack.ss_size = STACK;
  makecontext(context, body, 0);
}

int main(void) {
  prepare(&reader, reader_coroutine);
  prepare(&writer, writer_coroutine);
  for (int turn = 0; turn < TURNS; turn++) {
    swapcontext(&scheduler, &reader);
    swapcontext(&scheduler, &writer);
  }
  free(item);
  return 0;
}
