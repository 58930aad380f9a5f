#include "agent/liveness.h"

#include <algorithm>
#include <chrono>

#include "agent/failed_call.h"

namespace cairn::jvm {
namespace {

constexpr std::uint64_t kAllEpochs = UINT64_MAX;

void add_to(ledger::Count& sum, ledger::Count count) {
  sum = {sum.bytes + count.bytes, sum.blocks + count.blocks};
}

// A reference is the address of a pointer, with its kind in the lowest bits.
bool is_cleared(jweak reference) {
  return *reinterpret_cast<void* const*>(reinterpret_cast<std::uintptr_t>(reference) & ~3UL) ==
         nullptr;
}

bool is_collected(JNIEnv& jni, jweak reference) {
  return jni.IsSameObject(reference, nullptr) == JNI_TRUE;
}

}  // namespace

Liveness::Liveness(JNIEnv& jni, JavaLedger& books, const ledger::Settings& settings,
                   const HotSpot* hotspot)
    : books_(books),
      sites_(books.start_of<ledger::JavaSite>(ledger::kJavaSites)),
      sample_bytes_(settings.sample_bytes),
      collections_(hotspot == nullptr ? nullptr : hotspot->plain_collections()),
      are_sweeps_full_(hotspot != nullptr && hotspot->clears_only_in_full_cycles()),
      collector_(jni, hotspot, epoch_),
      timeline_(books) {
  if (settings.force_collections) pacer_.emplace();
  books.state().forces_collections = pacer_ ? 1 : 0;
  if (is_plain()) collections_seen_ = {collections_->all, collections_->full};
}

Nursery& Liveness::add_nursery() {
  const std::lock_guard lock(lists_mutex_);
  return nurseries_.emplace_back();
}

void Liveness::track(JNIEnv& jni, Nursery& nursery, jobject object, std::uint32_t site,
                     jlong bytes) {
  const Tracked tracked{weak_reference_to(jni, object), site,
                        static_cast<std::uint32_t>(bytes / Tracked::kWordBytes)};
  const ledger::Count count = tracked.count(sample_bytes_);
  ledger::Count& allocated = sites_[site].allocated;
  std::atomic_ref(allocated.blocks).fetch_add(count.blocks, std::memory_order_relaxed);
  std::atomic_ref(allocated.bytes).fetch_add(count.bytes, std::memory_order_relaxed);
  // Whoever makes references also deletes them, so that they cannot pile up.
  if (nursery.add(tracked, epoch_.load(std::memory_order_relaxed))) release_some(jni);
  collector_.on_allocation(jni, object);
}

void Liveness::watch_peak(jvmtiEnv& jvmti, JNIEnv& jni, CollectionPacer::Growth& growth,
                          std::uint32_t site, jlong bytes) {
  if (!pacer_) return;
  growth.add(sites_[site], bytes);
  if (growth.allocated < CollectionPacer::kReportBytes || is_over()) return;
  if (!pacer_->begin_if_due(std::exchange(growth, {}), site, bytes)) return;
  try {
    pacer_->end(force_census(jvmti, jni, std::chrono::seconds(1)));
  } catch (...) {
    pacer_->end(false);  // Other threads are waiting.
    throw;
  }
}

void Liveness::on_pause_end() {
  ++epoch_;
  if (!is_plain()) return epoch_.notify_one();
  const std::lock_guard lock(census_mutex_);
  const CollectionCounts before =
      std::exchange(collections_seen_, {collections_->all, collections_->full});
  // Some of G1's pauses collect nothing, and new garbage would pass for survivors.
  if (collections_seen_.all == before.all) return;
  gather_batches();
  take_census(kAllEpochs, collections_seen_.full != before.full, is_cleared);
}

void Liveness::sweep(JNIEnv& jni) {
  sweeper_.store(&jni, std::memory_order_relaxed);
  std::uint32_t swept = epoch_;
  // If the heap is full, the pauses that trying caused are no reason to try again.
  if (!drop_canary(jni)) swept = epoch_;
  // A thread that forces a collection takes the census itself.
  if (const std::uint64_t epochs = epochs_collected(jni); epochs != 0 && forcing_threads_ == 0) {
    take_census_by_jni(jni, epochs, are_sweeps_full_);
  }
  while (release_some(jni)) {
  }
  epoch_.wait(swept);
}

bool Liveness::force_census(jvmtiEnv& jvmti, JNIEnv& jni, std::chrono::seconds patience) {
  ++forcing_threads_;
  const std::uint32_t epochs = ++epoch_;
  const bool has_collected = collector_.collect(jvmti, jni, patience);
  if (!has_collected) {
    const std::lock_guard lock(census_mutex_);
    note_uncollected(books_.state().most_refused_bytes);
  } else if (!is_plain()) {
    take_census_by_jni(jni, epochs, true);
  }
  --forcing_threads_;
  return has_collected;
}

std::optional<std::vector<ledger::Count>> Liveness::collect(jvmtiEnv& jvmti, JNIEnv& jni,
                                                            bool is_last) {
  if (!is_over() && !force_census(jvmti, jni, std::chrono::seconds(5))) return std::nullopt;
  const std::lock_guard lock(census_mutex_);
  if (is_last) ledger::publish(books_.state().has_last_collection, 1);
  return live_;
}

void Liveness::note_uncollected(std::uint64_t& most_bytes) const {
  std::uint64_t bytes = 0;
  for (const auto& site : books_.rows<ledger::JavaSite>(ledger::kJavaSites)) {
    bytes += ledger::load(site.allocated.bytes) - site.collected.bytes;
  }
  ledger::publish(most_bytes, std::max(most_bytes, bytes));
}

void Liveness::gather_batches() {
  const std::lock_guard lock(lists_mutex_);
  for (Nursery& nursery : nurseries_) {
    std::ranges::move(nursery.take(), std::back_inserter(batches_));
  }
}

bool Liveness::drop_canary(JNIEnv& jni) {
  const std::uint32_t epoch = epoch_;
  jobject object = jni.NewByteArray(0);
  jweak reference = object == nullptr ? nullptr : jni.NewWeakGlobalRef(object);
  jni.ExceptionClear();
  jni.DeleteLocalRef(object);
  if (reference != nullptr) canaries_.push_back({epoch, reference});
  return reference != nullptr;
}

// A concurrent collector has several pauses in a cycle, and spares whatever is allocated meanwhile.
// But if it has collected the canary of an epoch, it has been over that epoch and all before it.
std::uint64_t Liveness::epochs_collected(JNIEnv& jni) {
  // A collector of generations may leave them all until it next turns to the old one.
  constexpr std::size_t kMostCanaries = 256;
  std::uint64_t epochs = 0;
  std::erase_if(canaries_, [&](const Canary& canary) {
    if (!is_collected(jni, canary.object)) return false;
    epochs = canary.epoch + 1;
    jni.DeleteWeakGlobalRef(canary.object);
    return true;
  });
  if (canaries_.size() > kMostCanaries) {
    const auto middle = canaries_.begin() + kMostCanaries / 2;
    jni.DeleteWeakGlobalRef(middle->object);
    canaries_.erase(middle);
  }
  return epochs;
}

template <class IsDead>
void Liveness::take_census(std::uint64_t epochs, bool is_full, const IsDead& is_dead) {
  if (is_over()) return;
  ledger::JavaState& state = books_.state();
  note_uncollected(state.most_uncollected_bytes);
  live_.resize(books_.rows<ledger::JavaSite>(ledger::kJavaSites).size());
  const auto note_death = [&](const Tracked& tracked, ledger::Count count) {
    add_to(sites_[tracked.site].collected, count);
    moved_bytes_ += count.bytes;
    bury(tracked.object);
  };
  std::erase_if(survivors_, [&](const Tracked& tracked) {
    if (!is_dead(tracked.object)) return false;
    const ledger::Count count = tracked.count(sample_bytes_);
    live_[tracked.site] = live_[tracked.site] - count;
    note_death(tracked, count);
    return true;
  });
  std::erase_if(batches_, [&](Batch& batch) {
    if (batch.epoch >= epochs) return false;
    for (const Tracked& tracked : std::exchange(batch.objects, {})) {
      const ledger::Count count = tracked.count(sample_bytes_);
      moved_bytes_ += count.bytes;
      if (is_dead(tracked.object)) {
        note_death(tracked, count);
      } else {
        add_to(live_[tracked.site], count);
        survivors_.push_back(tracked);
      }
    }
    return true;
  });
  // A partial collection leaves old objects that have died, and they could pass for the peak.
  if (is_full || !pacer_) timeline_.add(moved_bytes_, live_);
  if (!is_full) return;
  ledger::publish(state.most_reachable_bytes,
                  std::max(state.most_reachable_bytes, books_.header().now.bytes));
  if (pacer_) pacer_->learn({sites_, live_.size()}, live_);
}

void Liveness::take_census_by_jni(JNIEnv& jni, std::uint64_t epochs, bool is_full) {
  const std::lock_guard lock(census_mutex_);
  if (epochs <= epochs_seen_) return;
  epochs_seen_ = epochs;
  gather_batches();
  take_census(epochs, is_full, [&](jweak object) { return is_collected(jni, object); });
}

void Liveness::bury(jweak object) {
  constexpr std::size_t kGraveObjects = 2 * Nursery::kBatchObjects;
  if (burying_.empty()) burying_.reserve(kGraveObjects);
  burying_.push_back(object);
  if (burying_.size() < kGraveObjects) return;
  const std::lock_guard lock(lists_mutex_);
  dead_.push_back(std::exchange(burying_, {}));
}

bool Liveness::release_some(JNIEnv& jni) {
  std::unique_lock lock(lists_mutex_);
  if (dead_.empty()) return false;
  const std::vector<jweak> objects = std::move(dead_.front());
  dead_.pop_front();
  lock.unlock();
  for (jweak object : objects) jni.DeleteWeakGlobalRef(object);
  return true;
}

}  // namespace cairn::jvm
