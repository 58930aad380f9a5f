#include "guest/clock/code_ranges.h"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "guest/base/own_memory.h"

namespace cairn::guest::clock {
namespace {

// Calls `visit(range)` for each line that begins like "7f00a000-7f00b000 r-xp".
template <class Visit>
bool for_each_executable_mapping(const Visit& visit) {
  const char* const path = has_first_thread_ended() ? "/proc/thread-self/maps" : "/proc/self/maps";
  const long file = sys(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (file < 0) return false;
  std::array<char, 4096> text;
  std::array<std::uintptr_t, 2> bounds{};
  std::array<char, 4> rights{};
  std::size_t field = 0;
  for (long got = 0; (got = sys(SYS_read, file, text.data(), text.size())) > 0;) {
    for (const char c : std::span(text.data(), static_cast<std::size_t>(got))) {
      if (c == '\n') {
        if (rights[0] == 'r' && rights[2] == 'x') {
          visit(CodeRange{bounds[0], bounds[1], rights[1] == '-' && rights[3] == 'p'});
        }
        bounds = {};
        field = 0;
      } else if (field < bounds.size() && c != '-' && c != ' ') {
        bounds[field] = bounds[field] * 16 + static_cast<unsigned>(c - (c > '9' ? 'a' - 10 : '0'));
      } else {
        if (field - bounds.size() < rights.size()) rights[field - bounds.size()] = c;
        ++field;
      }
    }
  }
  sys(SYS_close, file);
  return true;
}

}  // namespace

bool CodeRanges::start() {
  ranges_ = map_private<CodeRange>(kMostRanges);
  return has_memory() && for_each_executable_mapping([&](CodeRange range) { add(range); });
}

CodeRange CodeRanges::for_translating(std::uintptr_t pc) {
  constexpr std::uintptr_t kLongestInstruction = 15;
  if (find(pc) == nullptr) ask_kernel_about(pc);
  CodeRange* const range = find(pc);
  if (range == nullptr) return {};
  range->is_translated = true;
  // An instruction may straddle two, after a change of protection.
  const CodeRange* const next = range->end - pc < kLongestInstruction ? find(range->end) : nullptr;
  return next == nullptr ? *range : CodeRange{pc, next->end};
}

// For what mremap, shmat or a growing stack have made executable.
void CodeRanges::ask_kernel_about(std::uintptr_t address) {
  for_each_executable_mapping([&](CodeRange range) {
    if (!range.contains(address) || find(address) != nullptr) return;
    const CodeRange* const after = first_ending_after(address);
    if (after != ranges_) range.begin = std::max(range.begin, after[-1].end);
    if (after != ranges_ + count_) range.end = std::min(range.end, after->begin);
    add({range.begin, range.end});
  });
}

bool CodeRanges::overlaps(std::uintptr_t begin, std::uintptr_t end) const {
  const CodeRange* const first = first_ending_after(begin);
  return first != ranges_ + count_ && first->begin < end;
}

bool CodeRanges::remove(std::uintptr_t begin, std::uintptr_t end) {
  if (begin >= end || !overlaps(begin, end)) return false;
  CodeRange* const first = first_ending_after(begin);
  CodeRange* past = first;
  bool has_translations = false;
  for (; past != ranges_ + count_ && past->begin < end; ++past) {
    has_translations |= past->is_stable && past->is_translated;
  }
  CodeRange before = *first;
  CodeRange after = past[-1];
  before.end = begin;
  after.begin = end;
  count_ = static_cast<std::size_t>(std::copy(past, ranges_ + count_, first) - ranges_);
  if (after.begin < after.end) insert(first, after);
  if (before.begin < before.end) insert(first, before);
  return has_translations;
}

void CodeRanges::add(CodeRange range) {
  // A compiler that changes the protection of one page after another leaves a single range.
  for (const std::uintptr_t edge : {range.begin - 1, range.end}) {
    const CodeRange* const neighbour = find(edge);
    if (range.is_stable || neighbour == nullptr || neighbour->is_stable) continue;
    range = {std::min(range.begin, neighbour->begin), std::max(range.end, neighbour->end)};
    remove(neighbour->begin, neighbour->end);
  }
  insert(first_ending_after(range.begin), range);
}

void CodeRanges::forget_translations() {
  for (CodeRange& range : all()) range.is_translated = false;
}

CodeRange* CodeRanges::first_ending_after(std::uintptr_t address) const {
  return std::ranges::upper_bound(ranges_, ranges_ + count_, address, {}, &CodeRange::end);
}

CodeRange* CodeRanges::find(std::uintptr_t address) const {
  CodeRange* const range = first_ending_after(address);
  return range != ranges_ + count_ && range->contains(address) ? range : nullptr;
}

void CodeRanges::insert(CodeRange* at, CodeRange range) {
  if (count_ == kMostRanges) return;
  std::copy_backward(at, ranges_ + count_, ranges_ + count_ + 1);
  *at = range;
  ++count_;
}

}  // namespace cairn::guest::clock
