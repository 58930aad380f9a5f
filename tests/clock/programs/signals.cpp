#include <execinfo.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csetjmp>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>

#include "scenes.h"

extern "C" {
using Faulting = long(const void*);
Faulting load_from, call_through, jump_through, divide_by, undefined, breakpoint;
extern char load_from_at[], call_through_at[], jump_through_at[], divide_by_at[], undefined_at[],
    breakpoint_at[];
}

namespace {

std::atomic<int> signals_seen;
sigjmp_buf way_out;
siginfo_t last_info;
gregset_t last_registers;

void count_signal(int /*signal*/, siginfo_t* /*info*/, void* /*context*/) { ++signals_seen; }

void note_and_leave(int /*signal*/, siginfo_t* info, void* context) {
  last_info = *info;
  std::memcpy(last_registers, registers_in(context), sizeof last_registers);
  siglongjmp(way_out, 1);
}

void expect_fault(Faulting* function, const void* argument, int signal, const void* pc,
                  const void* address) {
  handle(signal, note_and_leave);
  if (sigsetjmp(way_out, 1) == 0) {
    function(argument);
    CHECK(false);
  }
  CHECK(last_info.si_signo == signal && last_info.si_addr == address);
  CHECK(last_registers[REG_RIP] == reinterpret_cast<greg_t>(pc));
  CHECK(last_registers[REG_RAX] == 7 && last_registers[REG_RCX] == 9);
}

void use_signal_stack() {
  static std::array<char, 1 << 16> memory;
  const stack_t stack{memory.data(), 0, memory.size()};
  CHECK(sigaltstack(&stack, nullptr) == 0);
}

[[gnu::noinline]] long overflow(long depth) {
  const volatile long kept = depth;
  return depth < 0 ? 0 : overflow(depth + 1) + kept;
}

[[gnu::noinline]] std::size_t do_ordinary_work(int depth) {
  if (depth > 0) return do_ordinary_work(depth - 1) * 3 + 1;
  std::map<std::string, int> words;
  for (int number = 0; number < 50; ++number) ++words[std::to_string(number * 1e20)];
  return words.size() + static_cast<std::size_t>(getppid());
}

}  // namespace

SCENE(ordinary_work) {
  for (int round = 0; round < 600; ++round) do_ordinary_work(round % 20);
}

SCENE(state_under_a_timer) {
  const std::uint64_t undisturbed = churn_state(100'000);
  std::printf("%lx\n", undisturbed);
  handle(SIGALRM, count_signal);
  set_timer(50);
  while (signals_seen < 4000) CHECK(churn_state(100'000) == undisturbed);
  set_timer(0);
}

SCENE(backtraces_under_a_timer) {
  static void* outermost = nullptr;
  static constexpr auto find_outermost = [] {
    std::array<void*, 100> frames{};
    return frames.at(backtrace(frames.data(), frames.size()) - 1);
  };
  outermost = find_outermost();
  handle(SIGALRM, [](int, siginfo_t*, void*) {
    if (find_outermost() != outermost) {
      std::array<void*, 100> frames{};
      backtrace_symbols_fd(frames.data(), backtrace(frames.data(), frames.size()), STDERR_FILENO);
      CHECK(false);
    }
    ++signals_seen;
  });
  set_timer(100);
  while (signals_seen < 3000) do_ordinary_work(5);
  set_timer(0);
}

SCENE(faults) {
  char* page = static_cast<char*>(mmap(nullptr, 4096, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  expect_fault(load_from, page + 8, SIGSEGV, load_from_at, page + 8);
  expect_fault(call_through, page, SIGSEGV, call_through_at, page);
  expect_fault(jump_through, page, SIGSEGV, jump_through_at, page);
  expect_fault(divide_by, nullptr, SIGFPE, divide_by_at, divide_by_at);
  expect_fault(undefined, nullptr, SIGILL, undefined_at, undefined_at);
  expect_fault(breakpoint, nullptr, SIGTRAP, breakpoint_at + 1, nullptr);
  for (const void* no_code : {static_cast<void*>(&last_info), static_cast<void*>(nullptr)}) {
    expect_fault(call_through, &no_code, SIGSEGV, no_code, no_code);
  }

  // A handler may mend the cause, or change the registers.
  handle(SIGSEGV, [](int, siginfo_t* info, void*) { mprotect(info->si_addr, 1, PROT_READ); });
  CHECK(load_from(page) == 0);
  handle(SIGILL, [](int, siginfo_t*, void* context) {
    registers_in(context)[REG_RIP] += 2;
    registers_in(context)[REG_RAX] = 42;
  });
  CHECK(undefined(nullptr) == 42);

  use_signal_stack();
  handle(SIGSEGV, note_and_leave, SA_ONSTACK);
  if (sigsetjmp(way_out, 1) == 0) CHECK(overflow(0) == -1);
}

// One handler runs on the signal stack, mostly in new code, while another keeps interrupting it.
SCENE(nested_on_a_signal_stack) {
  use_signal_stack();
  handle(SIGALRM, count_signal, SA_ONSTACK);
  const auto busy = [](int, siginfo_t*, void*) {
    std::array<volatile char, 8000> frame{};
    std::ranges::fill(frame, 'x');
    while (signals_seen < 1000) do_ordinary_work(3);
    CHECK(std::all_of(frame.begin(), frame.end(), [](char c) { return c == 'x'; }));
  };
  handle(SIGUSR1, busy, SA_ONSTACK);
  set_timer(50);
  raise(SIGUSR1);
  set_timer(0);
}

SCENE(actions_and_masks) {
  struct sigaction action {};
  handle(SIGUSR1, count_signal, SA_RESETHAND);
  sigaction(SIGUSR1, nullptr, &action);
  CHECK(action.sa_sigaction == count_signal && (action.sa_flags & SA_RESETHAND) != 0);
  CHECK(sigismember(&action.sa_mask, SIGINT) == 0);
  raise(SIGUSR1);
  CHECK(signals_seen == 1 && signal(SIGUSR1, SIG_IGN) == SIG_DFL);
  CHECK(sigaction(SIGKILL, &action, nullptr) == -1 && errno == EINVAL);

  // Both get in at once, by the mask that the call waits with.
  sigset_t none;
  sigset_t both;
  sigemptyset(&none);
  sigemptyset(&both);
  for (const int signal : {SIGUSR1, SIGUSR2}) {
    handle(signal, count_signal);
    sigaddset(&both, signal);
    sigprocmask(SIG_BLOCK, &both, nullptr);
    raise(signal);
  }
  CHECK(ppoll(nullptr, 0, nullptr, &none) == -1 && signals_seen == 3);
  sigprocmask(SIG_BLOCK, nullptr, &both);
  CHECK(sigismember(&both, SIGUSR2) == 1 && sigismember(&both, SIGINT) == 0);

  static std::array<int, 2> ends{};
  CHECK(pipe(ends.data()) == 0);
  char byte = 0;
  handle(SIGALRM, count_signal);
  set_timer(1000);
  CHECK(read(ends[0], &byte, 1) == -1 && errno == EINTR);
  handle(
      SIGALRM, [](int, siginfo_t*, void*) { write(ends[1], "x", ++signals_seen > 10 ? 1 : 0); },
      SA_RESTART);
  CHECK(read(ends[0], &byte, 1) == 1);
  set_timer(0);
}

// Queued signals all arrive, with their values, wherever they find the thread.
// A timer has its place in the queue from the start.
SCENE(no_room_for_signals) {
  handle(SIGRTMIN, [](int, siginfo_t* info, void*) {
    CHECK(info->si_code == SI_TIMER && info->si_value.sival_int == 42);
    ++signals_seen;
  });
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGRTMIN;
  event.sigev_value.sival_int = 42;
  timer_t timer{};
  const rlimit none{0, 0};
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  CHECK(setrlimit(RLIMIT_SIGPENDING, &none) == 0);
  alarm(30);
  for (int sent = 1; sent <= 200; ++sent) {
    const itimerspec soon{{0, 0}, {0, 50'000}};
    timer_settime(timer, 0, &soon, nullptr);
    while (signals_seen < sent) getppid();
    CHECK(signals_seen == sent);
  }
}

SCENE(no_signal_is_lost) {
  static std::atomic<long> sum;
  static pthread_t receiver = pthread_self();
  handle(SIGRTMIN, [](int, siginfo_t* info, void*) {
    sum += info->si_value.sival_int;
    ++signals_seen;
  });
  const auto send = [](void*) -> void* {
    for (int value = 1; value <= 2000; ++value) {
      CHECK(pthread_sigqueue(receiver, SIGRTMIN, {value}) == 0);
      if (value % 8 == 0) usleep(1);
    }
    return nullptr;
  };
  pthread_t sender{};
  pthread_create(&sender, nullptr, send, nullptr);
  while (signals_seen < 2000) getppid();
  pthread_join(sender, nullptr);
  CHECK(sum == 2000 * 2001 / 2);
}

SCENE(cancellation) {
  static std::atomic<int> steps;
  struct Guard {
    Guard() { ++steps; }
    ~Guard() { ++steps; }
  };
  const auto blocked = [](void*) -> void* {
    const Guard guard;
    for (;;) pause();
  };
  const auto spinning = [](void*) -> void* {
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
    for (steps += 1;;) signals_seen = 0;
  };
  for (void* (*body)(void*) : {+blocked, +spinning}) {
    const int before = steps;
    pthread_t thread{};
    pthread_create(&thread, nullptr, body, nullptr);
    do usleep(2000);
    while (steps == before);
    pthread_cancel(thread);
    void* result = nullptr;
    CHECK(pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
  }
  CHECK(steps == 3);
}
