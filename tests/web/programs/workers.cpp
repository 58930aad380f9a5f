// Two named threads: one regrows a vector again and again, and one makes blocks of a fixed size.
#include <pthread.h>

#include <cstdlib>
#include <thread>
#include <vector>

void* volatile kept;

[[gnu::noinline]] void collect() {
  std::vector<long> numbers;
  for (long number = 0; number < 1000; ++number) numbers.push_back(number);
  kept = numbers.data();
}

[[gnu::noinline]] void scribble() {
  kept = std::malloc(777);
  std::free(kept);
}

void run_as(const char* name, void (*work)(), int times) {
  std::thread([=] {
    pthread_setname_np(pthread_self(), name);
    for (int round = 0; round < times; ++round) work();
  }).join();
}

int main() {
  run_as("collector", collect, 2000);
  run_as("<b>'s", scribble, 5000);
}
