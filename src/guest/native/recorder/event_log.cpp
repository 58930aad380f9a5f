#include "guest/native/recorder/event_log.h"

#include <span>

#include "guest/base/own_memory.h"
#include "guest/native/recorder/recorder.h"

namespace cairn::guest {

// The part of one log that has not been merged.
struct LogMerger::Backlog {
  std::uint64_t stamp;  // Of its first event.
  const ledger::LoggedEvent* events;
  ledger::Log* row;
  std::uint64_t next;
  std::uint64_t end;
  std::uint32_t mask;
  std::uint32_t number;

  const ledger::LoggedEvent& first() const { return events[next & mask]; }
};

namespace {

// Every thread starts with 4 KiB. Busy ones get 256 KiB, since each merge moves the sites' cache
// lines to another core.
constexpr std::uint32_t kSmallLog = 128;
constexpr std::uint32_t kLargeLog = 8192;
constexpr std::uint32_t kMostLargeLogs = 32;
constexpr std::uint32_t kMostLogs = 100'000;

template <bool kIsDetailed>
[[gnu::always_inline]] inline void apply_first(LogMerger::Backlog& backlog) {
  LedgerFile& file = recorder.file;
  ledger::Header& header = file.header();
  const auto& [stamp, event] = backlog.first();
  // While `log` is 0, cairn ignores the other fields, which are being rewritten.
  ledger::publish(header.applying.log, 0);
  ledger::publish(header.applying.position, backlog.next);
  ledger::publish(header.applying.site_event_sum,
                  file.rows<ledger::Site>(ledger::kSites)[event.site].event_sum());
  ledger::publish(header.applying.journal_written, header.journal_written);
  ledger::publish(header.applying.log, backlog.number);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  if constexpr (kIsDetailed) {
    recorder.events.apply_in_detail(event, stamp);
  } else {
    recorder.events.apply(file, event);
  }
  ledger::publish(backlog.row->applied, ++backlog.next);
}

// The backlogs form a binary heap, with the earliest stamp on top.
void sift_down(std::span<LogMerger::Backlog> heap, std::size_t at) {
  for (std::size_t child = 2 * at + 1; child < heap.size(); at = child, child = 2 * at + 1) {
    if (child + 1 < heap.size() && heap[child + 1].stamp < heap[child].stamp) ++child;
    if (heap[at].stamp <= heap[child].stamp) return;
    std::swap(heap[at], heap[child]);
  }
}

}  // namespace

std::uint64_t LogMerger::counted_stamp() {
  return recorder.settings().count_instructions ? recorder.clock.stamp()
                                                : ledger::increment(shared_counter_);
}

void LogMerger::merge_all() {
  const std::uint64_t present = stamp();
  cpu::hold_later_loads();
  std::size_t count = 0;
  std::uint32_t number = 0;
  for (ledger::Log& log : recorder.file.all_rows<ledger::Log>(ledger::kLogs)) {
    ++number;
    const std::uint64_t written = ledger::load(log.written);
    if (written == log.applied) continue;
    const auto* events = recorder.file.rows<ledger::LoggedEvent>(ledger::kLoggedEvents);
    Backlog& backlog = backlogs_[count++];
    backlog = {0, events + log.first_event, &log, log.applied, written, log.capacity - 1, number};
    backlog.stamp = backlog.first().stamp;
  }
  recorder.events.is_detailed() ? merge<true>(count, present) : merge<false>(count, present);
}

template <bool kIsDetailed>
void LogMerger::merge(std::size_t count, std::uint64_t present) {
  Backlog* const heap = backlogs_;
  for (std::size_t at = count / 2; at-- > 0;) sift_down({heap, count}, at);
  while (count != 0 && heap[0].stamp <= present) {
    std::uint64_t until = present;
    if (count > 1) until = std::min(until, heap[1].stamp);
    if (count > 2) until = std::min(until, heap[2].stamp);
    Backlog earliest = heap[0];
    do {
      apply_first<kIsDetailed>(earliest);
    } while (earliest.next != earliest.end && (earliest.stamp = earliest.first().stamp) <= until);
    heap[0] = earliest.next != earliest.end ? earliest : heap[--count];
    sift_down({heap, count}, 0);
  }
}

bool LogMerger::prepare() {
  if (backlogs_ == nullptr) backlogs_ = map_private<Backlog>(kMostLogs);
  return backlogs_ != nullptr;
}

bool LogMerger::grant_large_log() {
  if (large_logs_ == kMostLargeLogs) return false;
  ++large_logs_;
  return true;
}

void LogMerger::release() { unmap(std::exchange(backlogs_, nullptr), kMostLogs); }

[[gnu::noinline]] bool EventLog::make_room() {
  EventSink& sink = recorder.events;
  const bool is_full = row_ == nullptr || written_ + 2 > ledger::load(row_->applied) + mask_ + 1;
  if (is_full || sink.is_behind()) {
    sink.mutex.lock();
  } else if (!sink.mutex.try_lock()) {
    // Whoever holds the mutex is merging, and probably empties this log too.
    merge_at_ = std::min(written_ + mask_ / 8, ledger::load(row_->applied) + mask_ + 1);
    return true;
  }
  bool is_ready = row_ != nullptr || open();
  while (is_ready) {
    recorder.logs.merge_all();
    if (row_->applied == written_) break;
  }
  if (sink.is_behind()) sink.catch_up();
  const bool is_busy = mask_ + 1 == kSmallLog && written_ >= 2 * kLargeLog;
  if (is_ready && is_busy && recorder.logs.grant_large_log()) is_ready = take_buffer(kLargeLog);
  merge_at_ = is_ready ? written_ + mask_ / 2 : 0;
  sink.mutex.unlock();
  return is_ready;
}

bool EventLog::open() {
  const std::uint32_t index = recorder.file.count(ledger::kLogs);
  if (index == kMostLogs) {
    stop_recording(ledger::StopReason::too_many_threads);
  } else if (!recorder.logs.prepare()) {
    stop_recording(ledger::StopReason::no_memory);
  } else if (!recorder.file.append(ledger::kLogs, ledger::Log{})) {
    recorder.stop_for_full_ledger();
  } else {
    row_ = recorder.file.rows<ledger::Log>(ledger::kLogs) + index;
    if (!take_buffer(kSmallLog)) row_ = nullptr;
  }
  return row_ != nullptr;
}

// The log must be empty.
bool EventLog::take_buffer(std::uint32_t capacity) {
  LedgerFile& file = recorder.file;
  const std::uint32_t first = file.count(ledger::kLoggedEvents);
  if (!file.reserve<ledger::LoggedEvent>(ledger::kLoggedEvents, first + capacity)) {
    recorder.stop_for_full_ledger();
    return false;
  }
  file.header().rows[ledger::kLoggedEvents] = first + capacity;
  row_->first_event = first;
  row_->capacity = capacity;
  events_ = file.rows<ledger::LoggedEvent>(ledger::kLoggedEvents) + first;
  mask_ = capacity - 1;
  return true;
}

}  // namespace cairn::guest
