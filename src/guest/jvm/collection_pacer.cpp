#include "guest/jvm/collection_pacer.h"

#include <algorithm>
#include <ctime>
#include <numeric>
#include <utility>
#include "guest/base/own_memory.h"

namespace cairn::jvm {
namespace {

using namespace std::chrono_literals;

// The share of the program's time that collections which find no new peak may take, in the long
// run.
constexpr double kShareOfTime = 0.15;

// Of the whole process. Without that clock it is constant, and only real time counts.
std::chrono::duration<double> cpu_time() {
  return std::chrono::duration<double>(static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
}

double as_real(std::uint64_t bytes) { return static_cast<double>(bytes); }

}  // namespace

CollectionPacer::CollectionPacer(std::size_t most_sites)
    : most_sites_(most_sites), garbage_(guest::map_private<GarbageShare>(most_sites)) {
  if (garbage_ == nullptr) throw std::bad_alloc();
}

CollectionPacer::~CollectionPacer() { guest::unmap(garbage_, most_sites_); }

bool CollectionPacer::begin_if_due(const Growth& growth, std::uint32_t site, std::uint64_t bytes) {
  std::unique_lock lock(mutex_);
  growth_.allocated += growth.allocated;
  growth_.at_highest_rates += growth.at_highest_rates;
  growth_.at_recent_rates += growth.at_recent_rates;
  // A debugger may have suspended the thread that collects, or the JVM's end may have.
  const auto timeout = std::chrono::duration_cast<Clock::duration>(5s + 2 * last_cost_);
  while (is_collecting_) {
    if (Clock::now() >= began_ + timeout) return false;
    has_ended_.wait_until(lock, began_ + timeout);
  }
  if (!is_due(site, bytes)) return false;
  is_collecting_ = true;
  began_ = Clock::now();
  cpu_at_beginning_ = cpu_time();
  peak_at_beginning_ = peak_bytes_;
  return true;
}

bool CollectionPacer::is_due(std::uint32_t site, std::uint64_t bytes) {
  const bool is_largest = bytes > ledger::next_java_peak(largest_object_bytes_);
  largest_object_bytes_ = std::max(largest_object_bytes_, bytes);
  const double room = as_real(ledger::next_java_peak(peak_bytes_) - left_bytes_);
  if (growth_.allocated <= std::max(room, retry_bytes_)) return false;

  // The newest object is surely live, though it may have replaced what its site held.
  const std::uint64_t held = site < history_.size() ? history_[site].live_bytes : 0;
  const bool is_object_enough =
      as_real(bytes) > room / 2 && growth_.at_recent_rates + as_real(bytes) - as_real(held) > room;
  const bool is_certain = bytes > ledger::next_java_peak(peak_bytes_);
  // If the heap has probably doubled, collect whatever it costs.
  const bool is_far_above = growth_.at_recent_rates > room + as_real(peak_bytes_);
  if (is_certain || is_far_above || (is_largest && as_real(bytes) > room / 2)) return true;

  // Large objects fill a heap faster than the ration of time allows collections. While those are
  // cheap, as in a small heap, they have an allowance of their own.
  is_on_allowance_ = last_cost_ < 10ms && as_real(bytes) > room / 16 && allowance_ > Seconds();
  if (is_on_allowance_) return true;

  // Debt must not leave a long stretch unmeasured. These take less time than the ration pays back.
  constexpr int kLongestGapInCollections = 12;
  const Clock::time_point now = Clock::now();
  if (now - ended_ > kLongestGapInCollections * last_cost_) return true;

  // Collections on weak evidence stop at a lower debt, so that some time is left for those on
  // strong evidence.
  const Seconds debt = debt_at(now);
  if (growth_.at_recent_rates > room || was_surprised_) return debt < 500ms + last_cost_;
  if (is_object_enough) return debt < 350ms + last_cost_ / 2;
  return debt < (growth_.at_highest_rates > room ? 200ms : 50ms);
}

CollectionPacer::Seconds CollectionPacer::debt_at(Clock::time_point now) const {
  return std::max(Seconds(), debt_ - kShareOfTime * Seconds(now - ended_));
}

void CollectionPacer::end(bool has_collected) {
  const std::lock_guard lock(mutex_);
  debt_ = debt_at(began_);
  ended_ = Clock::now();
  // A parallel collector takes more CPU than real time.
  last_cost_ = std::max(Seconds(ended_ - began_), cpu_time() - cpu_at_beginning_);
  const std::uint64_t half_step =
      std::midpoint(peak_at_beginning_, ledger::next_java_peak(peak_at_beginning_));
  if (std::exchange(is_on_allowance_, false)) {
    allowance_ -= last_cost_;
  } else {
    debt_ = peak_bytes_ >= half_step ? std::max(debt_, last_cost_) : debt_ + last_cost_;
  }
  if (!has_collected) {
    retry_bytes_ = as_real(ledger::next_java_peak(static_cast<std::uint64_t>(growth_.allocated)));
  }
  is_collecting_ = false;
  has_ended_.notify_all();
}

void CollectionPacer::learn(std::span<const ledger::Site> sites,
                            std::span<const ledger::Count> live) {
  const std::lock_guard lock(mutex_);
  history_.resize(live.size());
  const auto newly_judged = [&](std::size_t site) {
    return as_real(sites[site].freed.bytes + live[site].bytes - history_[site].judged_bytes);
  };
  double foretold = 0;
  double most_foretold = 1;
  for (std::size_t site = 0; site < live.size(); ++site) {
    const double bytes = newly_judged(site) * (1 - garbage_[site].recent);
    foretold += bytes;
    most_foretold = std::max(most_foretold, bytes);
  }
  // A site's survival rate that proved too high falls, to a quarter at most, and the further the
  // more the site did to cause this collection. So a site of garbage causes geometrically fewer
  // collections, and a rare site keeps its rate.
  const double room = as_real(ledger::next_java_peak(peak_bytes_) - left_bytes_);
  const double fall_per_byte = 3 * std::min(1.0, foretold / room) / most_foretold;

  double gained = 0;
  left_bytes_ = 0;
  growth_ = {};
  for (std::size_t index = 0; index < live.size(); ++index) {
    const ledger::Site& site = sites[index];
    const double judged = newly_judged(index);
    const double change = as_real(live[index].bytes) - as_real(history_[index].live_bytes);
    gained += std::max(change, 0.0);
    // If the site lost a whole structure, its last few objects say nothing about the next one.
    if (judged > 0 && -change < judged) {
      const double before = 1 - garbage_[index].recent;
      const auto rate = static_cast<float>(
          std::max(change / judged, before / (1 + fall_per_byte * judged * before)));
      History& history = history_[index];
      history.highest_rate = std::max(history.highest_rate, static_cast<float>(change / judged));
      ledger::publish(garbage_[index].recent, 1.0 - rate);
      ledger::publish(garbage_[index].lowest, 1.0 - std::max(history.highest_rate, rate));
    }
    history_[index].live_bytes = live[index].bytes;
    history_[index].judged_bytes = site.freed.bytes + live[index].bytes;
    left_bytes_ += live[index].bytes;
    // A concurrent collector has not seen what was allocated while it worked.
    add(growth_, static_cast<std::uint32_t>(index),
        ledger::load(site.allocated.bytes) - history_[index].judged_bytes);
  }
  peak_bytes_ = std::max(peak_bytes_, left_bytes_);
  was_surprised_ =
      gained - foretold > as_real(ledger::next_java_peak(peak_bytes_) - peak_bytes_) / 2;
  retry_bytes_ = 0;
}

}  // namespace cairn::jvm
