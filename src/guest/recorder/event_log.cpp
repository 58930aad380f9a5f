#include "guest/recorder/event_log.h"

#include <algorithm>

#include "guest/base/own_memory.h"
#include "guest/recorder/state.h"

namespace cairn::guest {
namespace {

// Every thread starts with 4 KiB. Busy ones get 256 KiB, since the books' cache lines move to
// another core with each merge.
constexpr std::uint32_t kSmallLog = 128;
constexpr std::uint32_t kLargeLog = 8192;
constexpr std::uint32_t kMostLargeLogs = 32;
constexpr std::uint32_t kMostLogs = 100'000;

// The unmerged part of one log.
struct Backlog {
  std::uint64_t time;  // Of its first event.
  const ledger::Event* events;
  ledger::Log* row;
  std::uint64_t next;
  std::uint64_t end;
  std::uint32_t mask;
  std::uint32_t number;

  const ledger::Event& first() const { return events[next & mask]; }
};

constinit Backlog* backlogs = nullptr;
constinit std::uint32_t large_logs = 0;

[[gnu::always_inline]] inline void apply_first(Backlog& backlog) {
  ledger::Header& header = own_ledger.header();
  const ledger::Event& event = backlog.first();
  // While `log` is 0 the record is being rewritten, and means nothing.
  ledger::publish(header.applying.log, 0);
  ledger::publish(header.applying.position, backlog.next);
  ledger::publish(header.applying.site_wear,
                  own_ledger.rows<ledger::Site>(ledger::kSites)[event.site].wear());
  ledger::publish(header.applying.journal_written, header.journal_written);
  ledger::publish(header.applying.log, backlog.number);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  books.apply(event);
  ledger::publish(backlog.row->applied, ++backlog.next);
}

void sift_down(std::span<Backlog> heap, std::size_t at) {
  for (std::size_t child = 2 * at + 1; child < heap.size(); at = child, child = 2 * at + 1) {
    if (child + 1 < heap.size() && heap[child + 1].time < heap[child].time) ++child;
    if (heap[at].time <= heap[child].time) return;
    std::swap(heap[at], heap[child]);
  }
}

}  // namespace

void EventLog::merge_all() {
  const std::uint64_t present = stamp();
  cpu::hold_later_loads();
  std::size_t count = 0;
  auto* logs = own_ledger.rows<ledger::Log>(ledger::kLogs);
  for (std::uint32_t index = 0; index < own_ledger.count(ledger::kLogs); ++index) {
    ledger::Log& log = logs[index];
    const std::uint64_t written = ledger::load(log.written);
    if (written == log.applied) continue;
    Backlog& backlog = backlogs[count++];
    backlog = {0,        own_ledger.rows<ledger::Event>(ledger::kLoggedEvents) + log.first_event,
               &log,     log.applied,
               written,  log.capacity - 1,
               index + 1};
    backlog.time = backlog.first().time;
  }

  for (std::size_t at = count / 2; at-- > 0;) sift_down({backlogs, count}, at);
  while (count != 0 && backlogs[0].time <= present) {
    std::uint64_t until = present;
    if (count > 1) until = std::min(until, backlogs[1].time);
    if (count > 2) until = std::min(until, backlogs[2].time);
    Backlog earliest = backlogs[0];
    do {
      apply_first(earliest);
    } while (earliest.next != earliest.end && (earliest.time = earliest.first().time) <= until);
    backlogs[0] = earliest.next != earliest.end ? earliest : backlogs[--count];
    sift_down({backlogs, count}, 0);
  }
}

void EventLog::forget_all() { large_logs = 0; }

void EventLog::release_all() {
  unmap(backlogs, kMostLogs);
  backlogs = nullptr;
}

bool EventLog::prepare_slowly() {
  const bool is_full = row_ == nullptr || written_ + 2 > ledger::load(row_->applied) + mask_ + 1;
  if (is_full || books.is_behind()) {
    books.mutex.lock();
  } else if (!books.mutex.try_lock()) {
    // The holder is probably merging this log too.
    merge_at_ = std::min(written_ + mask_ / 8, ledger::load(row_->applied) + mask_ + 1);
    return true;
  }
  bool is_ready = row_ != nullptr || open();
  while (is_ready) {
    merge_all();
    if (row_->applied == written_) break;
  }
  if (books.is_behind()) books.catch_up();
  is_ready = is_ready && enlarge();
  merge_at_ = is_ready ? written_ + mask_ / 2 : 0;
  books.mutex.unlock();
  return is_ready;
}

bool EventLog::open() {
  if (backlogs == nullptr) backlogs = map_private<Backlog>(kMostLogs);
  const std::uint32_t index = own_ledger.count(ledger::kLogs);
  if (backlogs == nullptr || index == kMostLogs) {
    stop_recording(backlogs == nullptr ? ledger::Trouble::no_memory
                                       : ledger::Trouble::too_many_threads);
    return false;
  }
  if (own_ledger.append(ledger::kLogs, ledger::Log{})) {
    row_ = own_ledger.rows<ledger::Log>(ledger::kLogs) + index;
    if (take_buffer(kSmallLog)) return true;
    row_ = nullptr;
  }
  stop_recording(own_ledger.trouble());
  return false;
}

bool EventLog::enlarge() {
  if (mask_ + 1 == kLargeLog || written_ < 2 * kLargeLog || large_logs == kMostLargeLogs) {
    return true;
  }
  ++large_logs;
  if (take_buffer(kLargeLog)) return true;
  stop_recording(own_ledger.trouble());
  return false;
}

// The log is empty.
bool EventLog::take_buffer(std::uint32_t capacity) {
  const std::uint32_t first = own_ledger.count(ledger::kLoggedEvents);
  if (!own_ledger.reserve<ledger::Event>(ledger::kLoggedEvents, first + capacity)) return false;
  own_ledger.header().rows[ledger::kLoggedEvents] = first + capacity;
  row_->first_event = first;
  row_->capacity = capacity;
  events_ = own_ledger.rows<ledger::Event>(ledger::kLoggedEvents) + first;
  mask_ = capacity - 1;
  return true;
}

}  // namespace cairn::guest
