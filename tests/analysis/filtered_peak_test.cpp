#include <gtest/gtest.h>

#include <random>

#include "analysis/filters.h"
#include "analysis/sketch.h"
#include "analysis/totals.h"

namespace cairn::test {
namespace {

// Plays events, and takes snapshots as the recorder does: of each interval, its end and its highest
// point. The sites named "kept" are those that the focus keeps.
class Replay {
 public:
  explicit Replay(const std::vector<std::string>& functions) : live_(functions.size()) {
    for (const std::string& function : functions) {
      is_kept_.push_back(function == "kept");
      sketch_.site({{function, "a.c", static_cast<std::uint32_t>(is_kept_.size())}}, {});
    }
    highest_ = now();
    end_interval();
  }

  void allocate(std::size_t site, std::uint64_t bytes) {
    sketch_.process().sites[static_cast<SiteId>(site)].allocated += {bytes, 1};
    live_[site] += bytes;
    moved_ += bytes;
    total_ += bytes;
    if (total_ > highest_.total) highest_ = now();
    if (is_kept_[site]) kept_peak_ = std::max(kept_peak_, kept_ += bytes);
  }
  void release(std::size_t site, std::uint64_t bytes) {
    live_[site] -= bytes;
    moved_ += bytes;
    total_ -= bytes;
    if (is_kept_[site]) kept_ -= bytes;
  }
  void end_interval() {
    for (const Point& point : {highest_, now()}) {
      sketch_.snapshot(0, point.live);
      sketch_.process().timeline.back().time.bytes = point.moved;
    }
    highest_ = now();
  }

  std::uint64_t true_peak() const { return kept_peak_; }
  Bounds bounds() {
    end_interval();
    apply_filters(sketch_.profile, {.focus = {"kept"}});
    const std::uint64_t seen = peak_bytes_of(sketch_.process());
    return sketch_.process().peak_bounds.value_or(Bounds{seen, seen});
  }

 private:
  struct Point {
    std::vector<std::uint64_t> live;
    std::uint64_t total = 0;
    std::uint64_t moved = 0;
  };
  Point now() const { return {live_, total_, moved_}; }

  Sketch sketch_;
  std::vector<bool> is_kept_;
  std::vector<std::uint64_t> live_;
  std::uint64_t total_ = 0;
  std::uint64_t moved_ = 0;
  std::uint64_t kept_ = 0;
  std::uint64_t kept_peak_ = 0;
  Point highest_;
};

TEST(FilteredPeak, LiesWithinItsBounds) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    std::mt19937_64 random(seed);
    Replay replay({"kept", "other", "kept", "other"});
    std::vector<std::pair<std::size_t, std::uint64_t>> blocks;
    for (std::uint64_t events = random() % 60; events > 0; --events) {
      if (random() % 8 == 0) replay.end_interval();
      if (blocks.empty() || random() % 2 == 0) {
        blocks.emplace_back(random() % 4, 1 + random() % 1000);
        replay.allocate(blocks.back().first, blocks.back().second);
      } else {
        std::swap(blocks[random() % blocks.size()], blocks.back());
        replay.release(blocks.back().first, blocks.back().second);
        blocks.pop_back();
      }
    }
    const Bounds bounds = replay.bounds();
    EXPECT_LE(bounds.least, replay.true_peak()) << seed;
    EXPECT_GE(bounds.most, replay.true_peak()) << seed;
  }
}

TEST(FilteredPeak, IsExactIfEitherPartHoldsStill) {
  for (const std::size_t still : {0, 1}) {
    Replay replay({"kept", "other"});
    replay.allocate(still, 5000);
    replay.end_interval();
    for (const std::uint64_t bytes : {100, 700, 300}) {
      replay.allocate(1 - still, bytes);
      replay.release(1 - still, bytes);
    }
    EXPECT_EQ(replay.bounds(), (Bounds{replay.true_peak(), replay.true_peak()})) << still;
  }
}

}  // namespace
}  // namespace cairn::test
