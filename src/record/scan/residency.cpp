#include "record/scan/residency.h"

#include <unistd.h>

#include <algorithm>
#include <map>

namespace cairn {
namespace {

using Blocks = std::span<const ledger::ListedBlock>;

std::uint64_t overlap(RemoteRange first, RemoteRange second) {
  const std::uint64_t begin = std::max(first.begin, second.begin);
  return std::max(std::min(first.end, second.end), begin) - begin;
}

class PageCounter {
 public:
  PageCounter(Blocks blocks, const MemoryMap& map, RawScan& raw)
      : blocks_(blocks), heaps_(map.heaps), raw_(raw) {
    if (!has_chunks_) return;
    for (const ArenaHeap& heap : map.heaps) {
      const auto after = std::ranges::partition_point(
          blocks, [&](const ledger::ListedBlock& block) { return block.address < heap.end; });
      for (auto block = after; block != blocks.begin() && (--block)->address >= heap.begin;) {
        arenas_[heap.arena].live_bytes += block->size;
      }
      // A trim shortens the main arena, but leaves the top chunk of any other alone.
      if (heap.arena == 0 || !heap.has_top) continue;
      top_begins_[heap.begin] = after == blocks.begin() ? 0 : std::prev(after)->usable_end();
    }
  }

  // Pages come by rising address.
  void add(RemoteRange page) {
    while (!blocks_.empty() && kept_by(blocks_.front()).end <= page.begin)
      blocks_ = blocks_.subspan(1);
    std::uint64_t used_bytes = 0;
    users_.clear();
    for (const ledger::ListedBlock& block : blocks_) {
      if (kept_by(block).begin >= page.end) break;
      const auto site = static_cast<SiteId>(block.site);
      const std::uint64_t begin = block.address;
      raw_.scan.sites[site].resident_bytes += overlap(page, {begin, begin + block.size});
      used_bytes += overlap(page, {begin - kSizeBytes, block.usable_end()});
      if (users_.empty() || users_.back() != site) users_.push_back(site);
    }
    if (raw_.scan.pages >= Scan::Pages::pinned && !users_.empty()) {
      std::ranges::sort(users_);
      users_.erase(std::unique(users_.begin(), users_.end()), users_.end());
      raw_.page_bytes[users_] += page.end - page.begin;
    }
    if (has_chunks_) add_to_arena(page, used_bytes);
  }

  void finish() {
    for (const auto& [address, arena] : arenas_) raw_.scan.arenas.push_back(arena);
  }

 private:
  static constexpr std::uint64_t kSizeBytes = 8;

  // With glibc, also its chunk's header and that of a free chunk after it, which has four links.
  RemoteRange kept_by(const ledger::ListedBlock& block) const {
    const std::uint64_t begin = block.address;
    if (!has_chunks_) return {begin, std::max(block.usable_end(), begin + 1)};
    const bool is_mapping = block.usable_end() % 4096 == 0;
    return {begin - 2 * kSizeBytes, block.usable_end() + (is_mapping ? 0 : 5 * kSizeBytes)};
  }

  void add_to_arena(RemoteRange page, std::uint64_t used_bytes) {
    while (!heaps_.empty() && heaps_.front().end <= page.begin) heaps_ = heaps_.subspan(1);
    if (heaps_.empty() || !heaps_.front().contains(page.begin)) return;
    const ArenaHeap& heap = heaps_.front();
    const std::uint64_t bytes = page.end - page.begin;
    Arena& arena = arenas_[heap.arena];
    arena.resident_bytes += bytes;
    arena.free_bytes += bytes - std::min(bytes, used_bytes);
    const auto top = top_begins_.find(heap.begin);
    const bool is_top = top != top_begins_.end() && page.begin >= top->second;
    if (users_.empty() && !is_top && page.begin != heap.begin) arena.trimmable_bytes += bytes;
  }

  Blocks blocks_;
  std::span<const ArenaHeap> heaps_;
  RawScan& raw_;
  bool has_chunks_ = raw_.scan.pages == Scan::Pages::trimmable;
  std::map<std::uint64_t, Arena> arenas_ = {{0, {}}};
  std::map<std::uint64_t, std::uint64_t> top_begins_;
  std::vector<SiteId> users_;
};

}  // namespace

void measure_residency(Blocks blocks, const MemoryMap& map, RawScan& raw) {
  const auto page = static_cast<std::uint64_t>(::getpagesize());
  PageCounter counter(blocks, map, raw);
  for (const RemoteRange range : map.resident) {
    for (std::uint64_t at = range.begin; at < range.end; at += page) counter.add({at, at + page});
  }
  if (raw.scan.pages == Scan::Pages::trimmable) counter.finish();
}

}  // namespace cairn
