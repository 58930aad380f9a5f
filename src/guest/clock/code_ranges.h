#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace cairn::guest::clock {

struct CodeRange {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;
  // Stable code cannot change without a system call. The rest is checked each time that it runs.
  bool is_stable = false;
  bool is_translated = false;

  bool contains(std::uintptr_t address) const { return address >= begin && address < end; }
};

// Which memory is executable.
class CodeRanges {
 public:
  // Reads what the kernel has mapped by now.
  bool start();
  bool has_memory() const { return ranges_ != nullptr; }

  // The code from which an instruction at `pc` can be translated; empty if it is not executable.
  CodeRange for_translating(std::uintptr_t pc);

  bool overlaps(std::uintptr_t begin, std::uintptr_t end) const;
  // True if there are translations that must now be dropped.
  bool remove(std::uintptr_t begin, std::uintptr_t end);
  // It must overlap no other.
  void add(CodeRange range);

  void forget_translations();

 private:
  // More than the kernel allows a process by default.
  static constexpr std::size_t kMostRanges = 1 << 16;

  std::span<CodeRange> all() const { return {ranges_, count_}; }
  CodeRange* first_ending_after(std::uintptr_t address) const;
  CodeRange* find(std::uintptr_t address) const;
  void ask_kernel_about(std::uintptr_t address);
  void insert(CodeRange* at, CodeRange range);

  CodeRange* ranges_ = nullptr;  // In order.
  std::size_t count_ = 0;
};

}  // namespace cairn::guest::clock
