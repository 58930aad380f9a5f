#pragma once

#include <cstdint>
#include <string_view>

#include "guest/base/mutex.h"
#include "guest/recorder/journal.h"
#include "guest/recorder/ledger_file.h"
#include "guest/recorder/timeline.h"
#include "ledger/overhead.h"

namespace cairn::guest {

// Applies events to the ledger, one at a time and in their true order. Whoever calls it holds
// `mutex`, or is the only thread.
class Books {
 public:
  Mutex mutex;

  void start();

  [[gnu::always_inline]] void apply(const ledger::Event& event) {
    if (has_journal_or_clock_) [[unlikely]] {
      stamp_and_journal(event.kind, event.address, event.size, event.site, event.time);
      if (event.kind == ledger::Event::stack) return set_stack_bytes(event.size);
    }
    ledger::Header& header = own_ledger.header();
    ledger::Site& site = own_ledger.rows<ledger::Site>(ledger::kSites)[event.site];
    if (site.epoch != header.epoch) save(site, event.site);
    const std::uint64_t overhead = ledger::overhead_bytes(event.size, header.allocator);
    ledger::Level now = header.now;
    now.moved_bytes += event.size;

    if (event.kind == ledger::Event::allocation) {
      cpu::add_to_pair(&site.allocated, event.size, 1);
      now.bytes += event.size;
      now.overhead_bytes += overhead;
      if (now.height() > header.crest.height()) {
        header.crest = now;
        ledger::publish(header.epoch, header.epoch + 1);
      }
    } else {
      cpu::add_to_pair(&site.freed, event.size, event.count().blocks);
      site.short_lived_blocks += event.short_lived;
      now.bytes -= event.size;
      now.overhead_bytes -= overhead;
    }
    header.now.bytes = now.bytes;
    header.now.overhead_bytes = now.overhead_bytes;
    header.now.moved_bytes = now.moved_bytes;
    if (now.moved_bytes >= interval_ends_bytes_ && event.kind != ledger::Event::resize_from)
        [[unlikely]] {
      read_clock();
      close_interval();
    }
  }

  // Whether time has passed since the last event. Any thread may ask.
  bool is_behind() const { return ledger::load(*tick_) != ledger::load(seen_tick_); }
  // Call it before an event, once all earlier ones are applied.
  void catch_up();

  void add_mark(std::string_view name);

  Journal& journal() { return journal_; }

 private:
  [[gnu::always_inline]] void save(ledger::Site& site, std::uint32_t id) const {
    const ledger::Count live = site.live();
    if (site.epoch < interval_epoch_) [[unlikely]] {
      note_touched(ledger::Change::of(id, live));
    }
    site.at_crest = live;
    ledger::publish(site.epoch, own_ledger.header().epoch);
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }

  void stamp_and_journal(ledger::Event::Kind kind, std::uint64_t address, std::uint64_t size,
                         std::uint32_t site, std::uint64_t stamp);
  static void set_stack_bytes(std::uint64_t bytes);
  static void note_touched(ledger::Change before);
  static std::uint64_t microseconds_since_start();
  static void read_clock();
  void close_interval();
  void open_interval();

  // Other threads read these at every event, and the rest changes more often.
  alignas(64) const std::uint32_t* tick_ = nullptr;
  std::uint32_t seen_tick_ = 0;

  alignas(64) std::uint64_t interval_epoch_ = 0;
  std::uint64_t interval_ends_bytes_ = 0;
  std::uint64_t interval_ends_microseconds_ = 0;
  std::uint64_t interval_ends_instructions_ = 0;
  bool has_journal_or_clock_ = false;
  Journal journal_;
  Timeline timeline_;
};

inline constinit Books books;

}  // namespace cairn::guest
