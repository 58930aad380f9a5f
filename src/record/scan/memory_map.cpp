#include "record/scan/memory_map.h"

#include <unistd.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "ledger/proc_files.h"
#include "record/proc/mappings.h"
#include "record/proc/page_table.h"
#include "record/scan/pymalloc_pools.h"
#include "record/trace/processor.h"

namespace cairn {
namespace {

using Kind = Owner::Kind;

constexpr std::uint64_t kThreadRecordBytes = 2400;

std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

// Gives each address to the first region that asks for it.
class MemoryMapper {
 public:
  MemoryMapper(const CopiedProcess& copy, std::span<const LoadedData> modules,
               std::span<const ledger::ListedBlock> blocks, bool is_heap_a_root)
      : copy_(copy), modules_(modules), blocks_(blocks), is_heap_a_root_(is_heap_a_root) {}

  MemoryMap build() && {
    for (const CopiedThread& thread : copy_.threads()) claim_thread_locals(thread);
    for (const LoadedData& data : modules_) claim_data(data);
    const PageTable pages(copy_.memory().folder());
    for (std::size_t index = 0; index < mappings_.size(); ++index) {
      const RemoteMapping& mapping = mappings_[index];
      if ((mapping.private_bytes + mapping.swapped_bytes == 0 && !mapping.has_flag(" ht")) ||
          is_recorders(mapping))
        continue;
      // Only a sanitizer's shadow is so large, and its page table takes a minute to read.
      if (mapping.bytes() >> 40 != 0 && blocks_in(mapping).empty()) continue;
      if (!pages.find(PageTable::Pages::written, mapping, map_.written) ||
          !pages.find(PageTable::Pages::resident, mapping, map_.resident)) {
        throw Error("cannot read the page table of the process's copy: it may have been killed");
      }
      claim_mapping(mapping, index == 0 ? RemoteMapping() : mappings_[index - 1]);
    }
    for (const RemoteRange range : copy_.shared_ranges()) {
      claim(range, mapped_region());
      map_.written.push_back(range);
    }
    std::ranges::sort(map_.written, {}, &RemoteRange::begin);
    for (ArenaHeap& heap : map_.heaps) heap.has_top = !earlier_heaps_.contains(heap.begin);
    for (auto& [end, claimed] : claims_) {
      if (!claimed.region) continue;
      static_cast<RemoteRange&>(*claimed.region) = {claimed.begin, end};
      map_.roots.push_back(std::move(*claimed.region));
    }
    return std::move(map_);
  }

 private:
  struct Claim {
    std::uint64_t begin;
    std::optional<RootRegion> region;
  };

  static RootRegion mapped_region() { return {{}, {Kind::mapping}, kIncidental}; }

  void claim(RemoteRange range, const std::optional<RootRegion>& region) {
    for (auto next = claims_.upper_bound(range.begin); range.begin < range.end; ++next) {
      const std::uint64_t end =
          next == claims_.end() ? range.end : std::min(range.end, next->second.begin);
      if (range.begin < end) claims_.emplace(end, Claim{range.begin, region});
      if (next == claims_.end()) break;
      range.begin = next->first;
    }
  }
  void leave_out(RemoteRange range) { claim(range, std::nullopt); }

  void claim_heap(RemoteRange range) {
    is_heap_a_root_ ? claim(range, RootRegion{{}, {Kind::unrecorded_heap}, kIncidental})
                    : leave_out(range);
  }

  std::span<const ledger::ListedBlock> blocks_in(RemoteRange range) const {
    return {std::ranges::partition_point(
                blocks_, [&](const auto& block) { return block.usable_end() <= range.begin; }),
            std::ranges::partition_point(
                blocks_, [&](const auto& block) { return block.address < range.end; })};
  }

  bool is_recorders(const RemoteMapping& mapping) const {
    return ledger::has_recorders_flags(mapping.flags) && blocks_in(mapping).empty();
  }

  void claim_thread_locals(const CopiedThread& thread) {
    const std::uint64_t pointer = thread.thread_pointer;
    const std::uint64_t own = pointer + copy_.facts().own_locals_offset;
    leave_out({own, own + copy_.facts().own_locals_bytes});
    std::uint64_t all_bytes = 16;
    for (const LoadedData& data : modules_) {
      const std::uint64_t alignment = data.thread_local_alignment;
      all_bytes += round_up(data.thread_local_bytes, alignment);
      if (data.role != LoadedData::Role::program) continue;
      // Only the program's own variables are at a place that its file tells.
      const std::uint64_t first = trace::kAreThreadLocalsBelow
                                      ? pointer - round_up(data.thread_local_bytes, alignment)
                                      : pointer + round_up(16, alignment);
      for (const Variable& variable : data.variables->per_thread) {
        claim({first + variable.address, first + variable.address + variable.size},
              RootRegion{{}, {Kind::variable, variable.symbol}});
      }
    }
    // Those of a plug-in are in a block instead, so the sum may be too much for the stack's top.
    RemoteRange all = trace::kAreThreadLocalsBelow
                          ? RemoteRange{pointer - all_bytes, pointer + kThreadRecordBytes}
                          : RemoteRange{pointer - kThreadRecordBytes, pointer + all_bytes};
    if (const RemoteMapping* home = mappings_.around(pointer)) {
      all = {std::max(all.begin, home->begin), std::min(all.end, home->end)};
      if (all.contains(thread.stack_begins)) all.begin = thread.stack_begins;
      claim(all, RootRegion{{}, {Kind::thread_locals, thread.name}});
    }
  }

  void claim_data(const LoadedData& data) {
    const std::size_t number = static_cast<std::size_t>(&data - modules_.data()) + 1;
    for (const RemoteRange range : data.writable) {
      if (data.role == LoadedData::Role::recorder || data.role == LoadedData::Role::allocator) {
        leave_out(range);
      } else {
        claim(
            range,
            RootRegion{{}, {Kind::module_data, std::string(data.module.name()), number}, 0, &data});
      }
    }
  }

  void claim_mapping(const RemoteMapping& mapping, const RemoteMapping& below) {
    const bool has_guard = below.is_inaccessible() && below.end == mapping.begin;
    if (mapping.path == "[heap]") {
      map_.heaps.push_back({mapping});
      return claim_heap(mapping);
    }
    if (mapping.path == "[stack]" || (has_guard && mapping.is_anonymous()))
      claim_stack(mapping, below);
    if (mapping.is_anonymous()) {
      find_arena_heaps(mapping);
      claim_around_blocks(mapping);
      if (copy_.facts().has_python != 0) claim_pymalloc_pools(mapping);
    }
    claim(mapping, mapped_region());
  }

  void claim_stack(const RemoteMapping& mapping, const RemoteMapping& guard) {
    const bool is_first_threads = mapping.path == "[stack]";
    bool has_thread = false;
    for (const CopiedThread& thread : copy_.threads()) {
      const bool has_record = mapping.contains(thread.thread_pointer);
      has_thread |= has_record;
      if (!mapping.contains(thread.stack_begins) || !(has_record || is_first_threads)) continue;
      const std::uint64_t begin = thread.may_be_on_coroutine ? mapping.begin : thread.stack_begins;
      leave_out({mapping.begin, begin});
      claim({begin, has_record ? thread.thread_pointer : mapping.end},
            RootRegion{{}, {Kind::thread_stack, thread.name}, kFromStack});
    }
    // In the child of a fork, the parent's other threads did not end, and still hold their blocks.
    if (has_thread || is_first_threads || copy_.header().forked_from != 0) return;
    // Before Linux 6.7, a stack joins the mapping above it.
    for (std::uint64_t bytes = 16 << 10; bytes < mapping.end - mapping.begin; bytes *= 2) {
      leave_out_if_dead_stack({mapping.begin, mapping.begin + bytes}, guard.begin);
    }
    leave_out_if_dead_stack(mapping, guard.begin);
  }

  // glibc keeps an ended thread's stack for the next. Its record at the top still owns a block, and
  // tells the stack's start and size.
  void leave_out_if_dead_stack(RemoteRange range, std::uint64_t guard) {
    constexpr std::uint64_t kRecordBytesBeforeStart = 1700;
    std::vector<std::uint64_t> top(std::min<std::uint64_t>(range.end - range.begin, 16 << 10) / 8);
    const std::uint64_t first = range.end - top.size() * 8;
    top.resize(copy_.memory().read_some(first, std::as_writable_bytes(std::span(top))) / 8);
    for (std::size_t index = 0; index + 1 < top.size(); ++index) {
      if (top[index] < guard || top[index] > range.begin ||
          top[index] + top[index + 1] != range.end) {
        continue;
      }
      leave_out({range.begin, first + index * 8 - kRecordBytesBeforeStart});
      return claim(range, RootRegion{.root = {Kind::thread_locals, "an ended thread"},
                                     .is_of_ended_thread = true});
    }
  }

  // A thread's arena is in heaps of up to 64 MiB, so aligned, that begin with this record.
  void find_arena_heaps(RemoteRange range) {
    constexpr std::uint64_t kHeapBytes = 64 << 20;
    struct HeapInfo {
      std::uint64_t arena, previous, size, accessible_size;
    };
    for (std::uint64_t at = round_up(range.begin, kHeapBytes); at < range.end; at += kHeapBytes) {
      const HeapInfo info = copy_.memory().try_read<HeapInfo>(at).value_or(HeapInfo{});
      if (info.size == 0 || info.size % 4096 != 0 || info.size > info.accessible_size ||
          info.accessible_size > kHeapBytes || info.previous % kHeapBytes != 0 ||
          info.arena % kHeapBytes - sizeof info > 64) {
        continue;
      }
      map_.heaps.push_back({{at, at + info.accessible_size}, info.arena});
      earlier_heaps_.insert(info.previous);
      claim_heap(map_.heaps.back());
    }
  }

  // Only what has been written is searched, since a mapping may be a vast reservation.
  void claim_pymalloc_pools(RemoteRange mapping) {
    for (auto written = map_.written.rbegin();
         written != map_.written.rend() && written->end > mapping.begin; ++written) {
      const RemoteRange part{std::max(written->begin, mapping.begin), written->end};
      for (const RemoteRange pools : find_pymalloc_pools(copy_.memory(), part)) claim_heap(pools);
    }
  }

  // The kernel joins neighbouring mappings, so one may hold both blocks and the program's own data.
  void claim_around_blocks(const RemoteMapping& mapping) {
    const std::span blocks = blocks_in(mapping);
    if (blocks.empty() || (!map_.heaps.empty() && map_.heaps.back().end > mapping.begin &&
                           map_.heaps.back().end >= blocks.back().usable_end())) {
      return;
    }
    // jemalloc and mimalloc ask for no reserve, which keeps their mappings apart from most others.
    const bool has_size_classes = copy_.header().allocator == ledger::Allocator::size_classes;
    if (has_size_classes && mapping.has_flag(" nr")) return claim_heap(mapping);
    const auto page = static_cast<std::uint64_t>(::getpagesize());
    RemoteRange run;
    for (const ledger::ListedBlock& block : blocks) {
      const std::uint64_t begin = block.address / page * page;
      if (begin > run.end) claim_heap(std::exchange(run, {begin, begin}));
      run.end = round_up(block.usable_end(), page);
    }
    claim_heap(run);
  }

  const CopiedProcess& copy_;
  std::span<const LoadedData> modules_;
  std::span<const ledger::ListedBlock> blocks_;
  bool is_heap_a_root_;
  RemoteMappings mappings_ = detailed_mappings_in(copy_.memory().folder());
  std::map<std::uint64_t, Claim> claims_;  // By their ends.
  std::set<std::uint64_t> earlier_heaps_;
  MemoryMap map_;
};

}  // namespace

MemoryMap map_memory(const CopiedProcess& copy, std::span<const LoadedData> modules,
                     std::span<const ledger::ListedBlock> blocks, bool is_heap_a_root) {
  return MemoryMapper(copy, modules, blocks, is_heap_a_root).build();
}

}  // namespace cairn
