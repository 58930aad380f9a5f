#include "launch/reading/raw_books.h"

#include <utility>

#include "launch/reading/backlog.h"
#include "ledger/overhead.h"

namespace cairn {
namespace {

using ledger::Change;
using ledger::Count;
using ledger::Event;
using ledger::Level;

bool is_possible(Count count) {
  return count.bytes >> 56 == 0 && count.blocks >> 40 == 0 &&
         (count.blocks != 0 || count.bytes == 0);
}

class BooksReader {
 public:
  BooksReader(LedgerReader& ledger, bool is_running) : ledger_(ledger), is_running_(is_running) {}

  RawBooks read() {
    read_timeline();
    const std::vector<Change> open_changes = read_sites();
    now_ = header_.now;
    add_crest();
    for (const Change& change : open_changes) set(change.site, change.live());
    check_total();
    add_point(now_);
    apply_backlog();
    return std::move(books_);
  }

 private:
  void read_timeline() {
    // A running process may thin its timeline meanwhile, though never twice in quick succession.
    for (int attempts = is_running_ ? 20 : 1; attempts > 0; --attempts) {
      ledger_.refresh();
      const ledger::TimelineState state = ledger_.header().timeline;
      if (state.points > ledger::kMaxPoints) throw DamagedLedger("time");
      books_.points = ledger_.read<ledger::Point>(ledger::points_table(state), 0, state.points);
      if (books_.points.empty()) books_.points.emplace_back();
      books_.changes =
          ledger_.read<Change>(ledger::changes_table(state), 0, books_.points.back().changes_end);
      ledger_.refresh();
      if (ledger_.header().timeline.thinnings == state.thinnings) break;
    }
    header_ = ledger_.header();
    held_.resize(ledger_.count<ledger::Site>(ledger::kSites));

    std::uint64_t next = 0;
    Level before{};
    for (const ledger::Point& point : books_.points) {
      if (point.changes_end < next || point.changes_end > books_.changes.size()) {
        throw DamagedLedger("time");
      }
      for (; next < point.changes_end; ++next) {
        hold(books_.changes[next].site, books_.changes[next].live());
      }
      if (point.level.bytes != held_bytes_ || point.level.moved_bytes < before.moved_bytes ||
          point.level.microseconds < before.microseconds ||
          point.level.instructions < before.instructions) {
        throw DamagedLedger("time");
      }
      before = point.level;
    }
  }

  // Returns what the sites that were touched in the open interval hold now.
  std::vector<Change> read_sites() {
    std::vector<Change> changes;
    books_.sites.reserve(held_.size());
    ledger_.scan<ledger::Site>(ledger::kSites, 0, held_.size(), [&](const ledger::Site& site) {
      const auto id = static_cast<std::uint32_t>(books_.sites.size());
      if (!is_possible(site.live()) && !is_running_) throw DamagedLedger("sites");
      const Count live = is_possible(site.live()) ? site.live() : Count{};
      const Count at_crest = site.epoch == header_.epoch ? site.at_crest : live;
      if (live != held_[id] || at_crest != held_[id]) {
        changes.push_back(Change::of(id, live));
        crest_changes_.push_back(Change::of(id, is_possible(at_crest) ? at_crest : live));
      }
      books_.sites.push_back(
          {site.allocated, std::min(site.short_lived_blocks, site.allocated.blocks)});
    });
    return changes;
  }

  void add_crest() {
    std::uint64_t bytes = held_bytes_;
    for (const Change& change : crest_changes_) bytes += change.bytes - held_[change.site].bytes;
    // After a kill, the crest can be one whose point was already written.
    const Level last = books_.points.back().level;
    const bool is_newer = header_.crest.moved_bytes > last.moved_bytes ||
                          (header_.crest.moved_bytes == last.moved_bytes &&
                           header_.crest.stack_bytes > last.stack_bytes);
    if (bytes + header_.crest.stack_bytes <= last.height() || !is_newer) return;
    for (const Change& change : crest_changes_) set(change.site, change.live());
    add_point(header_.crest);
  }

  // The header's total is written after the site, so a kill can leave it one event behind.
  void check_total() {
    if (held_bytes_ == now_.bytes) return;
    if (header_.has_exited != 0 && header_.rows[ledger::kLogs] == 0 &&
        header_.exited_in_recorder == 0) {
      throw DamagedLedger("sites");
    }
    now_.moved_bytes += std::max(held_bytes_, now_.bytes) - std::min(held_bytes_, now_.bytes);
  }

  void apply_backlog() {
    // In a busy process the logs are no older than a tick, and have moved on since the sites.
    if (is_running_) {
      ledger_.refresh();
      if (ledger_.header().now.moved_bytes != header_.now.moved_bytes) return;
    }
    std::vector<Event> events;
    try {
      events = read_backlog(ledger_, Destination::books);
    } catch (const DamagedLedger&) {
      if (!is_running_) throw;
    }
    std::size_t events_to_crest = 0;
    std::int64_t growth = 0;
    std::int64_t most_growth = 0;
    auto stack_bytes = static_cast<std::int64_t>(now_.stack_bytes & ((1ULL << 47) - 1));
    for (std::size_t index = 0; index < events.size(); ++index) {
      const auto size = static_cast<std::int64_t>(events[index].size & ((1ULL << 47) - 1));
      if (events[index].kind == Event::stack) {
        growth += size - std::exchange(stack_bytes, size);
      } else {
        growth += events[index].kind == Event::allocation ? size : -size;
      }
      if (growth > most_growth) {
        most_growth = growth;
        events_to_crest = index + 1;
      }
    }
    apply(std::span(events).first(events_to_crest));
    apply(std::span(events).subspan(events_to_crest));
  }

  void apply(std::span<const Event> events) {
    for (const Event& event : events) {
      if (header_.clock.is_counting != 0) now_.instructions = event.time - header_.clock.origin;
      if (event.kind == Event::stack) {
        now_.stack_bytes = event.size;
        continue;
      }
      const std::uint64_t overhead = ledger::overhead_bytes(event.size, header_.allocator);
      const bool is_allocation = event.kind == Event::allocation;
      if (event.site >= held_.size()) continue;  // It is newer than the sites that were read.
      const Count live =
          held_[event.site] - (is_allocation ? Count{} - event.count() : event.count());
      if (is_running_ && !is_possible(live)) continue;
      set(event.site, live);
      RawBooks::Totals& totals = books_.sites[event.site];
      if (is_allocation) {
        totals.allocated = {totals.allocated.bytes + event.size, totals.allocated.blocks + 1};
      } else if (event.short_lived != 0 && totals.short_lived_blocks < totals.allocated.blocks) {
        ++totals.short_lived_blocks;
      }
      now_.overhead_bytes += is_allocation ? overhead : -std::min(overhead, now_.overhead_bytes);
      now_.moved_bytes += event.size;
    }
    add_point(now_);
  }

  void hold(std::uint64_t site, Count live) {
    if (site >= held_.size() || !is_possible(live) || held_bytes_ >> 57 != 0) {
      throw DamagedLedger("sites");
    }
    held_bytes_ += live.bytes - held_[site].bytes;
    held_[site] = live;
  }

  void set(std::uint32_t site, Count live) {
    if (held_[site] == live) return;
    hold(site, live);
    books_.changes.push_back(Change::of(site, live));
  }

  void add_point(Level level) {
    const ledger::Point last = books_.points.back();
    if (books_.changes.size() == last.changes_end && level.moved_bytes <= last.level.moved_bytes &&
        level.stack_bytes == last.level.stack_bytes) {
      return;
    }
    level.bytes = held_bytes_;
    level.moved_bytes = std::max(level.moved_bytes, last.level.moved_bytes);
    level.microseconds = std::max(level.microseconds, last.level.microseconds);
    level.instructions = std::max(level.instructions, last.level.instructions);
    books_.points.push_back({level, books_.changes.size()});
  }

  LedgerReader& ledger_;
  bool is_running_;
  ledger::Header header_{};
  RawBooks books_;
  std::vector<Count> held_;
  std::uint64_t held_bytes_ = 0;
  std::vector<Change> crest_changes_;
  Level now_{};
};

}  // namespace

RawBooks read_books(LedgerReader& ledger, bool is_running) {
  return BooksReader(ledger, is_running).read();
}

}  // namespace cairn
