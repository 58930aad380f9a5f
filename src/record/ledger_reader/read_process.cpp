#include "record/ledger_reader/read_process.h"

#include <algorithm>
#include <bit>
#include <map>

#include "record/ledger_reader/ledger_copy.h"

namespace cairn {
namespace {

Amount amount_of(ledger::Count count) { return {count.bytes, count.blocks}; }

Moment moment_of(const ledger::Level& level) {
  return {level.microseconds, level.moved_bytes, level.instructions};
}

// What a row of the ledger has become.
struct RowInProcess {
  SiteId id{};
  Amount shared;  // The holding that its counts go on top of.
};

// Rows that never counted anything are left out. A shared holding that has a row becomes a site of
// the process's own.
std::vector<RowInProcess> add_sites(MemoryTables& tables, CodeImporter& importer,
                                    const NumberedHoldings* shared, Process& process) {
  const std::span sites = tables.sites();
  std::vector<bool> has_changed(sites.size());
  for (const ledger::Change& change : tables.changes()) has_changed[change.site] = true;
  std::vector<RowInProcess> rows(sites.size());
  process.sites.reserve(sites.size() + 2);  // With room for the stand-ins.
  for (std::uint32_t row = 0; row < sites.size(); ++row) {
    const ledger::Site& site = sites[row];
    if (site.allocated.blocks == 0 && !has_changed[row]) continue;
    const std::uint32_t number = importer.site_in(row);
    rows[row].id = process.sites.add(
        {.stack = importer.stack_of_site(number),
         .allocated = amount_of(site.allocated),
         .short_lived_blocks = std::min(site.short_lived_blocks, site.allocated.blocks),
         .type = importer.type_of_site(number),
         .thread = importer.thread_in(row)});
    if (shared == nullptr) continue;
    const auto found = std::ranges::lower_bound(shared->numbers, number);
    if (found == shared->numbers.end() || *found != number) continue;
    const auto index = static_cast<SiteId>(found - shared->numbers.begin());
    process.shared->unshared.push_back(index);
    rows[row].shared = shared->holdings.live[index];
  }
  if (process.shared) {
    std::vector<SiteId>& unshared = process.shared->unshared;
    std::ranges::sort(unshared);
    if (std::ranges::adjacent_find(unshared) != unshared.end()) throw DamagedLedger("sites");
  }
  return rows;
}

// The digits below a lifetime's first few bits are noise, and would not compress.
std::uint64_t rounded_lifetime(std::uint64_t nanoseconds) {
  constexpr int kKeptBits = 4;
  const int dropped = std::max<int>(static_cast<int>(std::bit_width(nanoseconds)) - kKeptBits, 0);
  return nanoseconds >> dropped << dropped;
}

// A sample can be ahead of its site's counts, if the process is running or was killed.
void add_samples(const LedgerReader& ledger, MemoryTables& tables,
                 const std::vector<RowInProcess>& rows, Process& process) {
  const auto add = [&](const ledger::BlockSample& sample) {
    if (sample.site >= rows.size() || tables.sites()[sample.site].allocated.blocks == 0) return;
    if (sample.fate > BlockFate::replaced_by_other) throw DamagedLedger("samples");
    const std::uint64_t blocks =
        ledger::blocks_per_sample(sample.size, ledger.header().sample_bytes);
    const bool has_fate = sample.fate != BlockFate::unknown;
    process.samples.push_back({rows[sample.site].id, sample.fate, sample.size,
                               sample.weight * blocks, has_fate ? sample.fate_weight * blocks : 0,
                               has_fate ? rounded_lifetime(sample.time) : 0});
  };
  const std::uint32_t count = ledger.count<ledger::BlockSample>(ledger::kBlockSamples);
  process.samples.reserve(count);
  ledger.scan<ledger::BlockSample>(ledger::kBlockSamples, 0, count, add);
}

// For the first snapshot: the shared holdings that the ledger does not list there.
void add_unchanged(const std::vector<RowInProcess>& rows, const Process& process,
                   std::vector<Holding>& changes) {
  std::vector<bool> is_listed(process.sites.size());
  for (const Holding& change : changes) is_listed[index_of(change.site)] = true;
  for (const auto& [id, shared] : rows) {
    if (shared != Amount() && !is_listed[index_of(id)]) changes.push_back({id, shared});
  }
}

void add_timeline(MemoryTables& tables, const std::vector<RowInProcess>& rows, bool is_running,
                  Process& process) {
  const std::span changes = tables.changes();
  std::map<SiteId, std::uint64_t> excess;  // Amounts below zero, which count as nothing.
  std::uint64_t first = 0;
  for (const auto& [level, changes_end] : tables.points()) {
    // A kill can leave the overhead one event behind, and so later just below zero.
    const std::uint64_t overhead = level.overhead_bytes >> 63 == 0 ? level.overhead_bytes : 0;
    Snapshot snapshot{moment_of(level), level.bytes, overhead, level.stack_bytes, true};
    snapshot.changes.reserve(changes_end - first);
    for (; first < changes_end; ++first) {
      auto [id, live] = rows[changes[first].site];
      live += amount_of(changes[first].live());
      if ((live.bytes | live.blocks) >> 57 != 0) {
        // A running process's sites can be copied in the middle of a batch.
        if (!is_running) throw DamagedLedger("sites");
        excess[id] = std::exchange(live, {}).bytes;
      } else if (!excess.empty()) {
        excess.erase(id);
      }
      snapshot.changes.push_back({id, live});
    }
    for (const auto& [id, bytes] : excess) snapshot.heap_bytes -= bytes;
    if ((snapshot.heap_bytes | overhead | level.stack_bytes) >> 57 != 0)
      throw DamagedLedger("time");
    if (process.shared && process.timeline.empty()) add_unchanged(rows, process, snapshot.changes);
    if (!std::ranges::is_sorted(snapshot.changes, {}, &Holding::site))
      std::ranges::sort(snapshot.changes, {}, &Holding::site);
    if (std::ranges::adjacent_find(snapshot.changes, {}, &Holding::site) !=
        snapshot.changes.end()) {
      throw DamagedLedger("time");
    }
    process.timeline.push_back(std::move(snapshot));
  }
}

std::size_t highest_of(std::span<const Snapshot> snapshots) {
  const auto height = [](const Snapshot& each) { return each.heap_bytes + each.stack_bytes; };
  return static_cast<std::size_t>(std::ranges::max_element(snapshots, {}, height) -
                                  snapshots.begin());
}

// The heap stayed as it was from the last event to the end.
void extend_to(std::uint64_t microseconds, std::uint64_t instructions, Process& process) {
  const Snapshot& last = process.timeline.back();
  const Moment time{std::max(microseconds, last.time.microseconds), last.time.bytes,
                    std::max(instructions, last.time.instructions)};
  if (time == last.time) return;
  Snapshot end{time, last.heap_bytes, last.extra_bytes, last.stack_bytes, true};
  process.timeline.push_back(std::move(end));
}

JavaPeak java_peak_of(MemoryTables& tables, bool has_collected) {
  const ledger::Collections& seen = tables.header().collections;
  std::uint64_t uncollected = 0;
  for (const ledger::Site& site : tables.sites()) {
    uncollected += site.allocated.bytes - std::min(site.allocated.bytes, site.freed.bytes);
  }
  JavaPeak peak{JavaPeak::Method::own_collections, seen.most_reachable_bytes,
                std::max(seen.most_uncollected_bytes, uncollected)};
  if (seen.are_forced == 0) return peak;
  // A refusal to collect does not matter if the heap was later seen to be about as large.
  const bool has_missed =
      seen.most_refused_bytes > (has_collected ? ledger::next_java_peak(peak.least_bytes) : 0);
  peak.method =
      has_missed ? JavaPeak::Method::refused_collections : JavaPeak::Method::forced_collections;
  return peak;
}

}  // namespace

NumberedHoldings read_shared_holdings(LedgerReader& child, SharedCode& code) {
  const LedgerReader source = child.open_source(child.header().shared_holdings);
  CodeImporter importer(child, code);
  NumberedHoldings shared;
  const auto add = [&](const ledger::Change& change) {
    const Amount live = amount_of(change.live());
    if ((!shared.numbers.empty() && change.site <= shared.numbers.back()) ||
        (live.bytes | live.blocks | (shared.bytes += live.bytes)) >> 56 != 0) {
      throw DamagedLedger("its parent");
    }
    shared.numbers.push_back(change.site);
    shared.holdings.sites.add(
        {.stack = importer.stack_of_site(change.site), .type = importer.type_of_site(change.site)});
    shared.holdings.live.add(live);
  };
  const std::uint32_t count = source.count<ledger::Change>(ledger::kChanges);
  shared.numbers.reserve(count);
  shared.holdings.sites.reserve(count);
  shared.holdings.live.reserve(count);
  source.scan<ledger::Change>(ledger::kChanges, 0, count, add);
  return shared;
}

Process read_process(LedgerReader& ledger, SharedCode& code, const NumberedHoldings* shared,
                     bool is_running, std::uint64_t end_nanoseconds) {
  MemoryTables tables = copy_ledger(ledger, is_running);
  const ledger::Header header = ledger.header();
  Process process{.pid = header.pid, .parent_pid = header.parent_pid, .command = ledger.command()};
  if (header.runtime < Runtime::count) process.runtime = header.runtime;
  CodeImporter importer(ledger, code);
  if (tables.header().shared_bytes != (shared == nullptr ? 0 : shared->bytes)) {
    throw DamagedLedger("its parent");
  }
  if (shared != nullptr) process.shared.emplace();
  const std::vector<RowInProcess> rows = add_sites(tables, importer, shared, process);
  add_timeline(tables, rows, is_running, process);
  add_samples(ledger, tables, rows, process);
  for (const ledger::Mark& mark : ledger.read_all<ledger::Mark>(ledger::kMarks)) {
    if (process.marks.size() == ledger::kMaxMarks || mark.name.length > ledger::kLongestMark) {
      throw DamagedLedger("marks");
    }
    process.marks.push_back({moment_of(mark.level), ledger.text(mark.name)});
  }

  const std::uint64_t age =
      (end_nanoseconds - std::min(end_nanoseconds, header.start_nanoseconds)) / 1000;
  std::span<const Snapshot> candidates = process.timeline;
  if (header.kind == ledger::Kind::java_objects) {
    const bool has_collected = header.timeline.points > 1;
    process.java_peak = java_peak_of(tables, has_collected);
    if (ends_with_garbage(header, is_running) && candidates.size() > 1) {
      Moment& end = process.timeline.back().time;
      end.microseconds = std::max(end.microseconds, age);
      if (has_collected) candidates = candidates.first(candidates.size() - 1);
    }
  }
  process.peak = highest_of(candidates);
  if (const std::uint64_t peak = candidates[*process.peak].heap_bytes;
      header.most_unordered_bytes > peak) {
    process.peak_bounds = {peak, header.most_unordered_bytes};
    process.has_unordered_events = true;
  }
  if (age != 0) extend_to(age, header.clock.at_exit, process);
  return process;
}

}  // namespace cairn
