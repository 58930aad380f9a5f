#include "record/ledger_reader/ledger_copy.h"

#include <algorithm>
#include <optional>

#include "ledger/aggregator.h"
#include "record/ledger_reader/logged_events.h"

namespace cairn {
namespace {

using ledger::Change;
using ledger::Count;
using ledger::Event;
using ledger::Level;

bool is_earlier(const Level& level, const Level& other) {
  return level.moved_bytes < other.moved_bytes || level.microseconds < other.microseconds ||
         level.instructions < other.instructions;
}

void move_up_to(const Level& earlier, Level& level) {
  level.moved_bytes = std::max(level.moved_bytes, earlier.moved_bytes);
  level.microseconds = std::max(level.microseconds, earlier.microseconds);
  level.instructions = std::max(level.instructions, earlier.instructions);
}

class LedgerCopier {
 public:
  LedgerCopier(LedgerReader& ledger, bool is_running) : ledger_(ledger), is_running_(is_running) {}

  MemoryTables copy() && {
    // A running process changes its sites while they are copied, so a block that moves from one to
    // another can be met twice. Its logs too may no longer match; they are at most a tick old, and
    // can be left out.
    bool is_plausible = false;
    for (int attempts = 12; attempts > 0; --attempts) {
      copy_tables();
      is_plausible = !is_running_ || is_java() || is_below_known_peak();
      if (is_plausible && (logged_ || attempts < 9)) break;
    }
    if (logged_) logged_->finish_batch(tables_);
    const std::vector<Count> held = replay_timeline();
    const bool is_open = is_java() ? ends_with_garbage(header_, is_running_) : is_plausible;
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

  // The bounds keep every sum within 64 bits. What was freed of a shared holding is below zero.
  bool is_possible(Count count) const {
    const auto is_within = [&](std::uint64_t value, unsigned bits) {
      return (header_.shared_holdings == 0 ? value : std::min(value, 0 - value)) >> bits == 0;
    };
    return is_within(count.bytes, 56) && is_within(count.blocks, 39) &&
           (count.blocks != 0 || count.bytes == 0 || header_.shared_holdings != 0);
  }

  static void add_checked(std::uint64_t& sum, std::uint64_t bytes) {
    sum += bytes;  // It may be below zero until all sites are in.
    if (std::min(sum, 0 - sum) >> 57 != 0) throw DamagedLedger("sites");
  }

  bool is_below_known_peak() {
    std::uint64_t known =
        std::max(header_.interval_peak.height(), ledger_.header().interval_peak.height());
    for (const ledger::Point& point : tables_.points())
      known = std::max(known, point.level.height());
    std::uint64_t now = header_.shared_bytes;
    std::uint64_t at_peak = header_.shared_bytes;
    for (const ledger::Site& site : tables_.sites()) {
      const Count live = is_possible(site.live()) ? site.live() : Count{};
      const Count saved = site.live_at_interval_peak(header_.epoch);
      now += live.bytes;
      at_peak += (is_possible(saved) ? saved : live).bytes;
    }
    return std::max(now, at_peak) <= known;
  }

  void copy_tables() {
    logged_.reset();
    copy_timeline();
    copy_rows<ledger::Site>(ledger::kSites, header_.rows[ledger::kSites]);
    try {
      logged_.emplace(ledger_);
    } catch (const DamagedLedger&) {
      if (!is_running_) throw;
    }
    ledger_.refresh();
    const std::uint32_t turns = ledger_.header().counting_turns;
    if (is_running_ && (turns != header_.counting_turns || turns % 2 != 0)) logged_.reset();
  }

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
    Level sum{.bytes = header_.shared_bytes};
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
    const std::uint64_t stated_bytes = std::exchange(now.bytes, header_.shared_bytes);
    peak.bytes = header_.shared_bytes;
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
    if (!logged_) return;
    header_.now.microseconds = std::max(header_.now.microseconds, logged_->microseconds());
    for (const auto& [stamp, event] : logged_->in_order(Destination::sites)) {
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
  std::optional<LoggedEvents> logged_;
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

}  // namespace cairn
