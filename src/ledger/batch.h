#pragma once

// Counts a batch of logs into a ledger. Only the peak depends on the order of events, and the logs'
// windows show where it cannot be. So just the remaining windows are put in order, to find the
// peak's stamp. What came before that stamp is then applied in any order, and so is the rest.

#include <optional>
#include <utility>

#include "ledger/aggregator.h"

namespace cairn::ledger {

// The events of one log that have not been applied. There is at least one.
struct Backlog {
  const LoggedEvent* next;
  const LoggedEvent* end;
  const LogSummary* summary;  // Null unless it is of just these events.
  Log* log;
  std::uint32_t number;  // The log's, from 1.

  std::span<const LoggedEvent> events() const { return {next, end}; }
  const LoggedEvent* end_of(std::uint64_t stamp) const {
    return std::ranges::upper_bound(next, end, stamp, {}, &LoggedEvent::stamp);
  }
};

// Calls `visit(backlog, event)` for every event, by rising stamp. The backlogs are used up.
template <class Visit>
void merge_in_order(std::span<Backlog> heap, const Visit& visit) {
  const auto stamp_at = [&](std::size_t at) {
    return at < heap.size() ? heap[at].next->stamp : UINT64_MAX;
  };
  const auto sift_down = [&](std::size_t at) {
    for (std::size_t child = 2 * at + 1; child < heap.size(); at = child, child = 2 * at + 1) {
      if (stamp_at(child + 1) < stamp_at(child)) ++child;
      if (stamp_at(at) <= stamp_at(child)) return;
      std::swap(heap[at], heap[child]);
    }
  };
  for (std::size_t at = heap.size() / 2; at-- > 0;) sift_down(at);
  while (!heap.empty()) {
    const std::uint64_t until = std::min(stamp_at(1), stamp_at(2));
    Backlog& earliest = heap.front();
    const LoggedEvent* next = earliest.next;
    do {
      visit(earliest, *next);
    } while (++next != earliest.end && next->stamp <= until);
    earliest.next = next;
    if (next == earliest.end) {
      earliest = heap.back();
      heap = heap.first(heap.size() - 1);
    }
    sift_down(0);
  }
}

// Call this before an event or a sum of the log is applied; see Applying.
template <class Tables>
[[gnu::always_inline]] inline void note_applying(Tables& tables, const Backlog& backlog,
                                                 std::uint32_t site) {
  Header& header = tables.header();
  // While `log` is 0, cairn ignores the other fields, which are being rewritten.
  publish(header.applying.log, 0);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  const Site& before = tables.template rows<Site>(kSites)[site];
  header.applying.allocated = before.allocated;
  header.applying.freed = before.freed;
  header.applying.short_lived_blocks = before.short_lived_blocks;
  header.applying.site = site;
  header.applying.journal_written = header.journal_written;
  header.applying.position = backlog.log->applied + backlog.log->sums_applied;
  publish(header.applying.log, backlog.number);
  std::atomic_signal_fence(std::memory_order_seq_cst);
}

// Applies the events up to a stamp, with no regard to other logs.
template <class Tables>
void apply_through(std::uint64_t stamp, Backlog& backlog, Tables& tables, Aggregator& aggregator) {
  Log& log = *backlog.log;
  const LoggedEvent* const end = backlog.end_of(stamp);
  if (backlog.summary != nullptr && backlog.summary->sum_count != 0 && end == backlog.end &&
      log.applied == 0) {
    while (log.sums_applied < backlog.summary->sum_count) {
      const SiteSum& sum = backlog.summary->sums[log.sums_applied];
      note_applying(tables, backlog, sum.site);
      aggregator.add(tables, sum);
      publish(log.sums_applied, log.sums_applied + 1);
    }
    publish(log.applied, log.batch_end);
    backlog.next = end;
  }
  for (; backlog.next != end; ++backlog.next) {
    SiteSum sum{.site = backlog.next->event.site};
    sum.add(backlog.next->event);
    note_applying(tables, backlog, sum.site);
    aggregator.add(tables, sum);
    publish(log.applied, log.applied + 1);
  }
}

// Does what is left of the header's plan for a batch. After a kill, cairn calls this too.
template <class Tables>
void finish_batch(std::span<Backlog> backlogs, Tables& tables, Aggregator& aggregator) {
  Header& header = tables.header();
  BatchPlan& plan = header.batch;
  if (plan.step == BatchPlan::before_peak) {
    for (Backlog& backlog : backlogs) apply_through(plan.peak_stamp, backlog, tables, aggregator);
    Aggregator::note_peak(header, plan.peak);
    publish(plan.step, BatchPlan::after_peak);
  }
  for (Backlog& backlog : backlogs) apply_through(UINT64_MAX, backlog, tables, aggregator);
  header.now = plan.end;
  publish(plan.step, BatchPlan::done);
}

// Finds where in a batch the heap is highest. Levels here are relative to that at the start.
class BatchPlanner {
 public:
  // With `may_skip`, a window is not put in order unless it could raise the peak by this part.
  static constexpr std::uint64_t kSkippedPart = 128;

  // Writes the header's plan. It declines, with false, if the batch moves over `most_bytes`, since
  // the timeline would then lack detail. `scratch` has room for as many backlogs.
  bool plan(Header& header, std::span<const Backlog> backlogs, Backlog* scratch,
            std::uint64_t most_bytes, bool may_skip) {
    header.batch.end = level_at(UINT64_MAX, header, backlogs);
    if (header.batch.end.moved_bytes - header.now.moved_bytes > most_bytes) return false;
    add_up_windows(backlogs);
    const std::optional<std::uint64_t> peak = find_peak(header, backlogs, scratch, may_skip);
    if (peak) header.batch.peak = level_at(*peak, header, backlogs);
    for (const Backlog& backlog : backlogs) {
      backlog.log->batch_end =
          backlog.log->applied + static_cast<std::uint32_t>(backlog.events().size());
    }
    header.batch.peak_stamp = peak.value_or(0);
    publish(header.batch.step, peak ? BatchPlan::before_peak : BatchPlan::after_peak);
    return true;
  }

  // How many events it has put in order so far.
  std::uint64_t ordered_events() const { return ordered_events_; }

 private:
  static Level level_at(std::uint64_t stamp, const Header& header,
                        std::span<const Backlog> backlogs) {
    Level level = header.now;
    for (const Backlog& backlog : backlogs) {
      if (backlog.summary != nullptr && backlog.end[-1].stamp <= stamp) {
        backlog.summary->change.apply_to(level);
        continue;
      }
      LevelChange change{};
      for (const LoggedEvent& logged : std::span(backlog.next, backlog.end_of(stamp))) {
        change.add(logged.event, header.allocator);
      }
      change.apply_to(level);
    }
    return level;
  }

  // Adds up all threads' windows, as if each thread reached its highest at the same moment.
  void add_up_windows(std::span<const Backlog> backlogs) {
    std::uint64_t first = UINT64_MAX;
    std::uint64_t last = 0;
    for (const Backlog& backlog : backlogs) {
      first = std::min(first, backlog.next->stamp);
      last = std::max(last, backlog.end[-1].stamp);
    }
    bits_ = window_bits(first, last);
    first_window_ = first >> bits_;
    windows_ = {};
    for (const Backlog& backlog : backlogs) {
      Window own{backlog.next->stamp, 0, 0};
      const auto append = [&](const Window& next) {
        if ((next.stamp ^ own.stamp) >> bits_ != 0) add(std::exchange(own, {next.stamp, 0, 0}));
        own.append(next.net_bytes, next.highest_bytes);
      };
      if (const LogSummary* summary = backlog.summary) {
        std::for_each_n(summary->windows.begin(), summary->window_count, append);
      } else {
        for (const auto& [stamp, event] : backlog.events()) {
          append({stamp, event.growth_bytes(), event.growth_bytes()});
        }
      }
      add(own);
    }
  }

  void add(const Window& own) {
    // The limit is for a log that the program has written over.
    Window& all = windows_[std::min((own.stamp >> bits_) - first_window_, kMostWindows - 1)];
    all.net_bytes += own.net_bytes;
    all.highest_bytes += own.highest_bytes;
  }

  std::optional<std::uint64_t> find_peak(Header& header, std::span<const Backlog> backlogs,
                                         Backlog* scratch, bool may_skip) {
    const auto start = static_cast<std::int64_t>(header.now.height());
    best_ = static_cast<std::int64_t>(header.interval_peak.height()) - start;
    peak_stamp_.reset();
    // The heap really is at a window's end level, so a window that stays below any of those is out.
    std::int64_t level = 0;
    for (const Window& window : windows_) best_ = std::max(best_, (level += window.net_bytes) - 1);

    level = 0;
    for (std::uint64_t index = 0; index < kMostWindows; ++index) {
      const std::int64_t bound = level + windows_[index].highest_bytes;
      const std::uint64_t first = (first_window_ + index) << bits_;
      const std::uint64_t last = first + (std::uint64_t{1} << bits_) - 1;
      if (bound > best_ + (may_skip ? (start + best_) / std::int64_t{kSkippedPart} : 0)) {
        put_in_order(backlogs, scratch, first, last, level);
      } else if (bound > best_) {
        header.most_unordered_bytes =
            std::max(header.most_unordered_bytes, static_cast<std::uint64_t>(start + bound));
      }
      note_level(level += windows_[index].net_bytes, last);
    }
    return peak_stamp_;
  }

  void put_in_order(std::span<const Backlog> backlogs, Backlog* scratch, std::uint64_t first,
                    std::uint64_t last, std::int64_t level) {
    std::size_t count = 0;
    for (Backlog part : backlogs) {
      if (first != 0) part.next = part.end_of(first - 1);
      part.end = part.end_of(last);
      if (part.next != part.end) scratch[count++] = part;
      ordered_events_ += part.events().size();
    }
    // Events with one stamp take effect together.
    std::uint64_t stamp = first;
    merge_in_order({scratch, count}, [&](const Backlog& /*part*/, const LoggedEvent& logged) {
      if (logged.stamp != stamp) note_level(level, std::exchange(stamp, logged.stamp));
      level += logged.event.growth_bytes();
    });
    note_level(level, stamp);
  }

  void note_level(std::int64_t level, std::uint64_t stamp) {
    if (level <= best_) return;
    best_ = level;
    peak_stamp_ = stamp;
  }

  std::array<Window, kMostWindows> windows_{};
  unsigned bits_ = 0;
  std::uint64_t first_window_ = 0;
  std::int64_t best_ = 0;
  std::optional<std::uint64_t> peak_stamp_;
  std::uint64_t ordered_events_ = 0;
};

}  // namespace cairn::ledger
