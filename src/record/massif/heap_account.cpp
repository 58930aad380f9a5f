#include "record/massif/heap_account.h"

#include <algorithm>

#include "ledger/gaps.h"
#include "record/ledger_reader/ledger_reader.h"

namespace cairn::massif {
namespace {

// More than any address space holds, and little enough that no sum overflows.
constexpr std::uint64_t kImpossibleBytes = std::uint64_t{1} << 57;

[[noreturn, gnu::noinline]] void refuse_event() { throw DamagedLedger("heap calls"); }

}  // namespace

std::uint64_t capacity_for(std::uint64_t bytes, std::uint32_t alignment) {
  // A larger block has a mapping to itself, and gets all of it but the bookkeeping.
  constexpr std::uint64_t kLargestInArena = 4'194'240;
  constexpr std::uint64_t kBookkeepingBytes = 64;
  const auto round_up = [](std::uint64_t value, std::uint64_t power_of_2) {
    return (value + power_of_2 - 1) & -power_of_2;
  };
  return bytes <= kLargestInArena ? round_up(bytes, alignment)
                                  : round_up(bytes + kBookkeepingBytes, 4096) - kBookkeepingBytes;
}

HeapAccount::HeapAccount(const Rules& rules)
    : counts_pages_(rules.subject == Subject::pages),
      time_unit_(rules.time_unit),
      admin_bytes_(counts_pages_ ? 0 : rules.heap_admin_bytes),
      alignment_(rules.alignment),
      series_(rules) {
  // Pages begin with what is mapped already.
  if (!counts_pages_) take_snapshot(series_.next_kind());
}

void HeapAccount::treat_site(std::uint32_t site, Treatment treatment) {
  if (site >= sites_.size()) sites_.resize(site + 1);
  static_cast<Treatment&>(sites_[site]) = treatment;
}

[[gnu::flatten]] std::size_t HeapAccount::apply(std::span<const ledger::JournalEntry> entries,
                                                std::uint64_t start_microseconds) {
  using ledger::JournalEntry;
  set_clock(start_microseconds);
  for (const JournalEntry& entry : entries) {
    if (time_unit_ == TimeUnit::instructions)
      now_.time = std::max<std::uint64_t>(now_.time, entry.instructions);
    switch (entry.kind) {
      case JournalEntry::of_event: apply_event(entry.event); break;
      case JournalEntry::of_tick:
        set_clock(start_microseconds + entry.tick.microseconds);
        if (entry.tick.has_clock_stopped != 0) note_clock_stopped();
        break;
      case JournalEntry::of_fork: return static_cast<std::size_t>(&entry - entries.data());
      default: refuse_event();
    }
  }
  return entries.size();
}

void HeapAccount::apply_event(const ledger::Event& event) {
  using ledger::Event;
  if (event.site >= sites_.size() || (event.size | now_.useful_bytes) >= kImpossibleBytes)
    refuse_event();
  const auto uncounted = std::min<std::uint64_t>(event.size, sites_[event.site].recorders_bytes);
  const Block block{event.address, event.size - uncounted, event.site, event.is_announced != 0};
  if (resizing_) [[unlikely]] {
    const Block from = *resizing_;
    resizing_.reset();
    if (event.kind == Event::allocation) return resize(from, block);
    release(from);  // A kill came between the two halves of the realloc.
  }
  switch (event.kind) {
    case Event::allocation: return allocate(block);
    case Event::release: return release(block);
    case Event::trim: return release(block, false);
    case Event::resize_from: resizing_ = block; return;
    case Event::stack: return move_stacks(event.size);
    default: refuse_event();
  }
}

void HeapAccount::release_site(std::uint32_t site) {
  const SiteState& state = sites_[site];
  while (state.blocks != 0) release({0, state.live_bytes / state.blocks, site});
}

void HeapAccount::allocate(const Block& block) {
  if (sites_[block.site].is_hidden) return;
  const std::uint64_t capacity = regular_capacity(block);
  add(block, capacity);
  finish_event(capacity + admin_bytes_);
}

void HeapAccount::release(const Block& block, bool is_whole) {
  if (sites_[block.site].is_hidden) return;
  consider_peak();
  const std::uint64_t capacity = take_capacity(block);
  remove(block, capacity, is_whole);
  finish_event(capacity + admin_bytes_);
}

void HeapAccount::resize(const Block& from, const Block& to) {
  if (sites_[from.site].is_hidden) return allocate(to);
  if (sites_[to.site].is_hidden) return release(from);
  if (to.bytes < from.bytes) consider_peak();
  const std::uint64_t before = take_capacity(from);
  remove(from, before);
  std::uint64_t after = regular_capacity(to);
  if (!counts_pages_ && to.bytes <= before && after != before &&
      irregular_.emplace(to, before).second) {
    ++sites_[to.site].irregular_blocks;
    after = before;
  }
  add(to, after);
  finish_event(std::max(before, after) - std::min(before, after));
}

std::uint64_t HeapAccount::regular_capacity(const Block& block) const {
  return counts_pages_ || block.is_announced ? block.bytes : capacity_for(block.bytes, alignment_);
}

std::uint64_t HeapAccount::take_capacity(const Block& block) {
  SiteState& site = sites_[block.site];
  if (site.irregular_blocks != 0) {
    if (const auto found = irregular_.find(block); found != irregular_.end()) {
      const std::uint64_t capacity = found->second;
      irregular_.erase(found);
      --site.irregular_blocks;
      return capacity;
    }
  }
  return regular_capacity(block);
}

void HeapAccount::add(const Block& block, std::uint64_t capacity) {
  SiteState& site = touch(block.site);
  site.live_bytes += block.bytes;
  ++site.blocks;
  now_.useful_bytes += block.bytes;
  now_.extra_bytes += capacity - block.bytes + admin_bytes_;
}

void HeapAccount::remove(const Block& block, std::uint64_t capacity, bool is_whole) {
  SiteState& site = touch(block.site);
  const std::uint64_t extra_bytes = capacity - block.bytes + admin_bytes_;
  if (block.bytes > site.live_bytes || extra_bytes > now_.extra_bytes ||
      (site.blocks == 0 && !counts_pages_)) {
    refuse_event();
  }
  site.live_bytes -= block.bytes;
  site.blocks -= is_whole ? 1 : 0;
  now_.useful_bytes -= block.bytes;
  now_.extra_bytes -= extra_bytes;
}

HeapAccount::SiteState& HeapAccount::touch(std::uint32_t site) {
  SiteState& state = sites_[site];
  if (!state.is_touched) [[unlikely]] {
    state.is_touched = true;
    touched_.push_back(site);
  }
  return state;
}

void HeapAccount::move_stacks(std::uint64_t bytes) {
  const std::uint64_t before = now_.stack_bytes;
  if (bytes < before) consider_peak();
  now_.stack_bytes = bytes;
  finish_event(std::max(before, bytes) - std::min(before, bytes));
}

void HeapAccount::consider_peak() {
  if (series_.is_new_peak(now_.total_bytes())) take_snapshot(SnapshotSeries::Kind::peak);
}

void HeapAccount::finish_event(std::uint64_t moved_bytes) {
  if (time_unit_ == TimeUnit::bytes) now_.time += moved_bytes;
  if (series_.is_due(now_.time)) take_snapshot(series_.next_kind());
}

void HeapAccount::set_clock(std::uint64_t microseconds) {
  now_.milliseconds = std::max(now_.milliseconds, microseconds / 1000);
  if (time_unit_ == TimeUnit::milliseconds) now_.time = now_.milliseconds;
}

void HeapAccount::note_clock_stopped() {
  if (time_unit_ != TimeUnit::instructions) return;
  time_unit_ = TimeUnit::milliseconds;
  now_.time = now_.milliseconds;
  series_.fall_back_on_milliseconds();
}

[[gnu::noinline]] void HeapAccount::take_snapshot(SnapshotSeries::Kind kind) {
  if (kind != SnapshotSeries::Kind::plain) {
    for (const std::uint32_t site : touched_) {
      SiteState& state = sites_[site];
      series_.open_changes().add({site, state.live_bytes - state.listed_bytes});
      state.listed_bytes = state.live_bytes;
      state.is_touched = false;
    }
    touched_.clear();
  }
  series_.take(now_, kind);
}

void HeapAccount::take_closing_snapshot(std::uint64_t microseconds) {
  set_clock(microseconds);
  take_snapshot(now_.total_bytes() > series_.peak_bytes() ? SnapshotSeries::Kind::peak
                                                          : SnapshotSeries::Kind::detailed);
}

Process HeapAccount::into_process() && {
  if (series_.entries().empty()) take_snapshot(series_.next_kind());
  Process process;
  process.sites.resize(sites_.size());
  std::vector<std::uint64_t> live_bytes(sites_.size());
  for (auto& [reading, kind, changes] : series_.entries()) {
    if (kind == SnapshotSeries::Kind::peak) process.peak = process.timeline.size();
    Snapshot& snapshot = process.timeline.emplace_back();
    snapshot.time = time_unit_ == TimeUnit::milliseconds
                        ? Moment{.microseconds = reading.time * 1000}
                    : time_unit_ == TimeUnit::bytes ? Moment{.bytes = reading.time}
                                                    : Moment{.instructions = reading.time};
    snapshot.heap_bytes = reading.useful_bytes;
    snapshot.extra_bytes = reading.extra_bytes;
    snapshot.stack_bytes = reading.stack_bytes;
    snapshot.has_breakdown = kind != SnapshotSeries::Kind::plain;
    for (const auto [site, growth_bytes] : changes.sum()) {
      snapshot.changes.push_back({static_cast<SiteId>(site), {live_bytes[site] += growth_bytes}});
    }
    changes = {};
  }
  return process;
}

}  // namespace cairn::massif
