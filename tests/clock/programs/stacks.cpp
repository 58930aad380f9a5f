#include <alloca.h>
#include <pthread.h>
#include <sys/resource.h>
#include <ucontext.h>
#include <unistd.h>

#include <new>

#include "scenes.h"

namespace {

// Returns the address of the deepest frame.
[[gnu::noinline]] std::uintptr_t recurse(long depth) {
  volatile char frame[200];
  frame[0] = 0;
  return depth == 0 ? reinterpret_cast<std::uintptr_t>(frame) : recurse(depth - 1) + frame[0];
}

pthread_barrier_t at_the_bottom;

void* dive(void* /*unused*/) {
  static_cast<volatile char*>(alloca(1 << 20))[0] = 0;
  pthread_barrier_wait(&at_the_bottom);
  pthread_barrier_wait(&at_the_bottom);
  return nullptr;
}

}  // namespace

SCENE(deep_recursion) {
  std::printf("%lu\n",
              reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - recurse(20'000));
}

// The exception leaves the allocator, whose frames are not measured, without a return.
SCENE(deep_recursion_after_bad_alloc) {
  churn_state(1'000'000);  // Readings thin out with age.
  try {
    CHECK(operator new (std::size_t{1} << 60) == nullptr);
  } catch (const std::bad_alloc&) {
    deep_recursion();
  }
}

// The coroutine's stack is mapped within the new limit, and still is no part of the thread's.
SCENE(deep_recursion_past_the_first_limit) {
  rlimit limit{};
  getrlimit(RLIMIT_STACK, &limit);
  limit.rlim_cur = limit.rlim_max;
  CHECK(setrlimit(RLIMIT_STACK, &limit) == 0);
  ucontext_t caller{};
  ucontext_t coroutine{};
  getcontext(&coroutine);
  coroutine.uc_stack = {malloc(1 << 20), 0, 1 << 20};
  coroutine.uc_link = &caller;
  makecontext(
      &coroutine, [] { recurse(100); }, 0);
  swapcontext(&caller, &coroutine);
  deep_recursion();
}

// Two threads are at their deepest together.
SCENE(deep_threads) {
  pthread_barrier_init(&at_the_bottom, nullptr, 2);
  pthread_t other{};
  pthread_create(&other, nullptr, dive, nullptr);
  dive(nullptr);
  pthread_join(other, nullptr);
}
