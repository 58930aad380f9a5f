#include "record/massif/snapshot_series.h"
#include <algorithm>
#include <numeric>
#include <utility>

namespace cairn::massif {

void SiteChanges::absorb(SiteChanges other) {
  if (other.changes_.size() > changes_.size()) std::swap(*this, other);
  changes_.insert(changes_.end(), other.changes_.begin(), other.changes_.end());
  constexpr std::size_t kSlack = 256;
  if (changes_.size() > 2 * summed_size_ + kSlack) sum();
}

const std::vector<SiteChanges::Change>& SiteChanges::sum() {
  const auto unsummed = changes_.begin() + static_cast<std::ptrdiff_t>(summed_size_);
  std::ranges::sort(unsummed, changes_.end(), {}, &Change::site);
  std::ranges::inplace_merge(changes_, unsummed, {}, &Change::site);
  summed_size_ = 0;
  for (const Change change : changes_) {
    if (summed_size_ > 0 && changes_[summed_size_ - 1].site == change.site) {
      changes_[summed_size_ - 1].growth_bytes += change.growth_bytes;
    } else {
      changes_[summed_size_++] = change;
    }
  }
  changes_.resize(summed_size_);
  return changes_;
}

void SnapshotSeries::take(const Reading& reading, Kind kind) {
  if (kind == Kind::peak) note_peak(reading.total_bytes());
  entries_.push_back({reading, kind});
  if (kind == Kind::plain) {
    ++plain_in_a_row_;
  } else {
    plain_in_a_row_ = 0;
    std::swap(entries_.back().changes, open_changes_);
  }
  if (entries_.size() == rules_.max_snapshots) cull();
  next_time_ = reading.time + spacing_;
}

void SnapshotSeries::fall_back_on_milliseconds() {
  for (Entry& entry : entries_) entry.reading.time = entry.reading.milliseconds;
  spacing_ = next_time_ = 0;
}

void SnapshotSeries::note_peak(std::uint64_t total_bytes) {
  const auto former =
      std::ranges::find(entries_.rbegin(), entries_.rend(), Kind::peak, &Entry::kind);
  if (former != entries_.rend()) former->kind = Kind::detailed;
  peak_bytes_ = total_bytes;
  const auto peak = static_cast<double>(total_bytes);
  const double margin = std::clamp(peak * rules_.peak_inaccuracy_percent / 100, -peak, 0x1p62);
  bytes_to_beat_ = total_bytes + static_cast<std::uint64_t>(static_cast<std::int64_t>(margin));
}

bool SnapshotSeries::is_safe(std::size_t index) const {
  return index == 0 || index + 1 == entries_.size() || entries_[index].kind == Kind::peak;
}

// Drops the entry whose neighbours are closest in time, the earliest on a tie. A drop never narrows
// the gap around another entry, so one sweep can drop all that have the smallest gap.
std::vector<std::size_t> SnapshotSeries::choose_survivors() const {
  std::vector<std::size_t> left(entries_.size());
  std::iota(left.begin(), left.end(), 0);
  const auto span = [&](std::size_t before, std::size_t at) {
    return is_safe(left[at]) ? UINT64_MAX
                             : entries_[left[at + 1]].reading.time - entries_[before].reading.time;
  };
  for (std::size_t drops = entries_.size() / 2; drops > 0;) {
    std::uint64_t least = UINT64_MAX;
    for (std::size_t at = 1; at < left.size(); ++at)
      least = std::min(least, span(left[at - 1], at));
    std::size_t kept = 1;
    for (std::size_t at = 1; at < left.size(); ++at) {
      if (drops > 0 && span(left[kept - 1], at) == least) {
        --drops;
      } else {
        left[kept++] = left[at];
      }
    }
    left.resize(kept);
  }
  return left;
}

void SnapshotSeries::cull() {
  const std::vector<std::size_t> survivors = choose_survivors();
  SiteChanges orphaned;
  std::size_t kept = 0;
  for (std::size_t index = 0; index < entries_.size(); ++index) {
    Entry& entry = entries_[index];
    const bool is_plain = entry.kind == Kind::plain;
    if (index != survivors[kept]) {
      if (!is_plain) orphaned.absorb(std::move(entry.changes));
      continue;
    }
    if (!is_plain) entry.changes.absorb(std::exchange(orphaned, {}));
    std::swap(entries_[kept++], entry);
  }
  entries_.resize(kept);
  open_changes_.absorb(std::move(orphaned));

  spacing_ = UINT64_MAX;
  for (std::size_t index = 1; index < kept; ++index) {
    if (is_safe(index - 1) && is_safe(index)) continue;
    spacing_ = std::min(spacing_, entries_[index].reading.time - entries_[index - 1].reading.time);
  }
}

}  // namespace cairn::massif
