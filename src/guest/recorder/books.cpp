#include "guest/recorder/books.h"

#include "guest/recorder/code_map.h"
#include "guest/recorder/instruction_clock.h"
#include "guest/recorder/launcher_link.h"
#include "guest/recorder/state.h"

namespace cairn::guest {

void Books::start() {
  *this = {};
  tick_ = &launcher.session().tick;
  seen_tick_ = ledger::load(*tick_);
  journal_.start();
  has_journal_or_clock_ = journal_.is_on() || launcher.settings().needs_clock();
  if (launcher.settings().needs_clock()) instruction_clock.open_ledger();
  if (!timeline_.start()) stop_recording(own_ledger.trouble());
  open_interval();
}

void Books::catch_up() {
  ledger::publish(seen_tick_, ledger::load(*tick_));
  const std::uint64_t microseconds = microseconds_since_start();
  // The point bears the time of the events that led to it, not that of the pause after them.
  if (microseconds >= interval_ends_microseconds_ && !instruction_clock.is_counting()) {
    close_interval();
    interval_ends_microseconds_ = microseconds + timeline_.spacing_microseconds();
  }
  own_ledger.header().now.microseconds = microseconds;
  if (journal_.is_on() && launcher.settings().count_instructions) {
    const bool has_stopped = own_ledger.header().clock.trouble != ledger::ClockTrouble::none;
    journal_.write(ledger::Event::tick, microseconds, has_stopped ? 1 : 0, 0);
  }
}

// An event that was not logged has no stamp.
[[gnu::noinline]] void Books::stamp_and_journal(ledger::Event::Kind kind, std::uint64_t address,
                                                std::uint64_t size, std::uint32_t site,
                                                std::uint64_t stamp) {
  if (instruction_clock.is_counting()) {
    ledger::Header& header = own_ledger.header();
    const std::uint64_t now = (stamp != 0 ? stamp : instruction_clock.read()) - header.clock.origin;
    if (now > interval_ends_instructions_) {
      close_interval();
      interval_ends_instructions_ = now + timeline_.spacing_instructions();
    }
    header.now.instructions = std::max(header.now.instructions, now);
  }
  if (journal_.is_on()) journal_.write(kind, address, size, site);
}

void Books::set_stack_bytes(std::uint64_t bytes) {
  ledger::Header& header = own_ledger.header();
  header.now.stack_bytes = bytes;
  if (header.now.height() <= header.crest.height()) return;
  header.crest = header.now;
  ledger::publish(header.epoch, header.epoch + 1);
}

void Books::add_mark(std::string_view name) {
  ledger::Header& header = own_ledger.header();
  if (header.rows[ledger::kMarks] == ledger::kMaxMarks) {
    ++header.gaps.dropped_marks;
    return;
  }
  catch_up();
  close_interval();
  ledger::Mark mark{header.now};
  if (instruction_clock.is_counting()) {
    mark.level.instructions = instruction_clock.read() - header.clock.origin;
  }
  const Locked locked(tables_mutex);
  if (!own_ledger.append_text({name.data(), std::min(name.size(), ledger::kLongestMark)},
                              mark.name) ||
      !own_ledger.append(ledger::kMarks, mark)) {
    stop_recording(own_ledger.trouble());
  }
}

void Books::note_touched(ledger::Change before) {
  if (!own_ledger.append(ledger::kTouched, before)) stop_recording(own_ledger.trouble());
}

std::uint64_t Books::microseconds_since_start() {
  return (monotonic_nanoseconds() - own_ledger.header().start_nanoseconds) / 1000;
}

void Books::read_clock() {
  // Logged events may have waited for a long time, and then the last tick is nearer the truth.
  if (is_single_threaded() || !launcher.is_alive()) {
    own_ledger.header().now.microseconds = microseconds_since_start();
  }
}

void Books::close_interval() {
  if (this_process.status == Status::recording && timeline_.close_interval()) {
    open_interval();
  } else {
    stop_recording(own_ledger.trouble());
  }
}

void Books::open_interval() {
  ledger::Header& header = own_ledger.header();
  ledger::publish(header.epoch, header.epoch + 1);
  header.crest = header.now;
  interval_epoch_ = header.epoch;
  interval_ends_bytes_ = header.now.moved_bytes + timeline_.spacing_bytes();
  interval_ends_microseconds_ = header.now.microseconds + timeline_.spacing_microseconds();
  interval_ends_instructions_ = header.now.instructions + timeline_.spacing_instructions();
}

}  // namespace cairn::guest
