#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ledger/event.h"
#include "ledger/rows.h"
#include "record/massif/snapshot_series.h"

namespace cairn::massif {

// What Massif's own allocator would have set aside for a request.
std::uint64_t capacity_for(std::uint64_t bytes, std::uint32_t alignment = Rules().alignment);

// Accounts for one process's heap by Massif's rules. A copy carries on as the child of a fork.
class HeapAccount {
 public:
  explicit HeapAccount(const Rules& rules);

  struct Treatment {
    bool is_hidden = false;            // Its blocks leave no trace.
    std::uint8_t recorders_bytes = 0;  // So much of each block is there only for cairn's sake.
  };
  // Call it before a site's first event.
  void treat_site(std::uint32_t site, Treatment treatment);
  std::size_t site_count() const { return sites_.size(); }

  // Applies the entries up to the first fork, and returns how many those are. Their microseconds
  // count from `start_microseconds`. Throws DamagedLedger at one that cannot have happened.
  std::size_t apply(std::span<const ledger::JournalEntry> entries,
                    std::uint64_t start_microseconds = 0);

  // Frees a site's blocks one by one, taking them to be of equal size.
  void release_site(std::uint32_t site);
  bool holds_blocks(std::uint32_t site) const { return sites_[site].blocks != 0; }

  // For a process that was killed: a detailed snapshot, which is the peak unless that was higher.
  void take_closing_snapshot(std::uint64_t microseconds);

  // If time is in instructions, it is in milliseconds from now on, and has been from the start.
  void note_clock_stopped();
  TimeUnit time_unit() const { return time_unit_; }

  // Ends the account. The sites keep their numbers, and have no stacks yet.
  Process into_process() &&;

 private:
  struct SiteState : Treatment {
    bool is_touched = false;  // Since the last snapshot with a tree.
    std::uint32_t irregular_blocks = 0;
    std::uint64_t live_bytes = 0;
    std::uint64_t listed_bytes = 0;  // As of that snapshot.
    std::uint64_t blocks = 0;
  };
  // Another thread may get a block's address before the realloc that gave it up is recorded, so
  // the address alone does not tell blocks apart.
  struct Block {
    std::uint64_t address;
    std::uint64_t bytes;
    std::uint32_t site;
    bool is_announced = false;

    bool operator==(const Block&) const = default;
  };
  struct HashOfBlock {
    std::size_t operator()(const Block& block) const {
      return __builtin_bswap64(block.address * 0x9e3779b97f4a7c15);
    }
  };

  void apply_event(const ledger::Event& event);
  void allocate(const Block& block);
  void release(const Block& block, bool is_whole = true);
  void resize(const Block& from, const Block& to);

  std::uint64_t regular_capacity(const Block& block) const;
  std::uint64_t take_capacity(const Block& block);
  void add(const Block& block, std::uint64_t capacity);
  void remove(const Block& block, std::uint64_t capacity, bool is_whole = true);
  SiteState& touch(std::uint32_t site);

  void move_stacks(std::uint64_t bytes);
  void consider_peak();
  void finish_event(std::uint64_t moved_bytes);
  void set_clock(std::uint64_t microseconds);
  void take_snapshot(SnapshotSeries::Kind kind);

  bool counts_pages_;
  TimeUnit time_unit_;
  std::uint64_t admin_bytes_;
  std::uint32_t alignment_;
  Reading now_;
  std::vector<SiteState> sites_;
  std::vector<std::uint32_t> touched_;
  // The capacities of blocks that shrank in place, where those differ from a fresh block's.
  tsl::robin_map<Block, std::uint64_t, HashOfBlock> irregular_;
  std::optional<Block> resizing_;
  SnapshotSeries series_;
};

}  // namespace cairn::massif
