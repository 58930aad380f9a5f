// Usage: attach_timed pause THREADS | cost. On each SIGUSR1 it prints "done" and a figure: the
// longest that a thread stood still since the last one, in ms; or the CPU of a heap call, in ns.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <string>
#include <thread>

namespace {

std::atomic<double> longest_pause = 0;
volatile std::sig_atomic_t is_asked = 0;

void watch_for_pauses(bool answers) {
  using Clock = std::chrono::steady_clock;
  for (Clock::time_point before = Clock::now();;) {
    usleep(100);
    std::free(std::malloc(100));
    const Clock::time_point now = Clock::now();
    longest_pause = std::max<double>(
        longest_pause, std::chrono::duration<double, std::milli>(now - before).count());
    before = now;
    if (!answers || is_asked == 0) continue;
    is_asked = 0;
    std::printf("done %.1f\n", longest_pause.exchange(0));
    std::fflush(stdout);
  }
}

// Half by malloc and half by new, a few calls deep.
[[gnu::noinline]] void replace_block(void*& block, unsigned random, unsigned depth) {
  if (depth > 0) {
    replace_block(block, random, depth - 1);
  } else if (random >> 22 & 1) {
    std::free(block);
    block = std::malloc(16 + (random >> 8) % 200);
  } else {
    operator delete(block);
    block = operator new(16 + (random >> 8) % 200);
  }
  asm volatile("");
}

double nanoseconds_per_call() {
  constexpr int kPairs = 2'000'000;
  static std::array<void*, 1024> blocks;
  const std::clock_t start = std::clock();
  for (unsigned random = 1, pair = 0; pair < kPairs; ++pair) {
    random = random * 1664525 + 1013904223;
    replace_block(blocks[random >> 22], random, 8 + (random >> 24) % 4);
  }
  return static_cast<double>(std::clock() - start) * 1e9 / CLOCKS_PER_SEC / (2 * kPairs);
}

}  // namespace

int main(int argc, char** argv) {
  std::signal(SIGTERM, [](int) { _exit(0); });
  std::signal(SIGUSR1, [](int) { is_asked = 1; });
  for (int thread = 1; argc > 2 && thread < std::stoi(argv[2]); ++thread)
    std::thread(watch_for_pauses, false).detach();
  std::puts("ready");
  std::fflush(stdout);
  if (argc > 2) watch_for_pauses(true);
  for (;; usleep(1000)) {
    if (is_asked == 0) continue;
    is_asked = 0;
    std::printf("done %.1f\n", nanoseconds_per_call());
    std::fflush(stdout);
  }
}
