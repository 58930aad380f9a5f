// Plays the events of many threads that all run at once, and times the serial part of counting
// them.
//
// Usage: batch_simulation churn|plateau THREADS
//
// For each way of counting, prints the serial nanoseconds for an event and the share of events that
// were put in order.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <string_view>
#include <thread>

#include "ledger/simulated_threads.h"

namespace {

using namespace cairn::ledger;

constexpr std::uint32_t kSiteCount = 1000;

// The events of one thread of churn.cpp or plateau.cpp.
class Worker {
 public:
  Worker(bool is_churn, std::size_t threads, unsigned seed)
      : is_churn_(is_churn), kept_(is_churn ? 1'000'000 / threads : 20'000), random_(seed) {}

  Event next() {
    if (blocks_.size() < kept_) return allocate(is_churn_ ? 0 : 1);
    if (is_churn_) {
      std::swap(blocks_[random_() % blocks_.size()], blocks_.back());
      return release();
    }
    if (blocks_.size() == kept_) left_in_request_ = 20 + random_() % 181;
    if (left_in_request_ == 0) return release();
    --left_in_request_;
    return allocate(2);
  }

 private:
  Event allocate(std::uint32_t site) {
    if (site == 0) site = 1 + random_() % kSiteCount;
    return blocks_.emplace_back(Event{.size = 8 + random_() % 256, .site = site});
  }
  Event release() {
    Event event = blocks_.back();
    blocks_.pop_back();
    event.kind = Event::release;
    return event;
  }

  bool is_churn_;
  std::size_t kept_;
  std::minstd_rand random_;
  std::vector<Event> blocks_;
  std::size_t left_in_request_ = 0;
};

enum class Way : std::uint8_t { full_merge, exact, bounded };

// A stretch of a long run: one interval of the timeline, which starts with no peak of its own.
void simulate(bool is_churn, std::size_t count, Way way, const char* name) {
  constexpr int kWarmingBatches = 70;
  constexpr int kTimedBatches = 100;
  SimulatedThreads threads(count, kSiteCount + 1);
  std::vector<Worker> workers;
  for (unsigned seed = 1; seed <= count; ++seed) workers.emplace_back(is_churn, count, seed);
  std::uint64_t stamp = 0;
  std::chrono::duration<double, std::nano> serial{};
  std::uint64_t ordered_before = 0;
  for (int batch = -kWarmingBatches; batch < kTimedBatches; ++batch) {
    // On another thread, so that the logs are not simply in this core's cache.
    std::jthread([&] {
      for (std::size_t turn = 0; turn < count * kLargeLog; ++turn) {
        threads.log(turn % count, ++stamp, workers[turn % count].next());
      }
      threads.seal([&](std::size_t /*thread*/) { return way != Way::full_merge; });
    }).join();
    if (batch == 0) {
      threads.aggregator.close_interval(threads.tables);
      ordered_before = threads.planner.ordered_events();
    }
    const auto start = std::chrono::steady_clock::now();
    way == Way::full_merge&& batch >= 0 ? threads.count_in_order()
                                        : threads.count_by_plan(way == Way::bounded);
    if (batch >= 0) serial += std::chrono::steady_clock::now() - start;
  }
  const auto events = static_cast<double>(count * kLargeLog * kTimedBatches);
  const auto ordered = static_cast<double>(threads.planner.ordered_events() - ordered_before);
  std::printf("%s %.3f %.4f\n", name, serial.count() / events,
              way == Way::full_merge ? 1 : ordered / events);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const bool is_churn = std::string_view(argv[1]) == "churn";
  const std::size_t threads = std::strtoul(argv[2], nullptr, 10);
  simulate(is_churn, threads, Way::full_merge, "full-merge");
  simulate(is_churn, threads, Way::exact, "exact");
  simulate(is_churn, threads, Way::bounded, "bounded");
}
