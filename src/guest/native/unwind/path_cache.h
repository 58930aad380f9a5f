#pragma once

#include <cstdint>
#include <span>

#include "guest/native/unwind/checks.h"

namespace cairn::guest {

// One thread's cache of whole stack walks: a radix tree over the stack words that decided them.
//
// A lookup starts from (anchor, return address) and rechecks those words in order. A full match
// gives the site; a mismatch branches on (which check, value found). It reads only words that a
// walk of the present stack would read, so it is exact whatever happened to the stack meanwhile.
class PathCache {
 public:
  // Where a lookup left the tree.
  struct Miss {
    std::uintptr_t from;
    std::uintptr_t value;
    std::size_t entries_passed;
  };

  // The cache begins in zeroed memory of this size, which the caller provides, and maps more as it
  // grows.
  static std::size_t first_bytes();
  void start(char* first_memory) { first_memory_ = first_memory; }

  // The site, or 0.
  [[gnu::always_inline]] std::uint32_t find(Anchor anchor, Miss& miss) {
    ++lookups_;
    std::uintptr_t from = address_of(anchor);
    std::uintptr_t value = anchor[1];
    std::size_t passed = 0;
    while (const std::uint64_t* const run = follow(from, value)) {
      const std::uint64_t* next = run;
      for (;;) {
        next = first_failing(next, anchor);
        const std::uint64_t entry = *next++;
        value = cpu::compared_bits(anchor[entry & check::kDistanceMask]);
        if (!check::is_instruction(entry)) break;
        if (entry != check::kMoveAnchor) [[likely]] {
          return check::site_in(entry);
        }
        anchor = reinterpret_cast<Anchor>(*next++);
      }
      passed += static_cast<std::size_t>(next - run);
      from = address_of(next);
    }
    miss = {from, value, passed};
    return 0;
  }

  // Adds the walk that followed a miss.
  void remember(const Miss& miss, std::span<const std::uint64_t> checks, std::uint32_t site);

  // While nearly every stack is new, as in a recursive builder, walking is quicker than looking.
  [[gnu::always_inline]] bool skip_this_lookup() {
    return __builtin_expect(rest_ != 0, 0) && (--rest_, true);
  }
  void count_miss();

  void clear();
  void release();

 private:
  // An edge of the tree. `from` is an anchor, or the address just after a failed check.
  struct Branch {
    std::uintptr_t value;
    std::uint64_t from_and_run;
  };
  static constexpr unsigned kRunBits = 18;
  static constexpr std::size_t kEntriesPerBranch = 6;

  // Unrolled, since each taken branch would push the program's own out of the predictor's history.
  [[gnu::always_inline]] static const std::uint64_t* first_failing(const std::uint64_t* entries,
                                                                   Anchor anchor) {
    for (;; entries += 16) {
#pragma GCC unroll 16
      for (std::size_t index = 0; index < 16; ++index) {
        const std::uint64_t entry = entries[index];
        if (cpu::compared_bits(anchor[entry & check::kDistanceMask]) != entry >> check::kValueShift)
            [[unlikely]] {
          return entries + index;
        }
      }
    }
  }

  std::size_t slot_of(std::uintptr_t from, std::uintptr_t value) const {
    return ((from << 13) + value) * 0x9e3779b97f4a7c15 >> 40 & branch_mask_;
  }

  [[gnu::always_inline]] const std::uint64_t* follow(std::uintptr_t from,
                                                     std::uintptr_t value) const {
    for (std::size_t slot = slot_of(from, value);; slot = (slot + 1) & branch_mask_) {
      const Branch& branch = branches_[slot];
      if (branch.value == value && branch.from_and_run >> kRunBits == from / 8) [[likely]] {
        const std::uint64_t* const run = entries_ + (branch.from_and_run & ((1 << kRunBits) - 1));
        if (run == nullptr) __builtin_unreachable();  // Spares the caller a test.
        return run;
      }
      if (branch.from_and_run == 0) return nullptr;
    }
  }

  std::size_t entry_capacity() const { return (branch_mask_ + 1) * kEntriesPerBranch; }
  static std::size_t bytes_for(std::size_t branches) {
    return branches * (sizeof(Branch) + kEntriesPerBranch * 8);
  }
  void make_room();

  static inline Branch no_branches{};

  Branch* branches_ = &no_branches;
  std::uint64_t* entries_ = nullptr;
  std::size_t branch_mask_ = 0;
  std::uint32_t lookups_ = 0;
  std::uint32_t rest_ = 0;
  std::uint32_t misses_ = 0;
  std::uint32_t last_rest_ = 0;
  std::size_t branch_count_ = 0;
  std::size_t entry_count_ = 0;
  char* first_memory_ = nullptr;
};

}  // namespace cairn::guest
