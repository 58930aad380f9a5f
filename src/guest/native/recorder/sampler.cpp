#include "guest/native/recorder/sampler.h"

#include <atomic>

#include "ledger/event.h"

namespace cairn::guest {
namespace {

// SplitMix64's finalizer: consecutive numbers give unrelated ones.
std::uint64_t scrambled(std::uint64_t number) {
  number = (number ^ number >> 30) * 0xbf58476d1ce4e5b9;
  number = (number ^ number >> 27) * 0x94d049bb133111eb;
  return number ^ number >> 31;
}

}  // namespace

void Sampler::start(const ledger::Settings& settings, std::uint32_t ledger_number,
                    bool may_skip_hooks) {
  sample_bytes_ = settings.sample_bytes;
  next_seed_ = scrambled(scrambled(settings.sample_seed) + ledger_number);
  seed_this_thread();  // A forked child must not repeat its parent's choices.
  if (may_skip_hooks && !tracks_every_block_) this_process.half_sample_bytes = sample_bytes_ / 2;
}

void Sampler::release() {
  if (is_on()) counts_.fill(0);
  sample_bytes_ = 0;
  tracks_every_block_ = false;
}

void Sampler::seed_this_thread() { this_thread.random = scrambled(ledger::increment(next_seed_)); }

bool Sampler::picks(std::size_t size) const {
  this_thread.random = next_random();
  return scaled(this_thread.random, ledger::blocks_per_sample(size, sample_bytes_)) == 0;
}

void Sampler::track_every_block() {
  // In this order, so that no thread skips the free of a block that is tracked.
  ledger::publish(this_process.half_sample_bytes, 0);
  ledger::publish(tracks_every_block_, true);
}

// A count that has reached its limit stays there, since it no longer tells how many blocks it has.
void Sampler::change_count(std::uintptr_t address, int change) {
  const std::atomic_ref count(counts_[slot_of(address)]);
  std::uint8_t seen = count.load(std::memory_order_relaxed);
  while (seen != UINT8_MAX &&
         !count.compare_exchange_weak(seen, static_cast<std::uint8_t>(seen + change))) {
  }
}

}  // namespace cairn::guest
