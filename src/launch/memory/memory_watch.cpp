#include "launch/memory/memory_watch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cstdio>

#include "launch/ledger_notes.h"
#include "launch/memory/estimate.h"
#include "launch/recording_folder.h"

namespace cairn {

MemoryWatch::MemoryWatch(const std::filesystem::path& folder, LedgerReader& ledger)
    : ledger_(ledger),
      ledger_path_(folder / std::to_string(ledger.number())),
      status_(::open(fmt::format("/proc/{}/statm", ledger.header().pid).c_str(),
                     O_RDONLY | O_CLOEXEC)) {}

std::optional<Glance> MemoryWatch::read_glance() {
  constexpr std::int64_t kPage = 4096;
  std::array<char, 160> text{};
  struct stat file {};
  if (::pread(status_.get(), text.data(), text.size() - 1, 0) <= 0 ||
      ::stat(ledger_path_.c_str(), &file) != 0) {
    return std::nullopt;
  }
  char* next = text.data();
  const std::int64_t mapped = std::strtoll(next, &next, 10) * kPage;
  const std::int64_t resident = std::strtoll(next, &next, 10) * kPage;
  const std::int64_t shared = std::strtoll(next, &next, 10) * kPage;
  if (resident == 0) return std::nullopt;  // It has ended.

  ledger_.refresh();
  const ledger::Header& header = ledger_.header();
  const std::uint64_t live =
      header.allocator == ledger::Allocator::pages
          ? 0
          : std::min(header.now.bytes + header.now.overhead_bytes, std::uint64_t{1} << 56);
  return Glance{resident - shared, shared, file.st_blocks * 512, static_cast<std::int64_t>(live),
                mapped};
}

std::uint64_t MemoryWatch::microseconds() const {
  const std::uint64_t now = monotonic_nanoseconds();
  const std::uint64_t age = (now - std::min(now, ledger_.header().start_nanoseconds)) / 1000;
  return entries_.empty() ? age : std::max(age, entries_.back().sample.microseconds);
}

// A process that rises and falls is often back where it was at its highest.
const Survey& MemoryWatch::nearest_survey() const {
  return distance_between(latest_->totals, *glance_) <= distance_between(highest_.totals, *glance_)
             ? *latest_
             : highest_;
}

MemoryWatch::Entry MemoryWatch::estimated(const Survey& survey, const Glance& glance,
                                          std::uint64_t microseconds) {
  MemorySample sample = estimate_split(survey, glance).split;
  sample.microseconds = microseconds;
  return {sample, glance, distance_between(survey.totals, glance)};
}

void MemoryWatch::glance() {
  glance_ = read_glance();
  if (glance_ && latest_) add(estimated(nearest_survey(), *glance_, microseconds()));
}

MemoryWatch::Need MemoryWatch::need() const {
  constexpr std::int64_t kMiB = 1 << 20;
  constexpr std::uint64_t kRecentMicroseconds = 100'000;
  if (!glance_) return {};
  const std::int64_t resident = glance_->resident_bytes();
  if (!latest_) return {resident > 8 * kMiB, resident};

  const std::int64_t highest = highest_.totals.resident_bytes();
  const std::int64_t guessed = estimate_split(highest_, *glance_).guessed_bytes;
  const bool is_pressing =
      resident > highest + 4 * kMiB && (guessed > highest / 2 || resident > 4 * highest);
  const bool is_recent = microseconds() < latest_->split.microseconds + kRecentMicroseconds;
  const std::int64_t enough =
      is_recent ? std::max(2 * kMiB, resident / 4) : std::max(kMiB / 4, resident / 64);
  const std::int64_t change = distance_between(latest_->totals, *glance_);
  return {is_pressing, is_pressing || change > enough ? change : 0};
}

void MemoryWatch::survey() {
  const std::optional<Glance> before = read_glance();
  if (!before) return;
  std::optional<Survey> survey =
      survey_process(ledger_.header(), ledger_path_, *before,
                     latest_ ? latest_->heap_addresses : std::vector<std::uint64_t>());
  // It is out of reach, as after a change of user; its totals alone could be another process's.
  if (!survey) status_ = {};
  glance_ = read_glance();
  // Pages whose block was freed meanwhile would pass for other mappings.
  const std::int64_t slight = before->resident_bytes() / 16;
  if (!survey || !glance_ || glance_->live_bytes < before->live_bytes - slight ||
      glance_->mapped_bytes < before->mapped_bytes - slight ||
      glance_->private_bytes < before->private_bytes - slight) {
    return;
  }

  survey->split.microseconds = microseconds();
  if (latest_) survey->loose_before = loose_bytes_of(*latest_);
  for (Entry& entry : entries_) {
    if (entry.sample.microseconds >= latest_->split.microseconds &&
        distance_between(survey->totals, entry.glance) < entry.distance) {
      entry = estimated(*survey, entry.glance, entry.sample.microseconds);
    }
  }
  add({survey->split, survey->totals, 0});
  has_changed_ = true;
  if (survey->totals.resident_bytes() >= highest_.totals.resident_bytes()) highest_ = *survey;
  latest_ = std::move(survey);
}

void MemoryWatch::add(const Entry& entry) {
  const auto append = [&](const Entry& next) {
    if (entries_.empty() || entries_.back().sample.microseconds / stretch_microseconds_ !=
                                next.sample.microseconds / stretch_microseconds_) {
      entries_.push_back(next);
    } else if (next.sample.resident_bytes() > entries_.back().sample.resident_bytes()) {
      entries_.back() = next;
    } else {
      return;
    }
    has_changed_ = true;
  };
  append(entry);
  while (entries_.size() > kMostMemorySamples) {
    stretch_microseconds_ *= 2;
    for (const Entry& old : std::exchange(entries_, {})) append(old);
  }
}

std::vector<MemorySample> MemoryWatch::samples() const {
  std::vector<MemorySample> samples;
  samples.reserve(entries_.size());
  for (const Entry& entry : entries_) samples.push_back(entry.sample);
  return samples;
}

}  // namespace cairn
