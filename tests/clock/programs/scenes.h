#pragma once

#include <sys/time.h>

#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

// A scene checks what it can itself, and must pass natively too.
#define CHECK(condition)                                                   \
  do {                                                                     \
    if (!(condition)) {                                                    \
      std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
      std::_Exit(1);                                                       \
    }                                                                      \
  } while (false)

struct Scene {
  Scene(const char* called, void (*function)()) : name(called), play(function), next(first) {
    first = this;
  }
  static inline const Scene* first = nullptr;
  const char* name;
  void (*play)();
  const Scene* next;
};

#define SCENE(name)                                \
  static void name();                              \
  static const Scene scene_of_##name(#name, name); \
  __attribute__((noinline)) static void name()

extern "C" std::uint64_t churn_state(long turns);

using Handler = void(int, siginfo_t*, void*);

inline void handle(int signal, Handler* handler, int flags = 0) {
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO | flags;
  CHECK(sigaction(signal, &action, nullptr) == 0);
}

// SIGALRM, again and again. 0 stops it.
inline void set_timer(long microseconds) {
  const itimerval timer{{0, microseconds}, {0, microseconds}};
  setitimer(ITIMER_REAL, &timer, nullptr);
}

inline greg_t* registers_in(void* context) {
  return static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
}
