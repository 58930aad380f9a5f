#include "guest/native/scan/scan_requests.h"

#include "guest/base/mutex.h"
#include "guest/native/process/own_process.h"
#include "guest/native/scan/heap_copy.h"

namespace cairn::guest {
namespace {

// A scan is made once the heap has grown by a quarter, which bounds the cost of them all. 3% is
// enough if the last was long ago, or if the heap has fallen by a quarter since, as it may then
// have other owners. If both hold, any rise is.
struct PeakScans {
  std::uint64_t scanned_bytes = 0;
  std::uint64_t overdue_bytes = 0;
  std::uint64_t affordable_nanoseconds = 0;
};
constinit PeakScans peak_scans;

// False if cairn has gone, or takes too long.
bool await_step_after(std::uint32_t step) {
  constexpr std::uint64_t kPatienceNanoseconds = 60'000'000'000;
  std::uint32_t& shared = recorder.file.header().scan_step;
  ledger::publish(shared, step);
  recorder.session.wake_launcher();
  const std::uint64_t give_up = monotonic_nanoseconds() + kPatienceNanoseconds;
  while (ledger::load(shared) == step) {
    if (!recorder.session.is_launcher_alive() || monotonic_nanoseconds() > give_up) {
      ledger::publish(least_bytes_to_scan, UINT64_MAX);
      return !ledger::replace(shared, step, std::uint32_t{ledger::kNoScan});
    }
    futex_wait(shared, step, 100);
  }
  return true;
}

// The caller has taken `is_asking_for_scan`.
void ask_for_scan(ledger::ScanStep request, std::uintptr_t held_block) {
  ledger::Header& header = recorder.file.header();
  header.scan_thread = static_cast<std::uint32_t>(sys(SYS_gettid));
  if (!await_step_after(request) || ledger::load(header.scan_step) != ledger::kThreadsStopped) {
    return;
  }
  header.scan_result =
      static_cast<std::int32_t>(make_heap_copy(held_block, request == ledger::kScanAskedAtExit));
  await_step_after(ledger::kCopyMade);
}

bool take_turn_to_ask() { return !std::atomic_ref(this_process.is_asking_for_scan).exchange(true); }

}  // namespace

[[gnu::noinline]] void count_for_scan() {
  const HeldSignals held;
  uncounted_bytes.store(0, std::memory_order_relaxed);
  recorder.logs.try_to_count_all();
}

[[gnu::noinline]] void note_heap_has_fallen() {
  const std::uint64_t scanned = ledger::load(peak_scans.scanned_bytes);
  ledger::publish(fallen_bytes, 0);
  if (ledger::load(least_bytes_to_scan) == UINT64_MAX) return;
  ledger::publish(least_bytes_to_scan, scanned + 1);
  ledger::publish(peak_scans.overdue_bytes, scanned + scanned / 32);
}

[[gnu::noinline]] void consider_scan_near_peak(std::uintptr_t freed_block) {
  const ledger::Header& header = recorder.file.header();
  const std::uint64_t bytes = ledger::load(header.now.bytes);
  const std::uint64_t now = header.start_nanoseconds + ledger::load(header.now.microseconds) * 1000;
  if (bytes < ledger::load(peak_scans.overdue_bytes) &&
      now < ledger::load(peak_scans.affordable_nanoseconds)) {
    return;
  }
  // The child of a vfork shares this memory, and a fork in progress holds the allocator's locks.
  if (this_thread.is_resizing || this_thread.is_forking || own_pid() != header.pid) return;
  const HeldSignals held;
  if (!take_turn_to_ask()) return;
  ledger::publish(peak_scans.scanned_bytes, bytes);
  ledger::publish(fallen_bytes, bytes - bytes / 4);
  ledger::publish(least_bytes_to_scan, bytes + bytes / 32);
  ledger::publish(peak_scans.overdue_bytes, bytes + bytes / 4);
  const std::uint64_t began = monotonic_nanoseconds();
  ask_for_scan(ledger::kScanAskedNearPeak, freed_block);
  // Besides the pause, each page costs a fault when it is next written: about 0.5 ns a byte.
  const std::uint64_t ended = monotonic_nanoseconds();
  ledger::publish(peak_scans.affordable_nanoseconds, ended + 10 * (ended - began + bytes / 2));
  ledger::publish(this_process.is_asking_for_scan, false);
}

void scan_at_exit() {
  constexpr int kMostWaits = 10'000;
  if (this_process.status != Status::recording) return;
  const HeldSignals held;
  const ScopedActivity scope(Activity::in_recorder);
  for (int waits = 0; !take_turn_to_ask(); ++waits) {
    if (waits == kMostWaits) return;
    sleep_for_milliseconds(1);
  }
  ask_for_scan(ledger::kScanAskedAtExit, 0);
}

}  // namespace cairn::guest
