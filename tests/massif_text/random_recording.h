#pragma once

#include <array>
#include <random>
#include <set>

#include "massif_text/profiles.h"

namespace cairn::test {

// Few frames and few sizes, so that stacks share their starts and sizes tie.
inline Recording random_recording(std::uint32_t seed) {
  std::mt19937 random(seed);
  Recording recording;
  const std::vector<FrameId> frames = {
      recording.frame(0x10, {"a"}), recording.frame(0x20, {"inlined", "b(int, char)"}),
      recording.frame(0x30, {"c::{lambda()#1}"}), recording.frame(0x40, {"operator->() const"})};
  const FrameId main = recording.frame(0x50, {"main"});
  std::set<std::vector<FrameId>> stacks;
  for (auto count = 1 + random() % 12; count > 0; --count) {
    std::vector<FrameId> stack(random() % 5);
    for (FrameId& frame : stack) frame = frames[random() % frames.size()];
    stack.push_back(main);
    stacks.insert(stack);
  }
  for (const std::vector<FrameId>& stack : stacks) recording.site(stack);
  for (auto count = 1 + random() % 4; count > 0; --count) {
    std::map<SiteId, std::uint64_t> changes;
    for (const SiteId site : recording.process().sites.ids()) {
      if (random() % 3 != 0) changes[site] = std::array{0, 8, 1000, 1000, 70'000}[random() % 5];
    }
    recording.snapshot(changes).extra_bytes = random() % 100;
  }
  recording.process().peak = 0;
  return recording;
}

}  // namespace cairn::test
