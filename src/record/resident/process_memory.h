#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "base/descriptor.h"
#include "ledger/shadow_layout.h"
#include "record/proc/page_table.h"

namespace cairn {

// Looks into a running process, without stopping it or bringing any page in. What it finds there
// is not trusted, and what cannot be read counts as empty.
class ProcessMemory {
 public:
  // `folder` is the process's in /proc.
  ProcessMemory(const std::filesystem::path& folder, ledger::shadow::Place shadow);

  // False if the system allows no tracing, or the process is gone.
  bool is_readable() const { return is_readable_; }

  std::uint64_t resident_bytes(RemoteRange pages) const;
  // Visits the live heap blocks that begin in a span, by rising address within each plane, for as
  // long as `visit` returns true.
  void for_each_block(RemoteRange span, const std::function<bool(RemoteRange)>& visit) const;
  // Where the last block that begins in a span ends, which may be beyond the span; or 0.
  std::uint64_t end_of_last_block(RemoteRange span) const;

 private:
  bool visit_leaf(std::uint64_t plane, RemoteRange& span,
                  const std::function<bool(RemoteRange)>& visit) const;
  std::uint64_t word_address(std::uint64_t plane, std::uint64_t block) const;
  std::uint64_t size_of(std::uint64_t plane, std::uint64_t block,
                        std::span<const std::uint32_t> known) const;
  std::vector<RemoteRange> find_pages(PageTable::Pages wanted, RemoteRange range) const;
  template <class Value>
  Value value_at(std::uint64_t address) const;

  Descriptor memory_;
  PageTable pages_;
  ledger::shadow::Place shadow_;
  bool is_readable_ = false;
};

}  // namespace cairn
