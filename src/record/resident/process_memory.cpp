#include "record/resident/process_memory.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <span>
#include <vector>

namespace cairn {
namespace {

namespace shadow = ledger::shadow;

constexpr std::uint64_t kHeapPerWord = 32;
constexpr std::uint64_t kLeafBytes = std::uint64_t{1} << shadow::kLeafBits;

std::uint64_t page_bytes() { return static_cast<std::uint64_t>(::getpagesize()); }

template <class Value>
bool read_values(const Descriptor& file, std::uint64_t offset, std::span<Value> values) {
  return ::pread(file.get(), values.data(), values.size_bytes(), static_cast<off_t>(offset)) ==
         static_cast<ssize_t>(values.size_bytes());
}

}  // namespace

ProcessMemory::ProcessMemory(const std::filesystem::path& folder, shadow::Place shadow)
    : memory_(::open((folder / "mem").c_str(), O_RDONLY | O_CLOEXEC)),
      pages_(folder),
      shadow_(shadow) {
  std::array<char, 1> first{};
  is_readable_ =
      pages_.is_open() && shadow.planes <= 4 && read_values<char>(memory_, shadow.leaves, first);
}

std::vector<RemoteRange> ProcessMemory::find_pages(PageTable::Pages wanted,
                                                   RemoteRange range) const {
  std::vector<RemoteRange> found;
  if (!pages_.find(wanted, range, found)) found.clear();
  return found;
}

template <class Value>
Value ProcessMemory::value_at(std::uint64_t address) const {
  Value value{};
  read_values(memory_, address, std::span(&value, 1));
  return value;
}

std::uint64_t ProcessMemory::resident_bytes(RemoteRange pages) const {
  std::uint64_t bytes = 0;
  for (const RemoteRange part : find_pages(PageTable::Pages::resident, pages))
    bytes += part.bytes();
  return bytes;
}

// 0 if there is no leaf.
std::uint64_t ProcessMemory::word_address(std::uint64_t plane, std::uint64_t block) const {
  const auto leaf = value_at<std::uint64_t>(shadow_.leaves + block / kLeafBytes * 8);
  const std::uint64_t word = (plane << shadow::kPlaneBits) + block % kLeafBytes / kHeapPerWord;
  return leaf == 0 ? 0 : leaf + word * sizeof(std::uint32_t);
}

// `known` has the block's word, and perhaps those after it.
std::uint64_t ProcessMemory::size_of(std::uint64_t plane, std::uint64_t block,
                                     std::span<const std::uint32_t> known) const {
  if (const std::uint64_t size = known[0] >> 1 & shadow::kLarge; size != shadow::kLarge)
    return size;
  const auto later_word = [&](std::uint64_t words) -> std::uint64_t {
    if (words < known.size()) return known[words];
    return value_at<std::uint32_t>(word_address(plane, block + words * kHeapPerWord));
  };
  const std::uint64_t low = later_word(1);
  return low >> 2 | ((low & 2) == 0 ? 0 : later_word(2) >> 1 << shadow::kLowSizeBits);
}

void ProcessMemory::for_each_block(RemoteRange span,
                                   const std::function<bool(RemoteRange)>& visit) const {
  for (std::uint64_t plane = 0; is_readable_ && plane < shadow_.planes; ++plane) {
    for (RemoteRange rest = span; rest.begin < rest.end;) {
      if (!visit_leaf(plane, rest, visit)) return;
    }
  }
}

std::uint64_t ProcessMemory::end_of_last_block(RemoteRange span) const {
  std::uint64_t end = 0;
  for (std::uint64_t step = 16 * page_bytes(); end == 0 && span.begin < span.end; step *= 4) {
    const RemoteRange part{span.end - std::min(step, span.bytes()), span.end};
    for_each_block(part, [&](RemoteRange block) {
      end = std::max(end, block.end);
      return true;
    });
    span.end = part.begin;
  }
  return end;
}

// Moves the start of `span` beyond its first leaf, and beyond the blocks that begin there.
bool ProcessMemory::visit_leaf(std::uint64_t plane, RemoteRange& span,
                               const std::function<bool(RemoteRange)>& visit) const {
  constexpr std::uint64_t kHeapPerByte = kHeapPerWord / sizeof(std::uint32_t);
  const std::uint64_t start = span.begin;
  const std::uint64_t end = std::min(span.end, (start / kLeafBytes + 1) * kLeafBytes);
  const std::uint64_t first_word = word_address(plane, start);
  span.begin = end;
  if (first_word == 0) return true;

  const RemoteRange all_words{first_word, first_word + (end - start) / kHeapPerByte};
  std::vector<std::uint32_t> words(page_bytes() / sizeof(std::uint32_t));
  for (const RemoteRange written : find_pages(PageTable::Pages::written, all_words)) {
    for (std::uint64_t at = written.begin; at < written.end; at += page_bytes()) {
      if (!read_values<std::uint32_t>(memory_, at, words)) continue;
      std::uint64_t block = start + (at - first_word) * kHeapPerByte - kHeapPerWord;
      for (std::span rest(words); !rest.empty(); rest = rest.subspan(1)) {
        block += kHeapPerWord;
        if ((rest[0] & 1) == 0 || block < start || block >= end) continue;
        const std::uint64_t block_end = block + size_of(plane, block, rest);
        if (!visit({block, block_end})) return false;
        span.begin = std::max(span.begin, block_end / page_bytes() * page_bytes());
      }
    }
  }
  return true;
}

}  // namespace cairn
