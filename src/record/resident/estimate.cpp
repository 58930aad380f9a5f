#include "record/resident/estimate.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <span>

namespace cairn {
namespace {

enum MemoryKind : std::uint8_t { kHeap, kPrivate, kStacks, kOwn, kFiles, kSharedMemory };

// As much of a change as a cause in the same direction accounts for.
std::int64_t part_due_to(std::int64_t cause, std::int64_t change) {
  return std::clamp(cause, std::min<std::int64_t>(change, 0), std::max<std::int64_t>(change, 0));
}

void shift(std::uint64_t& bytes, double change) {
  bytes = static_cast<std::uint64_t>(std::max(0.0, static_cast<double>(bytes) + change));
}

// Turns the kinds' sizes into their shares of a change. Growth goes mostly where it went last.
void share_out(std::int64_t change, std::span<double> sizes, std::span<const double> earlier) {
  for (std::size_t kind = 0; change > 0 && kind < sizes.size(); ++kind) {
    sizes[kind] -= std::min(sizes[kind], earlier[kind]) * 0.95;
  }
  const double total = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  for (double& size : sizes) size *= static_cast<double>(change) / total;
}

}  // namespace

UnattributedBytes unattributed_bytes_of(const SmapsSnapshot& snapshot) {
  const auto real = [](auto bytes) { return static_cast<double>(bytes); };
  const MemorySample& split = snapshot.split;
  const double heap = real(split.heap_bytes);
  const double live = real(snapshot.totals.live_bytes);
  UnattributedBytes unattributed{};
  // Live blocks count only if they have room left to be touched.
  unattributed[kHeap] = live > heap * 1.05 ? heap : std::max(0.0, heap - live);
  unattributed[kPrivate] = real(split.anonymous_bytes - snapshot.shared_anonymous_bytes + 1);
  unattributed[kStacks] = real(split.stack_bytes);
  unattributed[kOwn] =
      std::max(0.0, real(snapshot.own_private_bytes) - heap / real(snapshot.heap_per_shadow));
  unattributed[kFiles] = real(split.file_bytes + 1);
  unattributed[kSharedMemory] = real(snapshot.shared_anonymous_bytes);
  return unattributed;
}

Estimate estimate_split(const SmapsSnapshot& snapshot, const RssCounters& counters) {
  const RssCounters& then = snapshot.totals;
  std::int64_t private_change = counters.private_bytes - then.private_bytes;
  const std::int64_t blocks = part_due_to(counters.live_bytes - then.live_bytes, private_change);
  private_change -= blocks;
  private_change -= part_due_to(blocks / snapshot.heap_per_shadow, private_change);
  std::int64_t shared_change = counters.shared_bytes - then.shared_bytes;
  shared_change -= part_due_to(counters.ledger_bytes - then.ledger_bytes, shared_change);

  UnattributedBytes shares = unattributed_bytes_of(snapshot);
  const std::span earlier(snapshot.unattributed_before);
  share_out(private_change, std::span(shares).first(kFiles), earlier);
  share_out(shared_change, std::span(shares).subspan(kFiles), earlier.subspan(kFiles));
  Estimate estimate{snapshot.split, std::abs(private_change) + std::abs(shared_change)};
  shift(estimate.split.heap_bytes, static_cast<double>(blocks) + shares[kHeap]);
  shift(estimate.split.anonymous_bytes, shares[kPrivate] + shares[kSharedMemory]);
  shift(estimate.split.stack_bytes, shares[kStacks]);
  shift(estimate.split.file_bytes, shares[kFiles]);
  return estimate;
}

std::int64_t distance_between(const RssCounters& one, const RssCounters& other) {
  return std::abs(one.private_bytes - other.private_bytes) +
         std::abs(one.shared_bytes - other.shared_bytes);
}

}  // namespace cairn
