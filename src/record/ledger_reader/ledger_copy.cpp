#include "record/ledger_reader/ledger_copy.h"

#include <algorithm>
#include <bit>

#include "ledger/aggregator.h"

namespace cairn {
namespace {

using ledger::Change;
using ledger::Count;
using ledger::Event;
using ledger::Level;

// The bounds keep every sum within 64 bits.
bool is_possible(Count count) {
  return count.bytes >> 56 == 0 && count.blocks >> 40 == 0 &&
         (count.blocks != 0 || count.bytes == 0);
}

void add_checked(std::uint64_t& sum, std::uint64_t bytes) {
  if ((sum += bytes) >> 57 != 0) throw DamagedLedger("sites");
}

bool is_earlier(const Level& level, const Level& other) {
  return level.moved_bytes < other.moved_bytes || level.microseconds < other.microseconds ||
         level.instructions < other.instructions;
}

void move_up_to(const Level& earlier, Level& level) {
  level.moved_bytes = std::max(level.moved_bytes, earlier.moved_bytes);
  level.microseconds = std::max(level.microseconds, earlier.microseconds);
  level.instructions = std::max(level.instructions, earlier.instructions);
}

bool was_applied(const LedgerReader& ledger, const Event& event, Destination destination) {
  const ledger::Header& header = ledger.header();
  if (destination == Destination::journal) {
    return header.journal_written != header.applying.journal_written;
  }
  const auto site = ledger.read<ledger::Site>(ledger::kSites, event.site, event.site + 1ULL);
  return site[0].event_sum() != header.applying.site_event_sum;
}

class LedgerCopier {
 public:
  LedgerCopier(LedgerReader& ledger, bool is_running) : ledger_(ledger), is_running_(is_running) {}

  MemoryTables copy() && {
    copy_timeline();
    copy_rows<ledger::Site>(ledger::kSites, header_.rows[ledger::kSites]);
    const std::vector<Count> held = replay_timeline();
    const bool is_open = !is_java() || ends_with_garbage(header_, is_running_);
    constexpr std::size_t kMostPoints = 198;  // Closing the interval adds two.
    if (header_.timeline.points > kMostPoints) ledger::thin_timeline(tables_, kMostPoints);
    if (is_open) {
      reopen_interval(held);
      apply_backlog();
      aggregator_.close_interval(tables_);
    }
    return std::move(tables_);
  }

 private:
  bool is_java() const { return header_.kind == ledger::Kind::java_objects; }

  template <class Row>
  void copy_rows(ledger::Table table, std::uint64_t count) {
    ledger_.check_rows(table, 0, count, sizeof(Row));
    tables_.reserve<Row>(table, count);
    ledger_.read_into<Row>(table, 0, {tables_.rows<Row>(table), count});
  }

  void copy_timeline() {
    // A running process may thin its timeline meanwhile, though never twice in quick succession.
    ledger::TimelineState state{};
    for (int attempts = is_running_ ? 20 : 1; attempts > 0; --attempts) {
      ledger_.refresh();
      state = ledger_.header().timeline;
      if (state.points == 0 || state.points > ledger::kMaxPoints) throw DamagedLedger("time");
      copy_rows<ledger::Point>(state.points_table(), state.points);
      const auto* const points = tables_.rows<ledger::Point>(state.points_table());
      copy_rows<Change>(state.changes_table(), points[state.points - 1].changes_end);
      ledger_.refresh();
      if (ledger_.header().timeline.thinnings == state.thinnings) break;
    }
    header_ = ledger_.header();
    header_.timeline = state;
  }

  // Checks the timeline, and returns what each site holds at its last point.
  std::vector<Count> replay_timeline() {
    const std::span changes = tables_.changes();
    std::vector<Count> held(tables_.sites().size());
    std::uint64_t next = 0;
    Level sum{};
    for (const auto& [level, changes_end] : tables_.points()) {
      if (changes_end < next || changes_end > changes.size()) throw DamagedLedger("time");
      for (; next < changes_end; ++next) {
        const Change change = changes[next];
        if (change.site >= held.size() || !is_possible(change.live())) throw DamagedLedger("sites");
        add_checked(sum.bytes,
                    change.bytes - std::exchange(held[change.site], change.live()).bytes);
      }
      if (level.bytes != sum.bytes || is_earlier(level, sum)) throw DamagedLedger("time");
      sum = level;
    }
    return held;
  }

  // A kill can fall between the stores of one event, so this works the open interval out again from
  // the sites, which are always whole.
  void reopen_interval(const std::vector<Count>& held) {
    Level& now = header_.now;
    Level& peak = header_.interval_peak;
    const std::uint64_t stated_bytes = std::exchange(now.bytes, 0);
    peak.bytes = 0;
    header_.rows[ledger::kTouched] = 0;
    for (std::uint32_t number = 0; number < held.size(); ++number) {
      ledger::Site& site = tables_.sites()[number];
      if (!is_possible(site.live())) {
        // A row can be copied as it changes, and a JVM's threads change its words one by one.
        if (!is_running_ && !is_java()) throw DamagedLedger("sites");
        site.freed = site.allocated;
      }
      const Count at_peak = site.live_at_interval_peak(header_.epoch);
      site.at_interval_peak = is_possible(at_peak) ? at_peak : site.live();
      add_checked(now.bytes, site.live().bytes);
      add_checked(peak.bytes, site.at_interval_peak.bytes);
      const bool is_touched = site.live() != held[number] || site.at_interval_peak != held[number];
      if (is_touched) tables_.append(ledger::kTouched, Change::of(number, held[number]));
      site.epoch = is_touched ? 1 : 0;
    }
    header_.epoch = 1;

    // The header's total is written after the site, so only a kill or a thread can leave it behind.
    const bool is_settled = !is_java() && header_.has_exited != 0 &&
                            header_.rows[ledger::kLogs] == 0 && header_.exited_in_recorder == 0;
    if (is_settled && now.bytes != stated_bytes) throw DamagedLedger("sites");
    now.moved_bytes += std::max(now.bytes, stated_bytes) - std::min(now.bytes, stated_bytes);

    // After a kill, the interval's peak can be one whose point was already written.
    const Level last = tables_.points().back().level;
    if (std::pair(peak.moved_bytes, peak.stack_bytes) <=
        std::pair(last.moved_bytes, last.stack_bytes))
      peak = last;
    move_up_to(last, peak);
    move_up_to(peak, now);
    aggregator_.resume(header_);
  }

  void apply_backlog() {
    std::vector<ledger::LoggedEvent> backlog;
    try {
      // If events were applied since the sites were copied, the logs no longer match them. Skip the
      // logs, which are then at most a tick old.
      const std::uint64_t moved_bytes = ledger_.header().now.moved_bytes;
      ledger_.refresh();
      if (ledger_.header().now.moved_bytes != moved_bytes) return;
      backlog = read_backlog(ledger_, Destination::sites);
    } catch (const DamagedLedger&) {
      if (!is_running_) throw;
    }
    for (const auto& [stamp, event] : backlog) {
      if (!can_apply(event)) {
        if (!is_running_) throw DamagedLedger("threads");
        continue;
      }
      if (header_.clock.is_counting != 0) {
        header_.now.instructions = std::max(header_.now.instructions, stamp - header_.clock.origin);
      }
      aggregator_.apply(tables_, event, weight_of(event));
    }
  }

  std::uint64_t weight_of(const Event& event) const {
    return ledger::blocks_per_sample(event.size, header_.sample_bytes);
  }

  bool can_apply(const Event& event) {
    if (event.site >= tables_.sites().size() || (event.size | header_.now.bytes) >> 56 != 0)
      return false;
    const Count live = tables_.sites()[event.site].live();
    const Count count = event.count(weight_of(event));
    return event.kind == Event::stack ||
           is_possible(event.kind == Event::allocation ? live + count : live - count);
  }

  LedgerReader& ledger_;
  bool is_running_;
  MemoryTables tables_;
  ledger::Header& header_ = tables_.header();
  ledger::Aggregator aggregator_;
};

}  // namespace

MemoryTables copy_ledger(LedgerReader& ledger, bool is_running) {
  return LedgerCopier(ledger, is_running).copy();
}

bool ends_with_garbage(const ledger::Header& header, bool is_running) {
  const bool has_collected = header.timeline.points > 1;
  return header.kind == ledger::Kind::java_objects && header.collections.has_last == 0 &&
         (!has_collected || (!is_running && header.collections.are_forced == 0));
}

std::vector<ledger::LoggedEvent> read_backlog(const LedgerReader& ledger, Destination destination) {
  using ledger::LoggedEvent;
  const ledger::Header& header = ledger.header();
  std::vector<LoggedEvent> events;
  std::uint32_t number = 0;
  for (const ledger::Log& log : ledger.read_all<ledger::Log>(ledger::kLogs)) {
    ++number;
    const std::uint64_t waiting = log.written - log.applied;
    if (waiting == 0) continue;
    if (!std::has_single_bit(log.capacity) || waiting > log.capacity ||
        events.size() + waiting > ledger.count<LoggedEvent>(ledger::kLoggedEvents)) {
      throw DamagedLedger("threads");
    }
    const std::vector<LoggedEvent> ring = ledger.read<LoggedEvent>(
        ledger::kLoggedEvents, log.first_event, std::uint64_t{log.first_event} + log.capacity);
    for (std::uint64_t next = log.applied; next != log.written; ++next) {
      const LoggedEvent& logged = ring[next & (log.capacity - 1)];
      const Event& event = logged.event;
      if ((event.site == 0) != (event.kind == Event::stack) ||
          event.site >= header.rows[ledger::kSites]) {
        throw DamagedLedger("threads");
      }
      const bool was_in_hand = header.applying.log == number && header.applying.position == next;
      if (!was_in_hand || !was_applied(ledger, event, destination)) events.push_back(logged);
    }
  }
  std::ranges::stable_sort(events, {}, &LoggedEvent::stamp);
  return events;
}

}  // namespace cairn
