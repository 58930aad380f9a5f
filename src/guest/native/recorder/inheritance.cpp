#include "guest/native/recorder/inheritance.h"

#include <algorithm>

#include "guest/base/own_memory.h"
#include "guest/native/recorder/recorder.h"

namespace cairn::guest {
namespace {

using ledger::Change;
using ledger::Count;

// Each generation keeps its ledger for its descendants, and uses up site numbers.
constexpr std::uint32_t kMostAncestors = 2000;
constexpr std::uint32_t kMostInheritedSites = kUnpickedSite - (1 << 20);

std::span<const Change> holdings_in(const LedgerFile& file) {
  return file.is_open() ? file.all_rows<const Change>(ledger::kChanges) : std::span<const Change>();
}

std::uint32_t site_of(const Change& change) { return change.site; }

// Finds sites in a list of holdings, fastest if they are asked for by rising number.
class HoldingFinder {
 public:
  explicit HoldingFinder(const LedgerFile& file) : all_(holdings_in(file)), next_(all_.begin()) {}

  Count of(std::uint32_t site) {
    if ((next_ != all_.begin() && next_[-1].site >= site) ||
        (next_ != all_.end() && next_->site < site)) {
      next_ = std::ranges::lower_bound(all_, site, {}, site_of);
    }
    return next_ != all_.end() && next_->site == site ? next_++->live() : Count{};
  }

 private:
  std::span<const Change> all_;
  std::span<const Change>::iterator next_;
};

}  // namespace

void Inheritance::start_empty() {
  release();
  max_stacks_ = recorder.settings().max_stacks;
}

void Inheritance::release() {
  unmap(rows_, last_inherited_site_ + 1);
  unmap(changes_.data(), change_capacity_);
  own_.close();
  newer_.close();
  *this = {};
}

std::uint32_t Inheritance::add_own_site(std::uint32_t node, std::uint32_t thread) const {
  const std::uint32_t row = recorder.file.add_site({node, thread});
  if (row != 0 && last_inherited_site_ + row < kUnpickedSite) return last_inherited_site_ + row;
  stop_recording(row == 0 ? recorder.file.stop_reason() : ledger::StopReason::no_space);
  return 0;
}

bool Inheritance::has_site(std::uint32_t site) const {
  return site < last_inherited_site_ + recorder.file.count(ledger::kSites);
}

[[gnu::noinline]] std::uint32_t Inheritance::row_of_inherited(std::uint32_t site) {
  if (site == 0) return 0;
  std::uint32_t row = ledger::load(rows_[site]);
  if (row != 0) return row;
  const std::uint32_t added = recorder.file.add_site({.inherited_site = site});
  if (added == 0) recorder.stop_for_full_ledger();
  ledger::increment(recorder.file.header().inherited_sites);
  return ledger::replace(rows_[site], row, added) ? added : row;
}

bool Inheritance::pass_on(LedgerFile& child) {
  const LedgerFile& parent = recorder.file;
  if (parent.count(ledger::kAncestors) == kMostAncestors || !list_changes()) return false;
  // New holdings are written once that costs less than the changes have. Few changes are cheaper
  // than a file, and if there is no room for one, the changes do as well.
  constexpr std::size_t kFewChanges = 256;
  changes_passed_on_ += changes_.size();
  if (changes_.size() > kFewChanges &&
      changes_passed_on_ > holdings_in(childrens_holdings()).size() && share_changes()) {
    changes_ = changes_.first(0);
    changes_passed_on_ = 0;
  }
  if (const LedgerFile& holdings = childrens_holdings(); holdings.is_open()) {
    child.header().shared_holdings = holdings.number();
    child.header().shared_bytes = holdings.header().shared_bytes;
  }
  return child.append(ledger::kAncestors,
                      parent.all_rows<const ledger::Ancestor>(ledger::kAncestors)) &&
         child.append(ledger::kAncestors, ledger::Ancestor{parent.number(), last_inherited_site_});
}

bool Inheritance::list_changes() {
  const std::span sites = recorder.file.all_rows<const ledger::Site>(ledger::kSites);
  const auto* const keys = recorder.file.rows<const ledger::SiteKey>(ledger::kSiteKeys);
  if (sites.size() > change_capacity_) {
    unmap(changes_.data(), std::exchange(change_capacity_, 0));
    changes_ = {map_private<Change>(2 * sites.size()), 0};
    if (changes_.data() == nullptr) return false;
    change_capacity_ = 2 * sites.size();
  }
  HoldingFinder own(own_);
  HoldingFinder childrens(childrens_holdings());
  std::size_t count = 0;
  for (std::uint32_t row = 1; row < sites.size(); ++row) {
    const std::uint32_t inherited = rows_ == nullptr ? 0 : ledger::load(keys[row].inherited_site);
    if (inherited != 0 && ledger::load(rows_[inherited]) != row) continue;
    const std::uint32_t site = inherited != 0 ? inherited : last_inherited_site_ + row;
    const Count change = own.of(site) + sites[row].live() - childrens.of(site);
    if (change != Count{}) changes_.data()[count++] = Change::of(site, change);
  }
  changes_ = {changes_.data(), count};
  return true;
}

bool Inheritance::share_changes() {
  const std::span<const Change> old = holdings_in(childrens_holdings());
  LedgerFile& file = unfinished_;
  if (file.create(recorder.session) != ledger::StopReason::none) return false;
  if (!file.reserve<Change>(ledger::kChanges, old.size() + changes_.size())) {
    file.close();
    return false;
  }
  // Heapsort, since it needs no stack.
  if (!std::ranges::is_sorted(changes_, {}, site_of)) {
    std::ranges::make_heap(changes_, {}, site_of);
    std::ranges::sort_heap(changes_, {}, site_of);
  }
  const auto add = [&](std::uint32_t site, Count live) {
    if (live == Count{}) return;
    file.append(ledger::kChanges, Change::of(site, live));
    file.header().shared_bytes += live.bytes;
  };
  auto next = old.begin();
  for (const Change& change : changes_) {
    for (; next != old.end() && next->site < change.site; ++next) add(next->site, next->live());
    const bool was_held = next != old.end() && next->site == change.site;
    add(change.site, change.live() + (was_held ? next++->live() : Count{}));
  }
  for (; next != old.end(); ++next) add(next->site, next->live());
  file.header().kind = ledger::Kind::shared_holdings;
  file.announce(recorder.session);
  newer_.close();
  std::swap(newer_, file);
  return true;
}

bool Inheritance::take_over(std::uint32_t parents_sites) {
  unmap(std::exchange(rows_, nullptr), last_inherited_site_ + 1);
  last_inherited_site_ += parents_sites - 1;
  if (last_inherited_site_ > kMostInheritedSites) return false;
  rows_ = map_private<std::uint32_t>(last_inherited_site_ + 1);
  if (rows_ == nullptr) return false;
  recorder.file.header().last_inherited_site = last_inherited_site_;
  max_stacks_ =
      std::min<std::uint64_t>(max_stacks_, (kUnpickedSite - last_inherited_site_) / 4 * 3);
  if (newer_.is_open()) {
    own_.close();
    std::swap(own_, newer_);
  }
  changes_passed_on_ = 0;
  return std::ranges::all_of(
      changes_, [&](const Change& change) { return add_holding(change.site, change.live()); });
}

bool Inheritance::add_holding(std::uint32_t site, Count added) {
  const std::uint32_t row = row_of(site);
  if (row == 0) return false;
  // As a free below zero, since the child has allocated nothing.
  Count& freed = recorder.file.rows<ledger::Site>(ledger::kSites)[row].freed;
  freed = freed - added;
  return true;
}

}  // namespace cairn::guest
