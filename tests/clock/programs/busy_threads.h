#pragma once

#include <unistd.h>

#include <atomic>
#include <thread>

#include "scenes.h"

// While two other threads run in the cache.
template <class Work>
void beside_busy_threads(const Work& work) {
  std::atomic<bool> is_done = false;
  const std::uint64_t expected = churn_state(1);
  std::thread looping([&] {
    while (!is_done) continue;
  });
  std::thread calling([&] {
    while (!is_done) CHECK(churn_state(1) == expected && usleep(10) == 0);
  });
  work();
  is_done = true;
  looping.join();
  calling.join();
}
