#include "record/ledger_reader/read_process.h"

#include <algorithm>

#include "record/ledger_reader/ledger_copy.h"

namespace cairn {
namespace {

Amount amount_of(ledger::Count count) { return {count.bytes, count.blocks}; }

Moment moment_of(const ledger::Level& level) {
  return {level.microseconds, level.moved_bytes, level.instructions};
}

// Returns each site's id. A forked child has a row for every site of its parent's, and those that
// it never used are left out.
std::vector<SiteId> add_sites(MemoryTables& tables, CodeImporter& importer, Process& process) {
  const std::span sites = tables.sites();
  std::vector<bool> held_something(sites.size());
  for (const ledger::Change& change : tables.changes()) held_something[change.site] = true;
  std::vector<SiteId> ids(sites.size());
  process.sites.reserve(sites.size());
  for (std::uint32_t number = 0; number < sites.size(); ++number) {
    const ledger::Site& site = sites[number];
    if (site.allocated.blocks == 0 && !held_something[number]) continue;
    ids[number] = process.sites.add(
        {.stack = importer.stack_of_site(number),
         .allocated = amount_of(site.allocated),
         .short_lived_blocks = std::min(site.short_lived_blocks, site.allocated.blocks),
         .type = importer.type_of_site(number)});
  }
  return ids;
}

void add_timeline(MemoryTables& tables, const std::vector<SiteId>& ids, Process& process) {
  const std::span changes = tables.changes();
  std::uint64_t first = 0;
  for (const auto& [level, changes_end] : tables.points()) {
    // A kill can leave the overhead one event behind, and so later just below zero.
    const std::uint64_t overhead = level.overhead_bytes >> 63 == 0 ? level.overhead_bytes : 0;
    if ((overhead | level.stack_bytes) >> 56 != 0) throw DamagedLedger("time");
    Snapshot snapshot{moment_of(level), level.bytes, overhead, level.stack_bytes, true};
    snapshot.changes.reserve(changes_end - first);
    for (; first < changes_end; ++first) {
      snapshot.changes.push_back({ids[changes[first].site], amount_of(changes[first].live())});
    }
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

Process read_process(LedgerReader& ledger, SharedCode& code, bool is_running,
                     std::uint64_t end_nanoseconds) {
  MemoryTables tables = copy_ledger(ledger, is_running);
  const ledger::Header header = ledger.header();
  Process process{.pid = header.pid, .parent_pid = header.parent_pid, .command = ledger.command()};
  CodeImporter importer(ledger, code);
  add_timeline(tables, add_sites(tables, importer, process), process);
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
  if (age != 0) extend_to(age, header.clock.at_exit, process);
  return process;
}

}  // namespace cairn
