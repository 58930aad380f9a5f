// A thread with the smallest stack allowed allocates with about 4 KiB of it
// left. That is plenty for malloc, so it has to be enough under a profiler,
// whose thread-local data also comes out of this stack.
// build: -pthread -Wl,-z,now
// expect: peak-in cramped_allocation 123000
// expect: peak-in nearly_full_frame 123000
// expect: exit 0
#define _GNU_SOURCE
#include <alloca.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

enum { LEFT = 4096 };
void* volatile block;
char* volatile lowest;

__attribute__((noinline)) void cramped_allocation(void) { block = malloc(123000); }

__attribute__((noinline)) void* nearly_full_frame(void* unused) {
  while (!lowest) sched_yield();
  long room = (char*)__builtin_frame_address(0) - lowest;
  if (room < LEFT) exit(3);
  volatile char* filler = alloca(room - LEFT + 1);
  filler[0] = 1;
  cramped_allocation();
  free(block);
  return unused;
}

int main(void) {
  pthread_attr_t wanted, actual;
  pthread_t thread;
  void* bottom;
  size_t size;
  pthread_attr_init(&wanted);
  if (pthread_attr_setstacksize(&wanted, PTHREAD_STACK_MIN) != 0) return 1;
  if (pthread_create(&thread, &wanted, nearly_full_frame, NULL) != 0) return 2;
  if (pthread_getattr_np(thread, &actual) != 0) return 4;
  pthread_attr_getstack(&actual, &bottom, &size);
  lowest = bottom;
  return pthread_join(thread, NULL);
}
