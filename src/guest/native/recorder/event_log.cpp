#include "guest/native/recorder/event_log.h"

#include <span>

#include "guest/base/own_memory.h"
#include "guest/native/recorder/recorder.h"

namespace cairn::guest {
namespace {

using ledger::Backlog;
using ledger::kMostLogs;
using ledger::Log;
using ledger::LoggedEvent;

// A thread keeps its log while it is idle, so only so many get large ones.
constexpr std::uint32_t kMostThreadsWithLargeLogs = 256;
constexpr std::uint32_t kSmallLogsPerBatch = ledger::kLargeLog / ledger::kSmallLog / 2;
// Counting has fallen behind for good after so many slow batches in a row.
constexpr std::uint32_t kMostSlowBatches = 32;

Log& log_row(std::uint32_t number) { return recorder.file.rows<Log>(ledger::kLogs)[number]; }

LoggedEvent* events_of(const Log& log) {
  return recorder.file.rows<LoggedEvent>(ledger::kLoggedEvents) + log.first_event;
}

ledger::LogSummary* summary_of(const Log& log) {
  return reinterpret_cast<ledger::LogSummary*>(events_of(log) + log.capacity);
}

std::uint64_t bytes_of(const Log& log) {
  return ledger::rows_of_log(log.capacity) * sizeof(LoggedEvent);
}

}  // namespace

[[gnu::noinline]] bool EventLog::renew() {
  Logs& logs = recorder.logs;
  const HeldSignals held;
  const bool is_full = row_ != nullptr && written_ + 2 > capacity_;
  const bool is_late = recorder.events.is_behind();
  // Other threads seal their logs of this batch as soon as it ends, while this one seals its own.
  bool has_ended_batch = false;
  if (is_full && (has_large_logs_ || ++filled_logs_ % kSmallLogsPerBatch == 0)) {
    std::uint64_t open = batch_;
    has_ended_batch = ledger::replace(logs.batch_, open, batch_ + 1);
    has_large_logs_ = has_large_logs_ ||
                      ledger::increment(logs.threads_with_large_logs_) < kMostThreadsWithLargeLogs;
  }
  if (is_late) logs.start_batch_for_tick();
  if (row_ != nullptr) seal();
  // Unless time has passed, the batch that has just ended is left until its logs have summaries.
  if ((is_late || has_ended_batch) &&
      !logs.try_to_count_through(logs.batch() - (is_late ? 1 : 2))) {
    logs.give_way();
  }

  const std::uint32_t capacity = has_large_logs_ ? ledger::kLargeLog : ledger::kSmallLog;
  if (!logs.take_log(capacity, number_)) return false;
  row_ = &log_row(number_);
  events_ = events_of(*row_);
  capacity_ = capacity;
  // Whoever ends this batch must find the log open.
  do {
    row_->batch = batch_ = logs.batch();
    row_->microseconds = ledger::load(logs.microseconds_);
    std::atomic_ref(row_->state).store(Log::open);
  } while (batch_ != std::atomic_ref(logs.batch_).load());
  return true;
}

void EventLog::seal() {
  const bool is_summarized = capacity_ == ledger::kLargeLog && written_ >= ledger::kSmallLog &&
                             ledger::load(row_->applied) == 0 && !recorder.events.is_detailed();
  if (is_summarized)
    summary_of(*row_)->write({events_, written_}, recorder.file.header().allocator);
  recorder.logs.sealed_bytes_ += bytes_of(*row_);
  ledger::publish(row_->state, is_summarized ? Log::summarized : Log::sealed);
  row_ = nullptr;
  written_ = capacity_ = 0;
}

void Logs::start(bool stamps_are_cycles) {
  stamps_are_cycles_ = stamps_are_cycles;
  batch_ = counted_batch_ = batch_at_progress_ = 2;
  microseconds_ = sealed_bytes_ = 0;
  threads_with_large_logs_ = slow_batches_ = 0;
  unused_ = {};
}

void Logs::release() { unmap(std::exchange(backlogs_, nullptr), std::size_t{2} * kMostLogs); }

std::uint64_t Logs::counted_stamp() {
  if (recorder.settings().count_instructions) return recorder.clock.stamp();
  // The odd stamps are for an event that has to follow one that was nested in it.
  return 2 * ledger::increment(shared_counter_);
}

// False if recording has stopped.
bool Logs::take_log(std::uint32_t capacity, std::uint32_t& number) {
  UnusedLogs& list = unused_[capacity == ledger::kLargeLog ? 1 : 0];
  for (UnusedLogs head = ledger::load(list); head.first != 0;) {
    number = head.first - 1;
    if (ledger::replace(list, head, {ledger::load(log_row(number).next_unused), head.tag + 1})) {
      return true;
    }
  }
  LedgerFile& file = recorder.file;
  std::uint32_t first = 0;
  if (!file.claim<LoggedEvent>(ledger::kLoggedEvents, ledger::rows_of_log(capacity), first) ||
      !file.claim<Log>(ledger::kLogs, 1, number)) {
    const bool has_too_many = file.count(ledger::kLogs) == kMostLogs;
    stop_recording(has_too_many ? ledger::StopReason::too_many_threads : file.stop_reason());
    return false;
  }
  log_row(number).first_event = first;
  log_row(number).capacity = capacity;
  return true;
}

void Logs::give_back(Log& log, std::uint32_t number) {
  sealed_bytes_ -= bytes_of(log);
  ledger::publish(log.state, Log::unused);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  log.written = log.applied = log.sums_applied = log.batch_end = 0;
  UnusedLogs& list = unused_[log.capacity == ledger::kLargeLog ? 1 : 0];
  UnusedLogs head = ledger::load(list);
  do {
    ledger::publish(log.next_unused, head.first);
  } while (!ledger::replace(list, head, {number + 1, head.tag + 1}));
}

// A batch lies within one tick, and has its date.
void Logs::start_batch_for_tick() {
  const std::uint32_t tick = ledger::load(recorder.session.shared().tick);
  ledger::raise_to(microseconds_, recorder.events.read_time());
  ledger::increment(batch_);
  recorder.events.note_tick(tick);
}

bool Logs::try_to_count_through(std::uint64_t batch) {
  EventSink& sink = recorder.events;
  if (!sink.mutex.try_lock()) return false;
  count_through(batch);
  sink.mutex.unlock();
  return true;
}

// The thread that is counting may have lost its core, or may be waiting for cairn to read the
// journal. A pause lets it catch up. The larger the pile of logs, the longer, so that memory lasts.
void Logs::give_way() {
  constexpr std::int64_t kUsualStall = 4;
  constexpr std::int64_t kLongestPause = 8;
  constexpr std::int64_t kFreeMebibytes = 64;
  const auto stall = static_cast<std::int64_t>(batch() - ledger::load(batch_at_progress_));
  const std::int64_t excess = static_cast<std::int64_t>(sealed_bytes_ >> 20) - kFreeMebibytes;
  if (excess > 0 && recorder.settings().journal) {
    const Locked locked(recorder.events.mutex);
  } else if (excess > 0 || stall > kUsualStall) {
    sleep_for_milliseconds(std::max(excess, std::min(stall - kUsualStall, kLongestPause)));
  }
}

std::uint64_t Logs::count_all() {
  const std::uint64_t batch = ledger::increment(batch_);
  count_through(batch);
  return batch;
}

void Logs::count_through(std::uint64_t batch) {
  if (recorder.file.count(ledger::kLogs) == 0) return;
  if (backlogs_ == nullptr) backlogs_ = map_private<Backlog>(std::size_t{2} * kMostLogs);
  if (backlogs_ == nullptr) return stop_recording(ledger::StopReason::no_memory);
  ledger::Header& header = recorder.file.header();
  ledger::increment(header.counting_turns);
  if (batch <= counted_batch_ + 1) slow_batches_ = 0;
  for (std::span rest = collect_backlogs(batch); !rest.empty();) {
    const std::uint64_t oldest = rest.front().log->batch;
    std::size_t count = 1;
    while (count < rest.size() && rest[count].log->batch == oldest) ++count;
    count_batch(rest.first(count));
    rest = rest.subspan(count);
  }
  ledger::publish(header.applying.log, 0);
  counted_batch_ = std::max(counted_batch_, batch);
  // Otherwise a batch that has not been counted may have an earlier date.
  if (batch + 1 == this->batch()) recorder.events.catch_up_to(ledger::load(microseconds_));

  std::uint32_t number = 0;
  for (Log& log : recorder.file.all_rows<Log>(ledger::kLogs)) {
    if (ledger::load(log.state) > Log::open && log.applied == log.written) give_back(log, number);
    ++number;
  }
  ledger::increment(header.counting_turns);
}

// The oldest batch comes first.
std::span<Backlog> Logs::collect_backlogs(std::uint64_t batch) {
  std::size_t count = 0;
  std::uint32_t number = 0;
  for (Log& log : recorder.file.all_rows<Log>(ledger::kLogs)) {
    ++number;
    const Log::State state = ledger::load(log.state);
    if (state == Log::unused || ledger::load(log.batch) > batch) continue;
    const std::uint32_t written = ledger::load(log.written);
    // The batch of an empty log may still change.
    if (written == log.applied || log.batch > batch) continue;
    const bool has_summary = state == Log::summarized && log.applied == 0;
    backlogs_[count++] = {events_of(log) + log.applied, events_of(log) + written,
                          has_summary ? summary_of(log) : nullptr, &log, number};
  }
  const std::span backlogs(backlogs_, count);
  // Heapsort, since it needs no stack.
  const auto batch_of = [](const Backlog& backlog) { return backlog.log->batch; };
  std::ranges::make_heap(backlogs, {}, batch_of);
  std::ranges::sort_heap(backlogs, {}, batch_of);
  return backlogs;
}

void Logs::count_batch(std::span<Backlog> backlogs) {
  constexpr std::size_t kManyCores = 8;
  const std::uint64_t open = batch();
  ledger::publish(batch_at_progress_, open);
  EventSink& sink = recorder.events;
  std::uint64_t microseconds = UINT64_MAX;
  for (const Backlog& each : backlogs)
    microseconds = std::min(microseconds, each.log->microseconds);
  sink.catch_up_to(microseconds);
  const bool is_overloaded = slow_batches_ >= kMostSlowBatches;
  if (!sink.is_detailed() && planner_.plan(recorder.file.header(), backlogs, backlogs_ + kMostLogs,
                                           sink.interval_bytes(), is_overloaded)) {
    sink.apply_planned(backlogs);
  } else {
    sink.apply_in_order(backlogs);
  }
  if (!is_overloaded)
    slow_batches_ = backlogs.size() >= kManyCores && batch() != open ? slow_batches_ + 1 : 0;
}

}  // namespace cairn::guest
