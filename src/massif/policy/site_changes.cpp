#include "massif/policy/site_changes.h"

#include <algorithm>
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

}  // namespace cairn::massif
