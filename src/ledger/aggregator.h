#pragma once

#include <atomic>

#include "ledger/timeline.h"

namespace cairn::ledger {

// Applies events to a ledger. The recorder does that as the program runs, and cairn does it for the
// events that were still logged when the process ended.
//
// Time is cut into intervals, and each gives the timeline a point for its peak and one for its end.
// Knowing who held the peak costs no copy of the sites: a new high only raises the header's epoch,
// and before a site first changes in a new epoch, it saves what it holds.
class Aggregator {
 public:
  // Makes the timeline's first point from what the sites hold, and opens an interval.
  template <class Tables>
  bool start(Tables& tables) {
    PointWriter timeline(tables, {});
    const Site* sites = tables.template rows<Site>(kSites);
    for (std::uint32_t site = 1; site < tables.header().rows[kSites]; ++site) {
      if (sites[site].live() != Count{}) timeline.add_change(site, sites[site].live());
    }
    timeline.add_point(tables.header().now);
    open_interval(tables.header());
    return timeline.commit();
  }

  // Carries on with an open interval, in which just the sites of the header's epoch have changed.
  void resume(Header& header) {
    interval_epoch_ = header.epoch;
    note_if_peak(header, header.now);
  }

  // For events in their true order. True if the interval is long enough, in bytes moved, to be
  // closed. The event counts `weight` times, which is more than once only if it is a sample.
  template <class Tables>
  [[gnu::always_inline]] bool apply(Tables& tables, const Event& event, std::uint64_t weight = 1) {
    Header& header = tables.header();
    if (event.kind == Event::stack) [[unlikely]] {
      header.now.stack_bytes = event.size;
      note_if_peak(header, header.now);
      return false;
    }
    Site& site = tables.template rows<Site>(kSites)[event.site];
    if (site.epoch != header.epoch) save(tables, site, event.site);

    const Count count = event.count(weight);
    const std::uint64_t overhead = overhead_bytes(event.size, header.allocator) * weight;
    Level now = header.now;
    now.moved_bytes += count.bytes;
    if (event.kind == Event::allocation) {
      add_in_one_store(site.allocated, count);
      now.bytes += count.bytes;
      now.overhead_bytes += overhead;
      note_if_peak(header, now);
    } else {
      add_in_one_store(site.freed, count);
      site.short_lived_blocks += event.is_short_lived * weight;
      now.bytes -= count.bytes;
      now.overhead_bytes -= overhead;
    }
    header.now.bytes = now.bytes;
    header.now.overhead_bytes = now.overhead_bytes;
    header.now.moved_bytes = now.moved_bytes;
    return now.moved_bytes >= interval_ends_bytes_ && event.kind != Event::resize_from;
  }

  // For events in any order, among which the heap is known to reach no new high. The header's level
  // is left to the caller.
  template <class Tables>
  [[gnu::always_inline]] void add(Tables& tables, const SiteSum& sum) {
    Site& site = tables.template rows<Site>(kSites)[sum.site];
    if (site.epoch != tables.header().epoch) save(tables, site, sum.site);
    add_in_one_store(site.allocated, sum.allocated());
    add_in_one_store(site.freed, sum.freed());
    site.short_lived_blocks += sum.short_lived_blocks;
  }

  // The sites now hold what they did at this level, which is the interval's highest.
  [[gnu::always_inline]] static void note_peak(Header& header, const Level& now) {
    header.interval_peak = now;
    publish(header.epoch, header.epoch + 1);
  }

  bool is_interval_full(const Header& header) const {
    return header.now.moved_bytes >= interval_ends_bytes_;
  }

  // Adds the interval's points to the timeline, and opens the next.
  template <class Tables>
  bool close_interval(Tables& tables) {
    Header& header = tables.header();
    const std::span touched(tables.template rows<Change>(kTouched), header.rows[kTouched]);
    const Site* sites = tables.template rows<Site>(kSites);
    PointWriter timeline(tables);
    const auto add_point = [&](const Level& level, const auto& held_by) {
      for (Change& before : touched) {
        const Count held = held_by(sites[before.site]);
        if (held == before.live()) continue;
        timeline.add_change(before.site, held);
        before = Change::of(before.site, held);
      }
      timeline.add_point(level);
    };
    const auto differs_from_now = [&now = header.now](const Level& level) {
      return level.moved_bytes != now.moved_bytes || level.height() != now.height();
    };

    const Level last = timeline.points().back().level;
    const Level& peak = header.interval_peak;
    const bool has_peak = peak.height() > last.height() && differs_from_now(peak);
    if (has_peak) {
      add_point(peak, [&](const Site& site) { return site.live_at_interval_peak(header.epoch); });
    }
    if (has_peak || !touched.empty() || differs_from_now(last)) {
      add_point(header.now, [](const Site& site) { return site.live(); });
      if (has_failed_ || !budget_.commit(tables, timeline)) return false;
    }
    header.rows[kTouched] = 0;
    open_interval(header);
    return true;
  }

  // How long an interval should be by now, on each axis.
  const Level& spacing() const { return budget_.spacing(); }

 private:
  // Bytes and blocks change together, so that a kill at any instruction leaves sums that add up.
  [[gnu::always_inline]] static void add_in_one_store(Count& sum, Count added) {
    using Pair [[gnu::vector_size(16), gnu::may_alias]] = std::uint64_t;
    auto* const words = static_cast<volatile Pair*>(static_cast<void*>(&sum));
    *words = *words + Pair{added.bytes, added.blocks};
  }

  [[gnu::always_inline]] static void note_if_peak(Header& header, const Level& now) {
    if (now.height() > header.interval_peak.height()) note_peak(header, now);
  }

  template <class Tables>
  [[gnu::always_inline]] void save(Tables& tables, Site& site, std::uint32_t number) {
    const Count live = site.live();
    if (site.epoch < interval_epoch_) [[unlikely]] {
      note_touched(tables, Change::of(number, live));
    }
    site.at_interval_peak = live;
    publish(site.epoch, tables.header().epoch);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  template <class Tables>
  [[gnu::noinline]] void note_touched(Tables& tables, Change before) {
    if (tables.append(kTouched, before)) return;
    // The caller learns of the full table when it closes the interval, which it now does at once.
    has_failed_ = true;
    interval_ends_bytes_ = 0;
  }

  void open_interval(Header& header) {
    publish(header.epoch, header.epoch + 1);
    header.interval_peak = header.now;
    interval_epoch_ = header.epoch;
    interval_ends_bytes_ = header.now.moved_bytes + spacing().moved_bytes;
  }

  std::uint64_t interval_epoch_ = 0;
  std::uint64_t interval_ends_bytes_ = 0;
  bool has_failed_ = false;
  TimelineBudget budget_;
};

}  // namespace cairn::ledger
