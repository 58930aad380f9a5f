#include "guest/recorder/journal.h"

#include "guest/base/system.h"
#include "guest/recorder/launcher_link.h"
#include "guest/recorder/ledger_file.h"
#include "guest/recorder/state.h"

namespace cairn::guest {

void Journal::start() {
  is_on_ = launcher.settings().journal;
  room_ends_ = ledger::kJournalEvents;
}

[[gnu::noinline]] void Journal::write(ledger::Event::Kind kind, std::uint64_t address,
                                      std::uint64_t size, std::uint32_t site) {
  ledger::Header& header = own_ledger.header();
  const std::uint32_t written = header.journal_written;
  const std::uint32_t slot = written % ledger::kJournalEvents;
  if (written == room_ends_ && !wait_for_room()) return;
  if (!own_ledger.reserve<ledger::Event>(ledger::kJournal, slot + 1)) {
    is_on_ = false;
    stop_recording(own_ledger.trouble());
    return;
  }
  const std::uint64_t time = launcher.settings().count_instructions
                                 ? header.clock.origin + header.now.instructions
                                 : header.now.microseconds;
  own_ledger.rows<ledger::Event>(ledger::kJournal)[slot] = {time, address, size, site, kind};
  ledger::publish(header.journal_written, written + 1);
  if ((written + 1) % (ledger::kJournalEvents / 2) == 0) launcher.wake();
}

bool Journal::wait_for_room() {
  const ledger::Header& header = own_ledger.header();
  while (is_on_) {
    const std::uint32_t read = ledger::load(header.journal_read);
    room_ends_ = read + ledger::kJournalEvents;
    if (room_ends_ != header.journal_written) return true;
    launcher.wake();
    futex_wait(header.journal_read, read, 100);
    // The books go on without it.
    is_on_ = launcher.is_alive();
  }
  return false;
}

}  // namespace cairn::guest
