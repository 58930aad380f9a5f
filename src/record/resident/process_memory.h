#pragma once

#include <cstdint>
#include <functional>

#include "base/descriptor.h"
#include "ledger/shadow_layout.h"

namespace cairn {

struct AddressSpan {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  std::uint64_t bytes() const { return end - begin; }
};

// Looks into a running process, without stopping it or bringing any page in. What it finds there
// is not trusted, and what cannot be read counts as empty.
class ProcessMemory {
 public:
  ProcessMemory(std::uint32_t pid, ledger::shadow::Place shadow);

  // False if the system allows no tracing, or the process is gone.
  bool is_readable() const { return is_readable_; }

  std::uint64_t resident_bytes(AddressSpan pages) const;
  // Visits the live heap blocks that begin in a span, by rising address within each plane, for as
  // long as `visit` returns true.
  void for_each_block(AddressSpan span, const std::function<bool(AddressSpan)>& visit) const;
  // Where the last block that begins in a span ends, which may be beyond the span; or 0.
  std::uint64_t end_of_last_block(AddressSpan span) const;

 private:
  bool visit_leaf(std::uint64_t plane, AddressSpan& span,
                  const std::function<bool(AddressSpan)>& visit) const;
  std::uint64_t word_address(std::uint64_t plane, std::uint64_t block) const;
  std::uint64_t size_of(std::uint64_t plane, std::uint64_t block, std::uint32_t word) const;
  template <class Value>
  Value value_at(std::uint64_t address) const;

  Descriptor memory_;
  Descriptor page_map_;
  ledger::shadow::Place shadow_;
  bool is_readable_ = false;
};

}  // namespace cairn
