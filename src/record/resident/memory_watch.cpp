#include "record/resident/memory_watch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "base/monotonic_clock.h"
#include "record/ledger_reader/ledger_notes.h"
#include "record/proc/remote_process.h"
#include "record/resident/estimate.h"

namespace cairn {
namespace {

std::int64_t live_bytes_at(const ledger::Level& level, const ledger::Header& header) {
  if (header.kind != ledger::Kind::heap_blocks) return 0;
  return static_cast<std::int64_t>(
      std::min(level.bytes + level.overhead_bytes, std::uint64_t{1} << 56));
}

std::int64_t read_high_water_mark(const std::filesystem::path& process_folder) {
  return static_cast<std::int64_t>(ProcStatus(process_folder).number("VmHWM")) * 1024;
}

Descriptor open_statm(const std::filesystem::path& process_folder) {
  return Descriptor(::open((process_folder / "statm").c_str(), O_RDONLY | O_CLOEXEC));
}

// Only the timeline is read. Copying a large ledger would use up the budget of many seconds.
ledger::Level highest_level_since(std::uint64_t microseconds, const LedgerReader& ledger) {
  const ledger::Header& header = ledger.header();
  ledger::Level highest{};
  const auto consider = [&](const ledger::Level& level) {
    if (level.microseconds >= microseconds && level.bytes > highest.bytes) highest = level;
  };
  consider(header.interval_peak);
  try {
    ledger.scan<ledger::Point>(header.timeline.points_table(), 0,
                               std::min(header.timeline.points, ledger::kMaxPoints),
                               [&](const ledger::Point& point) { consider(point.level); });
  } catch (const DamagedLedger&) {
    // The damage is reported when the process's ledger is read.
  }
  return highest;
}

}  // namespace

MemoryWatch::MemoryWatch(const std::filesystem::path& folder, LedgerReader& ledger)
    : ledger_(ledger),
      ledger_path_(folder / std::to_string(ledger.number())),
      pid_(ledger.header().pid),
      process_folder_(proc_folder(pid_)),
      totals_(open_statm(process_folder_)) {}

std::optional<RssCounters> MemoryWatch::read_counters() {
  std::optional<RssCounters> counters = read_statm();
  if (counters || !totals_) return counters;
  // The thread that was being watched has ended, but others may go on.
  const std::filesystem::path folder = memory_folder_of(pid_);
  if (folder == process_folder_) return std::nullopt;
  process_folder_ = folder;
  totals_ = open_statm(folder);
  return read_statm();
}

std::optional<RssCounters> MemoryWatch::read_statm() {
  const std::int64_t page = ::getpagesize();
  std::array<char, 160> text{};
  if (::pread(totals_.get(), text.data(), text.size() - 1, 0) <= 0) return std::nullopt;
  char* next = text.data();
  const std::int64_t mapped = std::strtoll(next, &next, 10) * page;
  const std::int64_t resident = std::strtoll(next, &next, 10) * page;
  const std::int64_t shared = std::strtoll(next, &next, 10) * page;
  if (resident == 0) return std::nullopt;

  std::int64_t ledger_bytes = counters_ ? counters_->ledger_bytes : 0;
  if (struct stat file{}; (!counters_ || counters_->shared_bytes != shared) &&
                          ::stat(ledger_path_.c_str(), &file) == 0) {
    ledger_bytes = file.st_blocks * 512;
  }
  ledger_.refresh();
  most_resident_bytes_ = std::max(most_resident_bytes_, resident);
  return RssCounters{resident - shared, shared, ledger_bytes,
                     live_bytes_at(ledger_.header().now, ledger_.header()), mapped};
}

std::uint64_t MemoryWatch::microseconds() const {
  const std::uint64_t now = monotonic_nanoseconds();
  const std::uint64_t age = (now - std::min(now, ledger_.header().start_nanoseconds)) / 1000;
  return entries_.empty() ? age : std::max(age, entries_.back().sample.microseconds);
}

// A process that rises and falls is often back where it was at its highest.
const SmapsSnapshot& MemoryWatch::nearest_snapshot() const {
  return distance_between(latest_->totals, *counters_) <=
                 distance_between(highest_.totals, *counters_)
             ? *latest_
             : highest_;
}

MemoryWatch::Entry MemoryWatch::estimated(const SmapsSnapshot& snapshot,
                                          const RssCounters& counters, std::uint64_t microseconds) {
  MemorySample sample = estimate_split(snapshot, counters).split;
  sample.microseconds = microseconds;
  return {sample, counters, distance_between(snapshot.totals, counters)};
}

void MemoryWatch::read_rss() {
  const std::optional<RssCounters> before = std::exchange(counters_, read_counters());
  if (!counters_ || !latest_) return;
  if (!before || distance_between(*before, *counters_) != 0) moved_microseconds_ = microseconds();
  add_missed_peak();
  add(estimated(nearest_snapshot(), *counters_, microseconds()));
}

// The kernel remembers the most that was ever resident, though not where. Memory that came and went
// since the last reading counts as heap as far as the heap rose, and beyond that as other mappings.
void MemoryWatch::add_missed_peak() {
  constexpr std::uint64_t kPauseMicroseconds = 90'000;
  const std::uint64_t now = microseconds();
  if (now < peak_checked_microseconds_ + kPauseMicroseconds) return;
  const std::uint64_t since = std::exchange(peak_checked_microseconds_, now);
  const std::int64_t seen = most_resident_bytes_;
  const std::int64_t enough = std::max<std::int64_t>(4 << 20, seen / 16);
  const std::int64_t mark = read_high_water_mark(process_folder_);
  if (mark < seen + enough) return;
  // It may simply have gone on rising.
  if (!read_counters() || mark < most_resident_bytes_ + enough) return;
  most_resident_bytes_ = mark;

  const ledger::Level highest =
      highest_level_since(since - std::min(since, kPauseMicroseconds), ledger_);
  const std::int64_t rise = mark - counters_->resident_bytes();
  const std::int64_t blocks = std::clamp<std::int64_t>(
      live_bytes_at(highest, ledger_.header()) - counters_->live_bytes, 0, rise);
  const std::uint64_t time = blocks > 0 ? std::min(highest.microseconds, microseconds()) : now;
  Entry peak = estimated(nearest_snapshot(), *counters_, time);
  peak.sample.heap_bytes += static_cast<std::uint64_t>(blocks);
  // What is left may be no more than the recorder's index of those blocks.
  peak.sample.anonymous_bytes += static_cast<std::uint64_t>(
      std::max<std::int64_t>(rise - blocks - blocks / latest_->heap_per_shadow, 0));
  peak.distance = 0;

  // Samples may have been taken since the blocks were freed.
  const auto first_later = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return entry.sample.microseconds > time; });
  const std::vector<Entry> later(first_later, entries_.end());
  entries_.erase(first_later, entries_.end());
  add(peak);
  for (const Entry& entry : later) add(entry);
}

MemoryWatch::Need MemoryWatch::need() const {
  constexpr std::int64_t kMiB = 1 << 20;
  constexpr std::uint64_t kRecentMicroseconds = 100'000;
  if (!counters_) return {};
  const std::int64_t resident = counters_->resident_bytes();
  if (!latest_) return {false, resident > 8 * kMiB, resident};

  const std::int64_t highest = highest_.totals.resident_bytes();
  const std::int64_t guessed = estimate_split(highest_, *counters_).guessed_bytes;
  const bool is_pressing =
      resident > highest + 4 * kMiB && (guessed > highest / 2 || resident > 4 * highest);
  const bool is_recent = microseconds() < latest_->split.microseconds + kRecentMicroseconds;
  const std::int64_t enough =
      is_recent ? std::max(2 * kMiB, resident / 4) : std::max(kMiB / 4, resident / 64);
  const std::int64_t change = distance_between(latest_->totals, *counters_);
  const bool is_resting_high = resident > highest + std::max(2 * kMiB, highest / 10) &&
                               microseconds() > moved_microseconds_ + kRecentMicroseconds;
  return {is_resting_high, is_pressing, is_pressing || change > enough ? change : 0};
}

void MemoryWatch::take_snapshot() {
  const std::optional<RssCounters> before = read_counters();
  if (!before) return;
  // A folder in a container is reached through a descriptor, which has the name that smaps gives.
  std::error_code is_no_link;
  const std::filesystem::path folder = read_symlink(ledger_path_.parent_path(), is_no_link);
  std::optional<SmapsSnapshot> snapshot =
      read_smaps(process_folder_, ledger_.header(),
                 is_no_link ? ledger_path_ : folder / ledger_path_.filename(), *before,
                 latest_ ? latest_->heap_addresses : std::vector<std::uint64_t>());
  // /proc/PID/smaps is out of reach, as after a change of user. The counters alone could be another
  // process's.
  if (!snapshot) totals_ = {};
  counters_ = read_counters();
  // Pages whose block was freed meanwhile would be mistaken for other mappings.
  const std::int64_t slight = before->resident_bytes() / 16;
  if (!snapshot || !counters_ || counters_->live_bytes < before->live_bytes - slight ||
      counters_->mapped_bytes < before->mapped_bytes - slight ||
      counters_->private_bytes < before->private_bytes - slight) {
    return;
  }

  snapshot->split.microseconds = microseconds();
  if (latest_) snapshot->unattributed_before = unattributed_bytes_of(*latest_);
  for (Entry& entry : entries_) {
    if (entry.sample.microseconds >= latest_->split.microseconds &&
        distance_between(snapshot->totals, entry.counters) < entry.distance) {
      entry = estimated(*snapshot, entry.counters, entry.sample.microseconds);
    }
  }
  add({snapshot->split, snapshot->totals, 0});
  has_changed_ = true;
  if (snapshot->totals.resident_bytes() >= highest_.totals.resident_bytes()) highest_ = *snapshot;
  latest_ = std::move(snapshot);
}

void MemoryWatch::add(const Entry& entry) {
  const auto append = [&](const Entry& next) {
    if (entries_.empty() || entries_.back().sample.microseconds / stretch_microseconds_ !=
                                next.sample.microseconds / stretch_microseconds_) {
      entries_.push_back(next);
    } else if (next.sample.resident_bytes() > entries_.back().sample.resident_bytes()) {
      entries_.back() = next;
    }
  };
  has_changed_ |= entry.sample.resident_bytes() != newest_.resident_bytes();
  newest_ = entry.sample;
  append(entry);
  while (entries_.size() >= kMostMemorySamples) {
    stretch_microseconds_ *= 2;
    for (const Entry& old : std::exchange(entries_, {})) append(old);
  }
}

std::vector<MemorySample> MemoryWatch::samples() const {
  std::vector<MemorySample> samples;
  samples.reserve(entries_.size() + 1);
  for (const Entry& entry : entries_) samples.push_back(entry.sample);
  if (!samples.empty() && samples.back().microseconds < newest_.microseconds) {
    samples.push_back(newest_);
  }
  return samples;
}

}  // namespace cairn
