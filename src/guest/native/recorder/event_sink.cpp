#include "guest/native/recorder/event_sink.h"

#include "guest/native/attach/attach.h"
#include "guest/native/recorder/recorder.h"

namespace cairn::guest {

std::uint64_t EventSink::read_time() {
  return (monotonic_nanoseconds() - recorder.file.header().start_nanoseconds) / 1000;
}

bool EventSink::start() {
  *this = {};
  tick_ = &recorder.session.shared().tick;
  seen_tick_ = ledger::load(*tick_);
  has_journal_ = recorder.settings().journal;
  journal_room_ends_ = ledger::kJournalEntries;
  is_detailed_ = has_journal_ || recorder.settings().needs_clock() || recorder.sampler.is_on();
  if (recorder.settings().needs_clock()) recorder.clock.open_ledger();
  return aggregator_.start(recorder.file);
}

// Waits if cairn has fallen behind in reading. `fill` writes the entry in place: a copy of one that
// was just built, field by field, would stall on those stores.
template <class Fill>
[[gnu::always_inline]] inline void EventSink::write_journal(ledger::JournalEntry::Kind kind,
                                                            const Fill& fill) {
  constexpr std::uint32_t kEntriesAhead = 16;
  if (!has_journal_) return;
  ledger::Header& header = recorder.file.header();
  const std::uint32_t written = header.journal_written;
  const std::uint32_t slot = written % ledger::kJournalEntries;
  if (written == journal_room_ends_ && !wait_for_journal_room()) return;
  if (!recorder.file.reserve<ledger::JournalEntry>(ledger::kJournal, slot + 1)) {
    has_journal_ = false;
    return recorder.stop_for_full_ledger();
  }
  ledger::JournalEntry* const entry =
      recorder.file.rows<ledger::JournalEntry>(ledger::kJournal) + slot;
  __builtin_prefetch(entry + kEntriesAhead, 1);  // cairn's core has read it since.
  entry->kind = kind;
  entry->instructions = header.clock.origin + header.now.instructions;
  fill(*entry);
  ledger::publish(header.journal_written, written + 1);
  if ((written + 1) % (ledger::kJournalEntries / 2) == 0) recorder.session.wake_launcher();
}

[[gnu::always_inline]] inline void EventSink::write_journal(const ledger::Event& event) {
  write_journal(ledger::JournalEntry::of_event, [&](ledger::JournalEntry& entry) {
    entry.event = {event.address, event.size,           event.site,
                   event.kind,    event.is_short_lived, event.is_announced};
  });
}

void EventSink::apply_in_detail(const ledger::Event& event, std::uint64_t stamp) {
  if (recorder.clock.is_counting()) {
    ledger::Header& header = recorder.file.header();
    const std::uint64_t now = (stamp != 0 ? stamp : recorder.clock.read()) - header.clock.origin;
    if (now > interval_ends_instructions_) {
      close_interval();
      interval_ends_instructions_ = now + aggregator_.spacing().instructions;
    }
    header.now.instructions = std::max(header.now.instructions, now);
  }
  write_journal(event);
  apply(recorder.file, event,
        ledger::blocks_per_sample(event.size, recorder.settings().sample_bytes));
}

void EventSink::apply_in_order(std::span<ledger::Backlog> backlogs) {
  using namespace ledger;
  LedgerFile& file = recorder.file;
  merge_in_order(backlogs, [&](const Backlog& backlog, const LoggedEvent& logged) {
    note_applying(file, backlog, logged.event.site);
    is_detailed_ ? apply_in_detail(logged.event, logged.stamp) : apply(file, logged.event);
    publish(backlog.log->applied, backlog.log->applied + 1);
  });
}

void EventSink::apply_planned(std::span<ledger::Backlog> backlogs) {
  ledger::finish_batch(backlogs, recorder.file, aggregator_);
  if (aggregator_.is_interval_full(recorder.file.header())) close_full_interval();
}

void EventSink::catch_up() {
  // With threads, the tick is left for one that will start a batch.
  if (is_single_threaded()) note_tick(ledger::load(*tick_));
  const std::uint64_t microseconds = read_time();
  microseconds > recorder.file.header().now.microseconds
      ? catch_up_to(microseconds)
      : set_time(recorder.file.header().now.microseconds);
}

void EventSink::catch_up_to(std::uint64_t microseconds) {
  if (microseconds <= recorder.file.header().now.microseconds) return;
  // The interval is closed first, so that its points get the time of their events, and not that of
  // the pause after them.
  if (microseconds >= interval_ends_microseconds_ && !recorder.clock.is_counting()) {
    close_interval();
    interval_ends_microseconds_ = microseconds + aggregator_.spacing().microseconds;
  }
  set_time(microseconds);
}

void EventSink::add_mark(std::string_view name) {
  LedgerFile& file = recorder.file;
  ledger::Header& header = file.header();
  if (header.rows[ledger::kMarks] == ledger::kMaxMarks) {
    ++header.gaps.dropped_marks;
    return;
  }
  catch_up();
  close_interval();
  ledger::Mark mark{header.now};
  if (recorder.clock.is_counting()) {
    mark.level.instructions = recorder.clock.read() - header.clock.origin;
  }
  if (!file.append_text({name.data(), std::min(name.size(), ledger::kLongestMark)}, mark.name) ||
      !file.append(ledger::kMarks, mark)) {
    recorder.stop_for_full_ledger();
  }
}

void EventSink::note_fork(std::uint32_t child_ledger) {
  write_journal(ledger::JournalEntry::of_fork,
                [&](ledger::JournalEntry& entry) { entry.child_ledger = child_ledger; });
}

void EventSink::note_inherited(const ledger::Event& event) { write_journal(event); }

void EventSink::set_time(std::uint64_t microseconds) {
  ledger::Header& header = recorder.file.header();
  header.now.microseconds = microseconds;
  const bool has_stopped = header.clock.stop_reason != ledger::ClockStopReason::none;
  write_journal(ledger::JournalEntry::of_tick, [&](ledger::JournalEntry& entry) {
    entry.tick = {microseconds, has_stopped};
  });
}

[[gnu::noinline]] void EventSink::close_full_interval() {
  // Logged events may have waited long, so date them at the previous tick and not at the present.
  if (is_single_threaded() || !recorder.session.is_launcher_alive()) {
    set_time(read_time());
  }
  close_interval();
  stop_if_abandoned();
}

void EventSink::close_interval() {
  if (this_process.status != Status::recording || !aggregator_.close_interval(recorder.file)) {
    return recorder.stop_for_full_ledger();
  }
  const ledger::Level& now = recorder.file.header().now;
  interval_ends_microseconds_ = now.microseconds + aggregator_.spacing().microseconds;
  interval_ends_instructions_ = now.instructions + aggregator_.spacing().instructions;
}

bool EventSink::wait_for_journal_room() {
  const ledger::Header& header = recorder.file.header();
  while (has_journal_) {
    const std::uint32_t read = ledger::load(header.journal_read);
    journal_room_ends_ = read + ledger::kJournalEntries;
    if (journal_room_ends_ != header.journal_written) return true;
    recorder.session.wake_launcher();
    futex_wait(header.journal_read, read, 100);
    // If cairn has been killed, the sites are still counted.
    has_journal_ = recorder.session.is_launcher_alive();
  }
  return false;
}

}  // namespace cairn::guest
