#include "record/scan/scanner.h"

#include "analysis/scans.h"
#include "base/monotonic_clock.h"
#include "ledger/object_graph.h"
#include "record/ledger_reader/folder_access.h"
#include "record/scan/java_scan.h"
#include "record/scan/scan_copy.h"

namespace cairn {
namespace {

std::string why_not_scanned(const ledger::Header& header, Ending ending) {
  if (header.stop_reason != ledger::StopReason::none) return "recording had stopped";
  if (ending.kind == Ending::Kind::exited) {
    if (header.kind == ledger::Kind::java_objects)
      return "the JVM halted, or could not write its graph";
    return "the program ended by a raw system call, or from within an allocation";
  }
  return "the program was killed";
}

const char* why_unscannable(const ledger::Settings& settings, const ledger::Header& header) {
  if (header.stop_reason != ledger::StopReason::none) return "recording had stopped";
  if (settings.sample_bytes != 0) return "--sample records too few of the blocks";
  if (settings.pages) return "--pages records no blocks";
  if (settings.needs_clock()) return "the program runs under --time-unit=i or --stacks";
  if (settings.jvm) return "a JVM is scanned only if --scan was given to cairn run or cairn attach";
  return nullptr;
}

}  // namespace

void Scanner::poll(LedgerReader& ledger) {
  // A growing heap soon asks again, and the earlier copy is then never read.
  constexpr std::uint64_t kPatienceNanoseconds = 500'000'000;
  const std::uint32_t step = ledger.header().scan_step;
  if (step == ledger::kScanAskedNearPeak) answer(ledger, Scan::Point::peak);
  // It came after cairn had given up.
  if (step == ledger::kCopyMade) ledger.signal(&ledger::Header::scan_step, ledger::kNoScan);
  if (step == ledger::kScanAskedAtExit) answer(ledger, Scan::Point::exit);
  if (job_ && job_->result.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
    finish_job();
  const auto found = scans_.find(ledger.number());
  if (job_ || found == scans_.end()) return;
  std::optional<Copy>& copy = found->second.unread_peak;
  if (copy && monotonic_nanoseconds() > copy->made_nanoseconds + kPatienceNanoseconds) {
    start_job(ledger.number(), copy);
  }
}

void Scanner::answer(LedgerReader& ledger, Scan::Point point) {
  Scans& scans = scans_[ledger.number()];
  // An exiting program waits, so that no copy outlives it and keeps its files busy.
  const auto read_now = [&](CopiedProcess& process) {
    scans.last = read(process, point);
    read_peak(ledger.number());
  };
  if (point == Scan::Point::peak) scans.peak_bytes = ledger.header().now.bytes;
  try {
    if (point == Scan::Point::peak)
      scans.unread_peak = {CopiedProcess::on_request(ledger), {}, monotonic_nanoseconds()};
    if (point == Scan::Point::exit) CopiedProcess::on_request(ledger, read_now);
    if (point == Scan::Point::snapshot) read_now(*CopiedProcess::of_running(ledger));
  } catch (const std::exception& error) {
    if (point == Scan::Point::peak) {
      finish_job();
      scans.unread_peak.reset();
    }
    (point == Scan::Point::peak ? scans.peak : scans.last) = failed_scan(point, error.what());
  }
  ledger.refresh();
}

void Scanner::read_peak(std::uint32_t ledger) {
  if (job_ && job_->ledger == ledger) finish_job();
  Scans& scans = scans_[ledger];
  if (scans.last && total_of(scans.last->scan).live.bytes >= scans.peak_bytes) {
    scans.peak.reset();
  } else if (scans.unread_peak) {
    scans.peak = read(*scans.unread_peak->process, Scan::Point::peak);
  }
  scans.unread_peak.reset();
}

void Scanner::scan_now(LedgerReader& ledger) {
  if (const char* const reason = why_unscannable(settings_, ledger.header())) {
    scans_[ledger.number()].last = failed_scan(Scan::Point::snapshot, reason);
  } else {
    answer(ledger, Scan::Point::snapshot);
  }
}

RawScan Scanner::read(CopiedProcess& copy, Scan::Point point) {
  try {
    return scan_copy(copy, data_.find(copy.memory(), copy.header().heap_copy), point,
                     settings_.is_attached);
  } catch (const std::exception& error) {
    return failed_scan(point, error.what());
  }
}

void Scanner::start_job(std::uint32_t ledger, std::optional<Copy>& copy) {
  Job& job = job_.emplace(Job{ledger, std::move(*copy)});
  copy.reset();
  try {
    // The symbolizer is for this thread alone.
    job.copy.modules = data_.find(job.copy.process->memory(), job.copy.process->header().heap_copy);
    job.result = std::async(std::launch::async, scan_copy, std::ref(*job.copy.process),
                            std::span(job.copy.modules), Scan::Point::peak, settings_.is_attached);
  } catch (const std::exception& error) {
    scans_[ledger].peak = failed_scan(Scan::Point::peak, error.what());
    job_.reset();
  }
}

void Scanner::finish_job() {
  if (!job_) return;
  scans_[job_->ledger].peak = job_->result.get();
  job_.reset();
}

void Scanner::read_java_graphs(const LedgerReader& ledger, bool is_running, Scans& scans) const {
  scans.last = scan_java_graph(folder_, ledger.number(), Scan::Point::exit);
  if (scans.last && ledger.header().is_detached != 0)
    scans.last->scan.point = Scan::Point::snapshot;
  scans.peak = scan_java_graph(folder_, ledger.number(), Scan::Point::peak);
  if (scans.peak)
    scans.peak_bytes =
        scans.peak->scan.failure.empty() ? total_of(scans.peak->scan).live.bytes : UINT64_MAX;
  if (is_running) return;
  for (const bool is_exit : {false, true})
    remove_in(folder_, ledger::graph_file_name(ledger.number(), is_exit));
}

std::vector<RawScan> Scanner::scans_of(const LedgerReader& ledger, Ending ending) {
  const bool is_running = ending.kind == Ending::Kind::running;
  Scans& scans = scans_[ledger.number()];
  if (settings_.jvm && settings_.scan) read_java_graphs(ledger, is_running, scans);
  read_peak(ledger.number());
  if (!scans.last && settings_.scan && !is_running && ending.kind != Ending::Kind::replaced) {
    scans.last = failed_scan(Scan::Point::exit, why_not_scanned(ledger.header(), ending));
  }

  std::vector<RawScan> all;
  for (std::optional<RawScan>* raw : {&scans.peak, &scans.last}) {
    if (*raw) all.push_back(is_running ? **raw : std::move(**raw));
  }
  if (!is_running) scans_.erase(ledger.number());
  return all;
}

}  // namespace cairn
