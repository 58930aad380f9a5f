#include "record/session/collector.h"
#include "ledger/shared_word.h"
#include "record/ledger_reader/code_importer.h"
#include "record/ledger_reader/ledger_notes.h"

namespace cairn {

void Collector::note_awaited_ending(Ending ending, const ProcessState& last_state) {
  processes_seen_.note_ending(std::exchange(awaited_pid_, 0), monotonic_nanoseconds(), ending,
                              last_state);
}

void Collector::follow_until(const std::function<bool()>& is_done) {
  // Ticks at a small part of the youngest process's age, since its timeline shows no finer detail.
  constexpr std::uint64_t kTicksPerAge = 128;
  constexpr std::uint64_t kLongestTick = 100'000'000;
  ledger::Session& session = folder_.session();
  // With samples, waking up often would be much of the whole cost.
  const std::uint64_t shortest_tick = folder_.settings().sample_bytes == 0 ? 1'000'000 : 25'000'000;
  for (std::uint64_t next_tick = 0;;) {
    const std::uint32_t wake_count = ledger::load(session.wake_count);
    poll();
    if (is_done()) return;
    if (monotonic_nanoseconds() >= repeated_.due_nanoseconds) {
      repeated_.job();
      repeated_.due_nanoseconds = monotonic_nanoseconds() + repeated_.pause_nanoseconds;
    }
    const std::uint64_t now = monotonic_nanoseconds();
    const std::uint64_t tick =
        std::clamp((now - newest_start_) / kTicksPerAge, shortest_tick, kLongestTick);
    if (now >= next_tick) ledger::increment(session.tick);
    if (now >= next_tick || now + tick < next_tick) next_tick = now + tick;
    folder_.wait(wake_count, std::chrono::nanoseconds(next_tick - now));
  }
}

void Collector::poll() {
  // Check the locks first and read the notices afterwards, so that whatever a process did before it
  // let go of its ledger, such as a fork, is seen.
  std::vector<std::uint32_t> unused;
  open_new_ledgers();
  for (const auto& [number, followed] : ledgers_) {
    if (!followed.ledger.is_in_use()) unused.push_back(number);
  }
  open_new_ledgers();  // Again, for a child that was forked just before its parent let go.
  processes_seen_.read_notices(folder_.session());
  if (processes_seen_.take_has_new_endings()) note_late_endings();
  for (auto& [number, followed] : ledgers_) {
    followed.ledger.refresh();
    add_to_process_table(followed);
    hold_new_modules(followed);
    follower_.poll(followed.ledger);
  }
  for (const std::uint32_t number : unused) {
    if (finish(ledgers_.at(number))) ledgers_.erase(number);
  }
  if (sampler_) sampler_->poll();
  processes_seen_.forget_the_settled(monotonic_nanoseconds());
}

void Collector::note_late_endings() {
  std::erase_if(unexplained_, [&](const auto& entry) {
    const auto& [number, process] = entry;
    const Ending ending = processes_seen_.ending_of(process.pid, process.start_nanoseconds);
    if (ending.kind == Ending::Kind::unknown) return false;
    LedgerNotes notes = read_notes(folder_.path(), number);
    notes.ending = ending;
    if (ended_.has(number)) write_notes(folder_.path(), number, notes);
    return true;
  });
}

bool Collector::has_processes() const {
  return !ledgers_.empty() || processes_seen_.awaits_a_program(monotonic_nanoseconds()) ||
         (folder_.settings().jvm && !folder_.settings().is_attached && pending_jvms_.are_any()) ||
         ledger::load(folder_.session().ledgers_ready) != ledgers_seen_;
}

void Collector::for_each_running(const std::function<void(LedgerReader&)>& visit) {
  if (sampler_) sampler_->save();
  for (auto& [number, followed] : ledgers_) {
    if (followed.is_listed) visit(followed.ledger);
  }
}

void Collector::open_new_ledgers() {
  const std::uint32_t ready = ledger::load(folder_.session().ledgers_ready);
  if (std::exchange(ledgers_seen_, ready) == ready) return;
  for (const std::uint32_t number : list_ledgers(folder_.path())) {
    if (ledgers_.contains(number)) continue;
    if (std::optional<LedgerReader> ledger = LedgerReader::open(folder_.path(), number)) {
      ended_.note_sources(*ledger);
      ledgers_.emplace(number, Followed{std::move(*ledger)});
      newest_start_ = monotonic_nanoseconds();
    }
  }
}

void Collector::hold_new_modules(Followed& followed) {
  LedgerReader& ledger = followed.ledger;
  const std::uint32_t count = ledger.header().rows[ledger::kModules];
  std::uint32_t& held = followed.modules_held;
  if (held == count) return;
  const auto row = [&] { return ledger.read_one<ledger::Module>(ledger::kModules, held); };
  try {
    // A row is read twice, since the copy that has the flag may have older values of the rest.
    for (; held < count && row().is_written != 0; ++held)
      symbolizer_.hold(read_module(ledger, row()));
  } catch (const DamagedLedger&) {
    held = count;  // The follower reports it, when it reads the same rows.
  }
  ledger.signal(&ledger::Header::modules_held, held);
}

void Collector::add_to_process_table(Followed& followed) {
  if (followed.is_listed || followed.ledger.header().pid == 0) return;
  // The pid is written last, and so the rest is there now.
  followed.ledger.refresh();
  const ledger::Header& header = followed.ledger.header();
  if (outer_pid_of_) {
    followed.ledger.signal(&ledger::Header::outer_pid, outer_pid_of_(header.pid));
    followed.ledger.signal(&ledger::Header::outer_parent_pid, outer_pid_of_(header.parent_pid));
    followed.ledger.refresh();
  }
  followed.pid = header.pid;
  followed.start_nanoseconds = std::min(header.start_nanoseconds, monotonic_nanoseconds());
  processes_seen_.note_ledger(header, followed.start_nanoseconds);
  followed.is_listed = true;
  if (sampler_) sampler_->watch(followed.ledger);
}

bool Collector::finish(Followed& followed) {
  const ledger::Header& header = followed.ledger.header();
  const std::uint32_t number = followed.ledger.number();
  if (!followed.is_listed) {
    follower_.discard(followed.ledger);
    ended_.drop(followed.ledger);
    return true;
  }
  if (!processes_seen_.note_release(followed.pid, followed.start_nanoseconds, header)) return false;
  Ending ending = processes_seen_.ending_of(followed.pid, followed.start_nanoseconds);
  ending = ending_stated_in(header).value_or(ending);
  const bool is_awaited = awaited_pid_ != 0 && followed.pid == awaited_pid_;
  if (ending.kind == Ending::Kind::unknown && is_awaited) return false;
  LedgerNotes notes{ending, monotonic_nanoseconds()};
  if (header.end_nanoseconds != 0) {
    notes.end_nanoseconds = std::min(notes.end_nanoseconds, header.end_nanoseconds);
  }
  if (sampler_) notes.memory = sampler_->release(number);
  write_notes(folder_.path(), number, notes);
  if (ending.kind == Ending::Kind::unknown) {
    constexpr std::size_t kMostUnexplained = 256;
    if (unexplained_.size() == kMostUnexplained) unexplained_.erase(unexplained_.begin());
    unexplained_[number] = {followed.pid, followed.start_nanoseconds};
  }
  follower_.finish(followed.ledger, ending, notes.end_nanoseconds);
  ended_.keep(followed.ledger);
  return true;
}

}  // namespace cairn
