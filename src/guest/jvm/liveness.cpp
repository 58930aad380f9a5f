#include "guest/jvm/liveness.h"

#include <algorithm>
#include <chrono>

#include "guest/base/system.h"
#include "guest/jvm/failed_call.h"

namespace cairn::jvm {
namespace {

constexpr std::uint64_t kAllEpochs = UINT64_MAX;

void add_to(ledger::Count& sum, ledger::Count count) { sum = sum + count; }

// A reference is the address of a pointer, with its kind in the lowest bits.
bool is_cleared(jweak reference) {
  return *reinterpret_cast<void* const*>(reinterpret_cast<std::uintptr_t>(reference) & ~3UL) ==
         nullptr;
}

bool is_collected(JNIEnv& jni, jweak reference) {
  return jni.IsSameObject(reference, nullptr) == JNI_TRUE;
}

}  // namespace

Liveness::Liveness(JNIEnv& jni, LedgerFile& file, const ledger::Settings& settings,
                   const HotSpot* hotspot)
    : file_(file),
      sample_bytes_(settings.sample_bytes),
      collections_(hotspot == nullptr ? nullptr : hotspot->plain_collections()),
      are_sweeps_full_(hotspot != nullptr && hotspot->clears_only_in_full_cycles()),
      collector_(jni, hotspot, epoch_) {
  if (settings.force_collections) pacer_.emplace(ledger::most_sites(settings.max_stacks));
  file.header().collections.are_forced = pacer_ ? 1 : 0;
  if (is_plain()) collections_seen_ = {collections_->all, collections_->full};
}

NewObjects& Liveness::add_object_list() {
  const std::lock_guard lock(lists_mutex_);
  return object_lists_.emplace_back();
}

void Liveness::track(JNIEnv& jni, NewObjects& new_objects, jobject object, std::uint32_t site,
                     jlong bytes) {
  const Tracked tracked{weak_reference_to(jni, object), site,
                        static_cast<std::uint32_t>(bytes / Tracked::kWordBytes)};
  const ledger::Count count = tracked.count(sample_bytes_);
  ledger::Count& allocated = file_.rows<ledger::Site>(ledger::kSites)[site].allocated;
  std::atomic_ref(allocated.blocks).fetch_add(count.blocks, std::memory_order_relaxed);
  std::atomic_ref(allocated.bytes).fetch_add(count.bytes, std::memory_order_relaxed);
  // Threads that make weak references also delete dead ones, so that those cannot pile up.
  if (new_objects.add(tracked, epoch_.load(std::memory_order_relaxed))) {
    ledger::raise_to(file_.header().collections.most_tracked_objects,
                     tracked_objects_ += NewObjects::kBatchObjects);
    release_some(jni);
  }
  collector_.on_allocation(jni, object);
}

void Liveness::watch_peak(jvmtiEnv& jvmti, JNIEnv& jni, CollectionPacer::Growth& growth,
                          std::uint32_t site, jlong bytes) {
  if (!pacer_) return;
  pacer_->add(growth, site, bytes);
  if (growth.allocated < CollectionPacer::kReportBytes) return;
  collect_if_due(jvmti, jni, std::exchange(growth, {}), site, bytes);
}

void Liveness::collect_if_due(jvmtiEnv& jvmti, JNIEnv& jni, const CollectionPacer::Growth& growth,
                              std::uint32_t site, jlong bytes) {
  if (is_over() || !pacer_->begin_if_due(growth, site, bytes)) return;
  try {
    pacer_->end(force_count(jvmti, jni, std::chrono::seconds(1)));
  } catch (...) {
    pacer_->end(false);  // Other threads are waiting.
    throw;
  }
}

void Liveness::on_pause_end() {
  ++epoch_;
  if (!is_plain()) return epoch_.notify_one();
  const std::lock_guard lock(count_mutex_);
  const CollectionCounts before =
      std::exchange(collections_seen_, {collections_->all, collections_->full});
  // Some of G1's pauses collect nothing, and new garbage would pass for survivors.
  if (collections_seen_.all == before.all) return;
  gather_batches();
  count_live(kAllEpochs, collections_seen_.full != before.full, is_cleared);
}

void Liveness::sweep(JNIEnv& jni) {
  sweeper_.store(&jni, std::memory_order_relaxed);
  std::uint32_t swept = epoch_;
  // If the heap is full, the pauses that trying caused are no reason to try again.
  if (!add_sentinel(jni)) swept = epoch_;
  // A thread that forces a collection takes the count itself.
  if (const std::uint64_t epochs = epochs_collected(jni); epochs != 0 && forcing_threads_ == 0) {
    count_live_by_jni(jni, epochs, are_sweeps_full_);
  }
  while (release_some(jni)) {
  }
  if (!are_sweeps_over_) epoch_.wait(swept);
}

Liveness::KeptReferences::KeptReferences(Liveness& liveness) : liveness_(liveness) {
  const std::lock_guard lock(liveness.count_mutex_);
  liveness.gather_batches();
  objects_.assign(liveness.survivors_.begin(), liveness.survivors_.end());
  for (const Batch& batch : liveness.batches_) {
    objects_.insert(objects_.end(), batch.objects.begin(), batch.objects.end());
  }
  liveness.are_references_kept_ = true;
}

void Liveness::end_sweeps() {
  are_sweeps_over_ = true;
  ++epoch_;
  epoch_.notify_one();
}

void Liveness::delete_references(JNIEnv& jni) {
  gather_batches();
  for (const Batch& batch : batches_) {
    for (const Tracked& tracked : batch.objects) jni.DeleteWeakGlobalRef(tracked.object);
  }
  for (const Tracked& tracked : survivors_) jni.DeleteWeakGlobalRef(tracked.object);
  for (const Sentinel& sentinel : sentinels_) jni.DeleteWeakGlobalRef(sentinel.object);
  dead_.push_back(std::exchange(to_delete_, {}));
  while (release_some(jni)) {
  }
  collector_.delete_references(jni);
}

bool Liveness::force_count(jvmtiEnv& jvmti, JNIEnv& jni, std::chrono::seconds timeout) {
  ++forcing_threads_;
  const std::uint32_t epochs = ++epoch_;
  const bool has_collected = collector_.collect(jvmti, jni, timeout);
  if (!has_collected) {
    const std::lock_guard lock(count_mutex_);
    note_uncollected(file_.header().collections.most_refused_bytes);
  } else if (!is_plain()) {
    count_live_by_jni(jni, epochs, true);
  }
  --forcing_threads_;
  return has_collected;
}

std::optional<std::vector<ledger::Count>> Liveness::collect(jvmtiEnv& jvmti, JNIEnv& jni,
                                                            bool is_last) {
  if (!is_over() && !force_count(jvmti, jni, std::chrono::seconds(5))) return std::nullopt;
  const std::lock_guard lock(count_mutex_);
  if (is_last) ledger::publish(file_.header().collections.has_last, 1);
  return live_;
}

void Liveness::note_uncollected(std::uint64_t& most_bytes) const {
  std::uint64_t bytes = 0;
  for (const auto& site : sites()) {
    bytes += ledger::load(site.allocated.bytes) - site.freed.bytes;
  }
  ledger::publish(most_bytes, std::max(most_bytes, bytes));
}

void Liveness::add_timeline_point() {
  ledger::Header& header = file_.header();
  ledger::Level level{
      .moved_bytes = moved_bytes_,
      .microseconds = (guest::monotonic_nanoseconds() - header.start_nanoseconds) / 1000};
  ledger::PointWriter timeline(file_);
  in_timeline_.resize(live_.size());
  for (std::uint32_t site = 0; site < live_.size(); ++site) {
    level.bytes += live_[site].bytes;
    if (std::exchange(in_timeline_[site], live_[site]) != live_[site])
      timeline.add_change(site, live_[site]);
  }
  timeline.add_point(level);
  header.now = level;
  require_room(timeline_budget_.commit(file_, timeline));
}

void Liveness::gather_batches() {
  const std::lock_guard lock(lists_mutex_);
  for (NewObjects& new_objects : object_lists_) {
    std::ranges::move(new_objects.take(), std::back_inserter(batches_));
  }
}

bool Liveness::add_sentinel(JNIEnv& jni) {
  const std::uint32_t epoch = epoch_;
  jobject object = jni.NewByteArray(0);
  jweak reference = object == nullptr ? nullptr : jni.NewWeakGlobalRef(object);
  jni.ExceptionClear();
  jni.DeleteLocalRef(object);
  if (reference != nullptr) sentinels_.push_back({epoch, reference});
  return reference != nullptr;
}

// A concurrent collector has several pauses in a cycle, and spares whatever is allocated meanwhile.
// So each epoch has a sentinel, an object that is garbage from the start: once that is collected,
// the collector has been over that epoch and all before it.
std::uint64_t Liveness::epochs_collected(JNIEnv& jni) {
  // A generational collector may leave all sentinels until it next collects the old generation.
  constexpr std::size_t kMostSentinels = 256;
  std::uint64_t epochs = 0;
  std::erase_if(sentinels_, [&](const Sentinel& sentinel) {
    if (!is_collected(jni, sentinel.object)) return false;
    epochs = sentinel.epoch + 1;
    jni.DeleteWeakGlobalRef(sentinel.object);
    return true;
  });
  if (sentinels_.size() > kMostSentinels) {
    const auto middle = sentinels_.begin() + kMostSentinels / 2;
    jni.DeleteWeakGlobalRef(middle->object);
    sentinels_.erase(middle);
  }
  return epochs;
}

template <class IsDead>
void Liveness::count_live(std::uint64_t epochs, bool is_full, const IsDead& is_dead) {
  if (is_over()) return;
  ledger::Collections& state = file_.header().collections;
  note_uncollected(state.most_uncollected_bytes);
  const std::span rows = sites();
  live_.resize(rows.size());
  const auto note_death = [&](const Tracked& tracked, ledger::Count count) {
    add_to(rows[tracked.site].freed, count);
    moved_bytes_ += count.bytes;
    queue_for_deletion(tracked.object);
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
  tracked_objects_ = survivors_.size() + batches_.size() * NewObjects::kBatchObjects;
  // A partial collection leaves old objects that have died, and they could pass for the peak.
  if (is_full || !pacer_) add_timeline_point();
  if (!is_full) return;
  ledger::publish(state.most_reachable_bytes,
                  std::max(state.most_reachable_bytes, file_.header().now.bytes));
  if (pacer_) pacer_->learn(rows, live_);
}

void Liveness::count_live_by_jni(JNIEnv& jni, std::uint64_t epochs, bool is_full) {
  const std::lock_guard lock(count_mutex_);
  if (epochs <= epochs_seen_) return;
  epochs_seen_ = epochs;
  gather_batches();
  count_live(epochs, is_full, [&](jweak object) { return is_collected(jni, object); });
}

void Liveness::queue_for_deletion(jweak object) {
  constexpr std::size_t kDeleteBatch = 2 * NewObjects::kBatchObjects;
  if (to_delete_.empty()) to_delete_.reserve(kDeleteBatch);
  to_delete_.push_back(object);
  if (to_delete_.size() < kDeleteBatch) return;
  const std::lock_guard lock(lists_mutex_);
  dead_.push_back(std::exchange(to_delete_, {}));
}

bool Liveness::release_some(JNIEnv& jni) {
  std::unique_lock lock(lists_mutex_);
  if (dead_.empty() || are_references_kept_) return false;
  const std::vector<jweak> objects = std::move(dead_.front());
  dead_.pop_front();
  lock.unlock();
  for (jweak object : objects) jni.DeleteWeakGlobalRef(object);
  return true;
}

}  // namespace cairn::jvm
