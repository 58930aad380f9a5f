#include "launch/memory/memory_sampler.h"

#include <ctime>

#include "launch/ledger_notes.h"
#include "launch/recording_folder.h"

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
  glances_.earn(elapsed);
  surveys_.earn(elapsed);
  if (glances_.nanoseconds <= 0) return;
  glances_.spend_on([&] {
    for (auto& [number, watch] : watches_) watch.glance();
  });
  survey_neediest();
  if (now - saved_ >= kPauseBetweenSaves) glances_.spend_on([&] { save(); });
}

void MemorySampler::survey_neediest() {
  // A steep rise may be over before the time for it is earned.
  constexpr std::int64_t kMostDebtNanoseconds = 10'000'000;
  if (surveys_.nanoseconds <= -kMostDebtNanoseconds) return;
  MemoryWatch* neediest = nullptr;
  MemoryWatch::Need most;
  for (auto& [number, watch] : watches_) {
    if (const MemoryWatch::Need need = watch.need(); need > most) {
      most = need;
      neediest = &watch;
    }
  }
  if (neediest != nullptr && (most.is_pressing || surveys_.nanoseconds > 0)) {
    surveys_.spend_on([&] { neediest->survey(); });
  }
}

void MemorySampler::save() {
  saved_ = monotonic_nanoseconds();
  for (auto& [number, watch] : watches_) {
    if (watch.take_change()) write_notes(folder_, number, {.memory = watch.samples()});
  }
}

}  // namespace cairn
