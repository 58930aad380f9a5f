#include "launch/memory/survey.h"

#include <fmt/core.h>

#include <fstream>

#include "launch/memory/process_memory.h"
#include "ledger/smaps.h"

namespace cairn {
namespace {

struct Mapping {
  AddressSpan span;
  bool is_inaccessible = false;
  std::string path;
  std::string flags;
  std::uint64_t resident_bytes = 0;
  std::uint64_t private_bytes = 0;

  bool has_flag(const char* flag) const { return flags.find(flag) != std::string::npos; }
  bool is_anonymous() const { return path.empty() || path.starts_with("[anon:"); }
  bool is_recorder() const { return path.find("/libcairn-recorder.so") != std::string::npos; }
  bool is_shared_memory() const {
    return path.starts_with("/dev/zero") || path.starts_with("/SYSV") ||
           path.starts_with("/memfd:") || path.starts_with("[anon_shmem:");
  }
};

std::vector<Mapping> read_mappings(std::uint32_t pid) {
  std::vector<Mapping> mappings;
  std::ifstream file(fmt::format("/proc/{}/smaps", pid));
  for (std::string line; std::getline(file, line);) {
    const auto bytes = [&] { return std::strtoull(&line[line.find(':') + 1], nullptr, 10) * 1024; };
    if (const auto first = ledger::parse_mapping_line(line)) {
      mappings.push_back({{first->begin, first->end},
                          first->permissions.starts_with("---"),
                          std::string(first->path)});
    } else if (mappings.empty()) {
      break;
    } else if (line.starts_with("Rss:")) {
      mappings.back().resident_bytes = bytes();
    } else if (line.starts_with("Anonymous:")) {
      mappings.back().private_bytes = bytes();
    } else if (ledger::is_flags_line(line)) {
      mappings.back().flags = line;
    }
  }
  return mappings;
}

// glibc gives threads heaps of 64 MiB, so aligned, of which the unused end is inaccessible.
bool is_arena(const Mapping& mapping, const Mapping& above) {
  constexpr std::uint64_t kArenaBytes = 64 << 20;
  const bool has_reserve = above.is_inaccessible && above.span.begin == mapping.span.end &&
                           above.span.end >= (mapping.span.end | (kArenaBytes - 1));
  return mapping.span.begin % kArenaBytes == 0 && mapping.has_flag(" nr") &&
         (has_reserve || mapping.span.end % kArenaBytes == 0);
}

// A thread's stack has a guard below it. Since Linux 6.7 it also refuses huge pages, which keeps
// it from merging with the mapping above.
bool is_thread_stack(const Mapping& mapping, const Mapping& below) {
  const bool has_guard = below.is_inaccessible && below.is_anonymous() &&
                         below.span.end == mapping.span.begin && below.span.bytes() <= 64 << 10;
  return mapping.has_flag(" nh") ? has_guard || mapping.has_flag(" gu")
                                 : has_guard && mapping.span.bytes() <= 16 << 20;
}

class Surveyor {
 public:
  Surveyor(const ledger::Header& header, std::string folder, const Glance& glance,
           const std::vector<std::uint64_t>& known_heap)
      : has_size_classes_(header.allocator == ledger::Allocator::size_classes),
        folder_(std::move(folder)),
        known_heap_(known_heap),
        memory_(header.pid, header.shadow),
        survey_{{0, 0, glance.ledger_bytes, glance.live_bytes, glance.mapped_bytes}} {}

  void add(const Mapping& below, const Mapping& mapping, const Mapping& above) {
    const std::uint64_t bytes = mapping.resident_bytes;
    survey_.totals.private_bytes += static_cast<std::int64_t>(mapping.private_bytes);
    survey_.totals.shared_bytes += static_cast<std::int64_t>(bytes - mapping.private_bytes);
    MemorySample& split = survey_.split;
    if (is_own(mapping, below)) {
      survey_.own_private_bytes += mapping.private_bytes;
    } else if (mapping.path == "[heap]") {
      split.heap_bytes += bytes;
    } else if (mapping.path == "[stack]") {
      split.stack_bytes += bytes;
    } else if (mapping.is_shared_memory()) {
      split.anonymous_bytes += bytes;
      survey_.shared_anonymous_bytes += bytes;
    } else if (!mapping.is_anonymous()) {
      split.file_bytes += bytes;
    } else if (bytes != 0) {
      const std::uint64_t heap =
          has_size_classes_ ? whole_if_heap(mapping) : glibc_bytes(mapping, above);
      split.heap_bytes += heap;
      (is_thread_stack(mapping, below) ? split.stack_bytes : split.anonymous_bytes) += bytes - heap;
    }
  }

  Survey finish() {
    if (has_size_classes_) survey_.heap_per_shadow = 4;
    if (!memory_.is_readable()) {
      // The live blocks that no known heap accounts for are taken to be resident.
      MemorySample& split = survey_.split;
      const auto live = static_cast<std::uint64_t>(survey_.totals.live_bytes);
      const std::uint64_t moved = std::min(live - std::min(live, split.heap_bytes),
                                           split.anonymous_bytes - survey_.shared_anonymous_bytes);
      split.heap_bytes += moved;
      split.anonymous_bytes -= moved;
    }
    return std::move(survey_);
  }

 private:
  bool is_own(const Mapping& mapping, const Mapping& below) const {
    const bool is_recorders_zeroed_data = below.is_recorder() && mapping.path.empty() &&
                                          below.span.end == mapping.span.begin &&
                                          mapping.span.bytes() <= 2 << 20;
    return is_recorders_zeroed_data || mapping.is_recorder() ||
           ledger::is_in_folder(mapping.path, folder_) ||
           (mapping.path.empty() && ledger::has_recorders_flags(mapping.flags));
  }

  std::uint64_t whole_if_heap(const Mapping& mapping) {
    const auto known = std::ranges::lower_bound(known_heap_, mapping.span.begin);
    std::uint64_t found = known != known_heap_.end() && *known < mapping.span.end ? *known : 0;
    if (found == 0) {
      memory_.for_each_block(mapping.span, [&](AddressSpan block) {
        found = block.begin;
        return false;
      });
    }
    if (found == 0) return 0;
    survey_.heap_addresses.push_back(found);
    return mapping.resident_bytes;
  }

  // A large block is a mapping of its own, which the kernel merges with any others beside it.
  std::uint64_t glibc_bytes(const Mapping& mapping, const Mapping& above) const {
    constexpr std::uint64_t kInPage = 4095;
    constexpr std::uint64_t kChunkOverhead = 24;
    if (is_arena(mapping, above)) return mapping.resident_bytes;
    std::vector<AddressSpan> runs;
    memory_.for_each_block(mapping.span, [&](AddressSpan block) {
      const std::uint64_t begin = block.begin & ~kInPage;
      if (runs.empty() || runs.back().end < begin) runs.push_back({begin, begin});
      runs.back().end = std::clamp((block.end + kChunkOverhead + kInPage) & ~kInPage,
                                   runs.back().end, mapping.span.end);
      return true;
    });
    if (runs.size() == 1 && runs[0].bytes() == mapping.span.bytes()) return mapping.resident_bytes;
    std::uint64_t bytes = 0;
    for (const AddressSpan run : runs) bytes += memory_.resident_bytes(run);
    return std::min(bytes, mapping.resident_bytes);
  }

  bool has_size_classes_;
  std::string folder_;
  const std::vector<std::uint64_t>& known_heap_;
  ProcessMemory memory_;
  Survey survey_;
};

}  // namespace

std::optional<Survey> survey_process(const ledger::Header& header,
                                     const std::filesystem::path& ledger_path, const Glance& glance,
                                     const std::vector<std::uint64_t>& heap_addresses) {
  const std::vector<Mapping> mappings = read_mappings(header.pid);
  // In another pid namespace, the same number is some other process's.
  if (std::ranges::count(mappings, ledger_path.native(), &Mapping::path) == 0) return std::nullopt;
  Surveyor surveyor(header, ledger_path.parent_path(), glance, heap_addresses);
  const Mapping none;
  for (std::size_t index = 0; index < mappings.size(); ++index) {
    surveyor.add(index == 0 ? none : mappings[index - 1], mappings[index],
                 index + 1 == mappings.size() ? none : mappings[index + 1]);
  }
  return surveyor.finish();
}

}  // namespace cairn
