#include "launch/reading/read_process.h"

#include <bit>

#include "launch/reading/raw_books.h"
#include "ledger/thinning.h"

namespace cairn {
namespace {

constexpr std::size_t kMostSnapshots = 200;

Amount amount_of(ledger::Count count) { return {count.bytes, count.blocks}; }
Moment moment_of(const ledger::Level& level) {
  return {level.microseconds, level.moved_bytes, level.instructions};
}

// A forked child has a row for every site of its parent's, most of which mean nothing to it.
std::vector<SiteId> add_sites(const RawBooks& books, CodeImporter& importer, Process& process) {
  std::vector<bool> held_something(books.sites.size());
  for (const ledger::Change& change : books.changes) held_something[change.site] = true;
  std::vector<SiteId> ids(books.sites.size());
  process.sites.reserve(books.sites.size());
  for (std::uint32_t site = 0; site < books.sites.size(); ++site) {
    const RawBooks::Totals& totals = books.sites[site];
    if (totals.allocated.blocks == 0 && !held_something[site]) continue;
    ids[site] = process.sites.add(
        {importer.stack_of_site(site), amount_of(totals.allocated), totals.short_lived_blocks});
  }
  return ids;
}

// Gathers changes until they are taken, and then gives the last for each site, by rising site.
class ChangeSet {
 public:
  explicit ChangeSet(std::size_t sites) : newest_(sites), is_changed_(sites / 64 + 1) {}

  void add(SiteId site, std::uint64_t change) {
    newest_[index_of(site)] = static_cast<std::uint32_t>(change);
    std::uint64_t& word = is_changed_[index_of(site) / 64];
    const std::uint64_t bit = std::uint64_t{1} << index_of(site) % 64;
    count_ += (word & bit) == 0 ? 1 : 0;
    word |= bit;
  }

  std::vector<Holding> take(const std::vector<ledger::Change>& changes) {
    std::vector<Holding> taken;
    taken.reserve(std::exchange(count_, 0));
    for (std::size_t index = 0; index < is_changed_.size(); ++index) {
      for (std::uint64_t& word = is_changed_[index]; word != 0; word &= word - 1) {
        const std::size_t site = index * 64 + static_cast<std::size_t>(std::countr_zero(word));
        taken.push_back({static_cast<SiteId>(site), amount_of(changes[newest_[site]].live())});
      }
    }
    return taken;
  }

 private:
  std::vector<std::uint32_t> newest_;
  std::vector<std::uint64_t> is_changed_;
  std::size_t count_ = 0;
};

void add_timeline(const RawBooks& books, const std::vector<SiteId>& ids, Process& process) {
  const std::size_t count = books.points.size();
  const ledger::PointSet chosen =
      count <= kMostSnapshots
          ? ~ledger::PointSet()
          : ledger::choose_points(count, kMostSnapshots,
                                  [&](std::size_t index) { return books.points[index].level; });
  ChangeSet changed(process.sites.size());
  std::uint64_t next = 0;
  std::uint64_t peak_height = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const auto& [level, changes_end] = books.points[index];
    for (; next < changes_end; ++next) changed.add(ids[books.changes[next].site], next);
    if (!chosen[index]) continue;
    if ((level.overhead_bytes | level.stack_bytes) >> 56 != 0) throw DamagedLedger("time");
    if (!process.peak || level.height() > peak_height) {
      peak_height = level.height();
      process.peak = process.timeline.size();
    }
    process.timeline.push_back({.time = moment_of(level),
                                .heap_bytes = level.bytes,
                                .extra_bytes = level.overhead_bytes,
                                .stack_bytes = level.stack_bytes,
                                .has_breakdown = true,
                                .changes = changed.take(books.changes)});
  }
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

}  // namespace

Process read_process(LedgerReader& ledger, SharedCode& code, bool is_running,
                     std::uint64_t end_nanoseconds) {
  const RawBooks books = read_books(ledger, is_running);
  Process process{.pid = ledger.header().pid,
                  .parent_pid = ledger.header().parent_pid,
                  .command = ledger.command()};
  CodeImporter importer(ledger, code);
  add_timeline(books, add_sites(books, importer, process), process);
  for (const ledger::Mark& mark : ledger.read_all<ledger::Mark>(ledger::kMarks)) {
    if (process.marks.size() == ledger::kMaxMarks || mark.name.length > ledger::kLongestMark) {
      throw DamagedLedger("marks");
    }
    process.marks.push_back({moment_of(mark.level), ledger.text(mark.name)});
  }
  if (end_nanoseconds > ledger.header().start_nanoseconds) {
    extend_to((end_nanoseconds - ledger.header().start_nanoseconds) / 1000,
              ledger.header().clock.at_exit, process);
  }
  return process;
}

}  // namespace cairn
