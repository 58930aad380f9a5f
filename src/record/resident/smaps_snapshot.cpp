#include "record/resident/smaps_snapshot.h"

#include <span>
#include <utility>

#include "ledger/proc_files.h"
#include "record/resident/process_memory.h"

namespace cairn {
namespace {

// glibc gives threads heaps of 64 MiB, so aligned, of which the unused end is inaccessible. Advice
// about a block splits one into several mappings. Returns how many of the first are such a heap.
std::size_t count_arena_parts(std::span<const RemoteMapping> mappings) {
  constexpr std::uint64_t kArenaBytes = 64 << 20;
  std::uint64_t end = mappings.front().begin;
  if (end % kArenaBytes != 0 || mappings.front().is_inaccessible()) return 0;
  for (std::size_t count = 0; count < mappings.size(); ++count) {
    const RemoteMapping& part = mappings[count];
    if (part.begin != end || !part.is_anonymous() || !part.has_flag(" nr")) break;
    if (part.is_inaccessible() && part.end >= (end | (kArenaBytes - 1))) return count;
    end = part.end;
    if (end % kArenaBytes == 0) return count + 1;
  }
  return 0;
}

// A thread's stack has a guard below it. Since Linux 6.7 it also refuses huge pages, which keeps
// it from merging with the mapping above. The recorder's guards belong to no stack.
bool is_thread_stack(const RemoteMapping& mapping, const RemoteMapping& below) {
  const bool has_guard = below.is_inaccessible() && below.is_anonymous() &&
                         !ledger::has_recorders_flags(below.flags) && below.end == mapping.begin &&
                         below.bytes() <= 64 << 10;
  return mapping.has_flag(" nh") ? has_guard || mapping.has_flag(" gu")
                                 : has_guard && mapping.bytes() <= 16 << 20;
}

class SmapsClassifier {
 public:
  SmapsClassifier(const std::filesystem::path& process_folder, const ledger::Header& header,
                  std::string folder, const RssCounters& counters,
                  const std::vector<std::uint64_t>& known_heap)
      : has_size_classes_(header.allocator == ledger::Allocator::size_classes),
        is_sampled_(header.sample_bytes != 0),
        is_java_(header.kind == ledger::Kind::java_objects),
        java_heap_(header.java_heap),
        tracked_objects_(header.collections.most_tracked_objects),
        folder_(std::move(folder)),
        known_heap_(known_heap),
        memory_(process_folder, header.shadow),
        snapshot_{{0, 0, counters.ledger_bytes, counters.live_bytes, counters.mapped_bytes}} {}

  // Adds the first of `rest`, which goes on to the highest mapping.
  void add(const RemoteMapping& below, std::span<const RemoteMapping> rest) {
    const RemoteMapping& mapping = rest.front();
    if (below.end != mapping.begin) searched_to_ = mapping.begin;
    if (!has_size_classes_ && mapping.begin >= arena_end_) note_arena(rest);
    const std::uint64_t bytes = mapping.resident_bytes;
    snapshot_.totals.private_bytes += static_cast<std::int64_t>(mapping.private_bytes);
    snapshot_.totals.shared_bytes += static_cast<std::int64_t>(bytes - mapping.private_bytes);
    MemorySample& split = snapshot_.split;
    if (is_own(mapping, below)) {
      snapshot_.own_private_bytes += mapping.private_bytes;
    } else if (is_java_ && is_java_heap(mapping)) {
      split.heap_bytes += bytes;
    } else if (mapping.path == "[heap]") {
      (is_java_ ? split.anonymous_bytes : split.heap_bytes) += bytes;
    } else if (mapping.path == "[stack]") {
      split.stack_bytes += bytes;
    } else if (mapping.is_shared_memory()) {
      split.anonymous_bytes += bytes;
      snapshot_.shared_anonymous_bytes += bytes;
    } else if (!mapping.is_anonymous()) {
      split.file_bytes += bytes;
    } else if (bytes != 0) {
      const std::uint64_t heap = is_java_            ? 0
                                 : has_size_classes_ ? whole_if_heap(mapping)
                                                     : glibc_bytes(mapping);
      split.heap_bytes += heap;
      (is_thread_stack(mapping, below) ? split.stack_bytes : split.anonymous_bytes) += bytes - heap;
    }
  }

  SmapsSnapshot finish() {
    if (has_size_classes_) snapshot_.heap_per_shadow = 4;
    if (is_java_) leave_out_agent();
    if (!memory_.is_readable() || is_sampled_) {
      // The live blocks that no known heap accounts for are taken to be resident.
      MemorySample& split = snapshot_.split;
      const auto live = static_cast<std::uint64_t>(snapshot_.totals.live_bytes);
      const std::uint64_t moved =
          std::min(live - std::min(live, split.heap_bytes),
                   split.anonymous_bytes - snapshot_.shared_anonymous_bytes);
      split.heap_bytes += moved;
      split.anonymous_bytes -= moved;
    }
    return std::move(snapshot_);
  }

 private:
  // ZGC keeps its heap in a file of that name.
  bool is_java_heap(const RemoteMapping& mapping) const {
    return mapping.path.starts_with("/memfd:java_heap") ||
           mapping.begin - java_heap_.offset < java_heap_.bytes;
  }

  // The agent's weak references and its records of them come from malloc, among the JVM's own
  // blocks.
  void leave_out_agent() {
    constexpr std::uint64_t kBytesPerObject = 26;
    std::uint64_t& native = snapshot_.split.anonymous_bytes;
    const std::uint64_t most = native - snapshot_.shared_anonymous_bytes;
    const std::uint64_t agent =
        std::min(tracked_objects_, most / kBytesPerObject) * kBytesPerObject;
    native -= agent;
    snapshot_.own_private_bytes += agent;
  }

  void note_arena(std::span<const RemoteMapping> rest) {
    const std::size_t parts = count_arena_parts(rest);
    if (parts == 0) return;
    const RemoteRange span{rest.front().begin, rest[parts - 1].end};
    // A runtime's own heap can be laid out as a split arena is.
    if (parts == 1 || memory_.end_of_last_block(span) != 0) arena_end_ = span.end;
  }

  // Whether a block that begins in a lower mapping goes on in this one. madvise, mprotect and mlock
  // split a mapping wherever they begin and end, and numpy advises on every large array.
  bool continues_a_block(const RemoteMapping& mapping) {
    const std::uint64_t begin = mapping.begin;
    const auto longest = std::min(begin, static_cast<std::uint64_t>(snapshot_.totals.live_bytes));
    const std::uint64_t from = std::max(std::exchange(searched_to_, begin), begin - longest);
    blocks_end_ = std::max(blocks_end_, memory_.end_of_last_block({from, begin}));
    return blocks_end_ > begin;
  }

  bool is_own(const RemoteMapping& mapping, const RemoteMapping& below) {
    const bool is_recorders_zeroed_data = below.is_recorder() && mapping.path.empty() &&
                                          below.end == mapping.begin && mapping.bytes() <= 2 << 20;
    return is_recorders_zeroed_data || mapping.is_recorder() ||
           ledger::is_in_folder(mapping.path, folder_) ||
           (mapping.path.empty() && ledger::has_recorders_flags(mapping.flags) &&
            !continues_a_block(mapping));
  }

  std::uint64_t whole_if_heap(const RemoteMapping& mapping) {
    const auto known = std::ranges::lower_bound(known_heap_, mapping.begin);
    std::uint64_t found = known != known_heap_.end() && *known < mapping.end ? *known : 0;
    if (found == 0) {
      memory_.for_each_block(mapping, [&](RemoteRange block) {
        found = block.begin;
        return false;
      });
    }
    if (found == 0 && continues_a_block(mapping)) found = mapping.begin;
    if (found == 0) return 0;
    snapshot_.heap_addresses.push_back(found);
    return mapping.resident_bytes;
  }

  // A large block is a mapping of its own, which the kernel merges with any others beside it.
  std::uint64_t glibc_bytes(const RemoteMapping& mapping) {
    constexpr std::uint64_t kInPage = 4095;
    constexpr std::uint64_t kChunkOverhead = 24;
    if (mapping.begin < arena_end_) return mapping.resident_bytes;
    std::vector<RemoteRange> runs;
    const auto add_block = [&](RemoteRange block) {
      blocks_end_ = std::max(blocks_end_, block.end);
      const std::uint64_t begin = block.begin & ~kInPage;
      if (runs.empty() || runs.back().end < begin) runs.push_back({begin, begin});
      runs.back().end = std::clamp((block.end + kChunkOverhead + kInPage) & ~kInPage,
                                   runs.back().end, mapping.end);
      return true;
    };
    if (continues_a_block(mapping)) add_block({mapping.begin, blocks_end_});
    memory_.for_each_block(mapping, add_block);
    searched_to_ = mapping.end;
    if (runs.size() == 1 && runs[0].bytes() == mapping.bytes()) return mapping.resident_bytes;
    std::uint64_t bytes = 0;
    for (const RemoteRange run : runs) bytes += memory_.resident_bytes(run);
    return std::min(bytes, mapping.resident_bytes);
  }

  bool has_size_classes_;
  bool is_sampled_;  // Then the shadow lacks most blocks.
  bool is_java_;  // Then the heap is the Java heap, and malloc's memory counts as other mappings.
  ledger::Extent java_heap_;
  std::uint64_t tracked_objects_;
  std::string folder_;
  const std::vector<std::uint64_t>& known_heap_;
  ProcessMemory memory_;
  SmapsSnapshot snapshot_;
  std::uint64_t arena_end_ = 0;
  std::uint64_t blocks_end_ = 0;  // Of the blocks that begin below `searched_to_`.
  std::uint64_t searched_to_ = 0;
};

}  // namespace

std::optional<SmapsSnapshot> read_smaps(const std::filesystem::path& process_folder,
                                        const ledger::Header& header,
                                        const std::filesystem::path& ledger_path,
                                        const RssCounters& counters,
                                        const std::vector<std::uint64_t>& heap_addresses) {
  const RemoteMappings mappings = detailed_mappings_in(process_folder);
  // In another pid namespace, the same number is some other process's.
  if (std::ranges::count(mappings, ledger_path.native(), &RemoteMapping::path) == 0)
    return std::nullopt;
  SmapsClassifier classifier(process_folder, header, ledger_path.parent_path(), counters,
                             heap_addresses);
  const RemoteMapping none;
  for (std::size_t index = 0; index < mappings.size(); ++index) {
    classifier.add(index == 0 ? none : mappings[index - 1], std::span(mappings).subspan(index));
  }
  return classifier.finish();
}

}  // namespace cairn
