#include "guest/native/unwind/path_cache.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "guest/base/own_memory.h"

namespace cairn::guest {
namespace {

// A branch costs 64 bytes with its share of the entries: 8 KiB at first, 2 MiB at most, and
// 64 MiB for all threads together beyond their first sizes.
constexpr std::size_t kFirstBranches = 1 << 7;
constexpr std::size_t kMostBranches = 1 << 15;
constinit std::atomic<std::int64_t> spare_branches = 1 << 20;

bool take_branches(std::size_t count) {
  const auto wanted = static_cast<std::int64_t>(count);
  if (spare_branches.fetch_sub(wanted) >= wanted) return true;
  spare_branches += wanted;
  return false;
}

}  // namespace

std::size_t PathCache::first_bytes() { return bytes_for(kFirstBranches); }

void PathCache::remember(const Miss& miss, std::span<const std::uint64_t> checks,
                         std::uint32_t site) {
  // Code can appear where there was none, and then the walk does not match the checks that the
  // lookup passed.
  if (miss.entries_passed > checks.size() ||
      (miss.entries_passed != 0 &&
       checks[miss.entries_passed - 1] >> check::kValueShift != miss.value)) {
    return;
  }
  checks = checks.subspan(miss.entries_passed);
  if (entries_ == nullptr || branch_count_ > branch_mask_ / 3 ||
      entry_count_ + checks.size() >= entry_capacity()) {
    make_room();
    return;
  }

  std::size_t slot = slot_of(miss.from, miss.value);
  while (branches_[slot].from_and_run != 0) slot = (slot + 1) & branch_mask_;
  branches_[slot] = {miss.value, miss.from / 8 << kRunBits | entry_count_};
  ++branch_count_;
  std::memcpy(entries_ + entry_count_, checks.data(), checks.size_bytes());
  entry_count_ += checks.size();
  entries_[entry_count_++] = check::answer(site);
}

void PathCache::count_miss() {
  constexpr std::uint32_t kWindow = 4096;
  constexpr std::uint32_t kLongestRest = 1 << 17;
  if (++misses_ < kWindow) return;
  const bool is_thrashing = lookups_ < kWindow + kWindow / 4;
  last_rest_ = is_thrashing ? std::clamp(last_rest_ * 2, kWindow, kLongestRest) : 0;
  rest_ = last_rest_;
  lookups_ = misses_ = 0;
}

void PathCache::clear() {
  if (branch_count_ != 0) std::memset(branches_, 0, (branch_mask_ + 1) * sizeof(Branch));
  branch_count_ = entry_count_ = 0;
}

void PathCache::release() {
  if (entries_ == nullptr) return;
  spare_branches += static_cast<std::int64_t>(branch_mask_ + 1 - kFirstBranches);
  char* const first_memory = first_memory_;
  if (auto* const memory = reinterpret_cast<char*>(branches_); memory == first_memory) {
    clear();
  } else {
    unmap(memory, bytes_for(branch_mask_ + 1));
  }
  *this = {};
  start(first_memory);
}

void PathCache::make_room() {
  const std::size_t count = entries_ == nullptr ? kFirstBranches : (branch_mask_ + 1) * 4;
  if (count > kMostBranches || !take_branches(count - kFirstBranches)) {
    clear();
    return;
  }
  release();
  char* memory = count == kFirstBranches ? first_memory_ : map_private<char>(bytes_for(count));
  if (memory == nullptr) return;
  // Use huge pages: lookups land anywhere in the tree, and each small page would cost a miss in the
  // TLB.
  if (count == kMostBranches) sys(SYS_madvise, memory, bytes_for(count), MADV_HUGEPAGE);
  branches_ = reinterpret_cast<Branch*>(memory);
  entries_ = reinterpret_cast<std::uint64_t*>(branches_ + count);
  branch_mask_ = count - 1;
}

}  // namespace cairn::guest
