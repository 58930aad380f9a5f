#include "guest/native/recorder/block_sampler.h"

#include <algorithm>
#include <bit>

#include "guest/base/own_memory.h"
#include "guest/native/recorder/recorder.h"

namespace cairn::guest {
namespace {

constexpr std::uint32_t kLongestGap = 1 << 26;

ledger::BlockSample& sample_row(std::uint32_t number) {
  return recorder.file.rows<ledger::BlockSample>(ledger::kBlockSamples)[number - 1];
}

// From some point on the gap doubles at intervals, so that the table stays within a few MiB.
std::uint32_t mean_gap_after(std::uint32_t samples) {
  constexpr std::uint32_t kAllPicked = 256;
  constexpr std::uint32_t kMostAtUsualRate = 1 << 16;
  constexpr std::uint32_t kSamplesPerDoubling = 1 << 13;
  if (samples < kAllPicked) return 1;
  if (samples < kMostAtUsualRate) return 1 + (samples - kAllPicked) / 8;
  const std::uint32_t doublings = (samples - kMostAtUsualRate) / kSamplesPerDoubling;
  return doublings < 13 ? kMostAtUsualRate / 8 << doublings : kLongestGap;
}

// The high half is the random one.
std::uint64_t draw(SampleCountdown& countdown) {
  return (countdown.random = countdown.random * 6364136223846793005 + 1442695040888963407) >> 32;
}

// 1 + floor(-ln(u) * (mean - 1/2)), for u uniform in (0, 1]. It uses no floating point, since the
// program may have changed how that rounds or traps.
std::uint32_t geometric_gap(std::uint32_t mean, std::uint64_t random) {
  constexpr std::uint64_t kOne = 1 << 16;
  constexpr std::uint64_t kLnOfTwo = 45426;
  constexpr std::uint64_t kCurvature = 22487;  // log2(1 + x) is x + 0.343 x (1 - x), within 0.008.
  if (mean == 1) return 1;
  const auto width = static_cast<std::uint64_t>(std::bit_width(random | 1));
  const std::uint64_t fraction = ((random | 1) << 17 >> width) - kOne;
  const std::uint64_t log2 =
      (width - 1) * kOne + fraction + fraction * (kOne - fraction) * kCurvature / kOne / kOne;
  const std::uint64_t exponential = (32 * kOne - log2) * kLnOfTwo / kOne;
  return static_cast<std::uint32_t>(1 + exponential * (2 * mean - 1) / 2 / kOne);
}

// In cycles where they can be trusted, as asking the kernel takes longer than many blocks live.
std::uint64_t read_sample_clock() {
  return recorder.settings().order_by_cycles ? cpu::ordered_cycles() : monotonic_nanoseconds();
}

// The size of the block that takes the place of one that is being freed, or 0.
std::uint64_t size_of_successor(const Thread& thread, std::uintptr_t address, std::uint32_t site) {
  const bool has_successor = !thread.has_freed_since_newest && thread.newest_site == site &&
                             thread.newest_block != 0 && thread.newest_block != address &&
                             !recorder.sampler.is_on();
  return has_successor ? recorder.shadow.find(thread.newest_block).size : 0;
}

}  // namespace

void BlockSampler::start() {
  if (std::exchange(has_followed_, false)) followed_ = {};
  first_cycles_ = recorder.settings().order_by_cycles ? cpu::ordered_cycles() : 0;
  calibrated_cycles_ = 0;
}

void BlockSampler::release() {
  followed_ = {};
  drop_zeroed_pages(followed_);
}

// Not `cold`, or GCC 12 takes all that follows in its callers for cold too.
[[gnu::noinline]] void BlockSampler::pick(Thread& thread, std::uintptr_t address,
                                          std::uint64_t size, std::uint32_t site) {
  constexpr std::uint32_t kSamplesPerNameCheck = 64;
  SampleCountdown& countdown = thread.countdown;
  LedgerFile& file = recorder.file;
  const std::uint32_t weight = countdown.weight;
  countdown.weight = mean_gap_after(file.count(ledger::kBlockSamples));
  countdown.allocations_left = geometric_gap(countdown.weight, draw(countdown));
  if (site == 0 || site == kUnpickedSite) return;
  // The counts need no samples, so a lack of room for them does not stop the recording.
  std::uint32_t index = 0;
  if (recorder.settings().journal || recorder.settings().pages ||
      !file.claim<ledger::BlockSample>(ledger::kBlockSamples, 1, index)) {
    countdown.allocations_left = UINT32_MAX;
    return;
  }
  // No hook sees a name that is written to /proc.
  if (draw(countdown) % kSamplesPerNameCheck == 0) thread.sites.check_name_again();
  ledger::BlockSample& sample = sample_row(index + 1);
  sample.size = size;
  sample.weight = sample.fate_weight = weight;
  ledger::publish(sample.site, recorder.inheritance.row_of(site));
  follow(address, index + 1, draw(countdown));
  ledger::publish(sample.time, read_sample_clock());
}

void BlockSampler::follow(std::uintptr_t address, std::uint32_t sample, std::uint64_t random) {
  ledger::publish(has_followed_, true);
  const Followed added{static_cast<std::uint32_t>(address), sample};
  Pair& pair = followed_[pair_of(address)];
  Pair seen = {ledger::load(pair[0]), ledger::load(pair[1])};
  // One with the same address is a block whose free was not seen.
  const auto is_vacant = [&](const Followed& old) {
    return old.sample == 0 || old.tag == added.tag;
  };
  // If another thread changes the pair meanwhile, this sample's fate stays unknown.
  if (is_vacant(seen[0]) || is_vacant(seen[1])) {
    const std::size_t side = seen[1].tag == added.tag || !is_vacant(seen[0]) ? 1 : 0;
    ledger::replace(pair[side], seen[side], added);
    return;
  }
  const std::uint64_t first = ledger::load(sample_row(seen[0].sample).fate_weight);
  const std::uint64_t both = std::min<std::uint64_t>(
      first + ledger::load(sample_row(seen[1].sample).fate_weight), UINT32_MAX);
  const std::size_t kept = random * both >> 32 < first ? 0 : 1;
  if (ledger::replace(pair[1 - kept], seen[1 - kept], added)) {
    ledger::publish(sample_row(seen[kept].sample).fate_weight, static_cast<std::uint32_t>(both));
  }
}

[[gnu::noinline]] void BlockSampler::note_freed(const Thread& thread, std::uintptr_t address,
                                                std::uint32_t site, std::uint64_t new_size) {
  const std::uint64_t now = read_sample_clock();
  for (Followed& followed : followed_[pair_of(address)]) {
    Followed seen = ledger::load(followed);
    if (seen.sample == 0 || seen.tag != static_cast<std::uint32_t>(address)) continue;
    ledger::BlockSample& sample = sample_row(seen.sample);
    // Other blocks can have the same tag, such as a pool's first and the chunk that holds it.
    if (sample.site != recorder.inheritance.row_of(site) || !ledger::replace(followed, seen, {})) {
      continue;
    }
    if (new_size == 0) new_size = size_of_successor(thread, address, site);
    sample.time = nanoseconds_between(sample.time, now);
    ledger::publish(sample.fate, new_size == 0            ? BlockFate::freed
                                 : new_size > sample.size ? BlockFate::replaced_by_larger
                                                          : BlockFate::replaced_by_other);
    return;
  }
}

// The rate of cycles is measured again whenever the process's age has doubled.
std::uint64_t BlockSampler::nanoseconds_between(std::uint64_t start, std::uint64_t end) {
  const std::uint64_t span = end - std::min(start, end);
  if (!recorder.settings().order_by_cycles) return span;
  if (end > first_cycles_ && end - first_cycles_ > 2 * ledger::load(calibrated_cycles_)) {
    const __uint128_t age = monotonic_nanoseconds() - recorder.file.header().start_nanoseconds;
    const std::uint64_t cycles = std::max(cpu::ordered_cycles(), end) - first_cycles_;
    ledger::publish(nanoseconds_per_cycle_, static_cast<std::uint64_t>((age << 32) / cycles));
    ledger::publish(calibrated_cycles_, cycles);
  }
  return static_cast<std::uint64_t>(__uint128_t{span} * ledger::load(nanoseconds_per_cycle_) >> 32);
}

}  // namespace cairn::guest
