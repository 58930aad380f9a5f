#include "record/resident/memory_sampler.h"

#include <ctime>

#include "base/monotonic_clock.h"
#include "record/ledger_reader/ledger_notes.h"

namespace cairn {
namespace {

std::int64_t cpu_nanoseconds() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

void MemorySampler::Budget::earn(std::int64_t elapsed) {
  nanoseconds = std::min(most_nanoseconds, nanoseconds + elapsed / one_part_in);
}

template <class Work>
void MemorySampler::Budget::spend_on(const Work& work) {
  nanoseconds += cpu_nanoseconds();
  work();
  nanoseconds -= cpu_nanoseconds();
}

std::vector<MemorySample> MemorySampler::release(std::uint32_t number) {
  const auto watch = watches_.extract(number);
  return watch ? watch.mapped().samples() : std::vector<MemorySample>();
}

void MemorySampler::poll() {
  constexpr std::uint64_t kShortestPause = 500'000;
  constexpr std::uint64_t kPauseBetweenSaves = 250'000'000;
  const std::uint64_t now = monotonic_nanoseconds();
  if (watches_.empty() || now - polled_ < kShortestPause) return;
  const auto elapsed = static_cast<std::int64_t>(now - std::exchange(polled_, now));
  counter_budget_.earn(elapsed);
  smaps_budget_.earn(elapsed);
  if (counter_budget_.nanoseconds <= 0) return;
  counter_budget_.spend_on([&] {
    for (auto& [number, watch] : watches_) watch.read_rss();
  });
  read_most_changed();
  if (now - saved_ >= kPauseBetweenSaves) counter_budget_.spend_on([&] { save(); });
}

void MemorySampler::read_most_changed() {
  // Overspend on a steep rise, which may be over before the budget has recovered.
  constexpr std::int64_t kMostDebtNanoseconds = 10'000'000;
  MemoryWatch* most_changed = nullptr;
  MemoryWatch::Need most;
  for (auto& [number, watch] : watches_) {
    if (const MemoryWatch::Need need = watch.need(); need > most) {
      most = need;
      most_changed = &watch;
    }
  }
  const std::int64_t least = most.is_pressing ? -kMostDebtNanoseconds : 0;
  if (most_changed != nullptr && (most.is_resting_high || smaps_budget_.nanoseconds > least)) {
    smaps_budget_.spend_on([&] { most_changed->take_snapshot(); });
  }
}

void MemorySampler::save() {
  saved_ = monotonic_nanoseconds();
  for (auto& [number, watch] : watches_) {
    if (watch.take_change()) write_notes(folder_, number, {.memory = watch.samples()});
  }
}

}  // namespace cairn
