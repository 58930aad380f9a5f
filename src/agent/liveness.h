#pragma once

#include <jvmti.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "agent/collection_pacer.h"
#include "agent/forced_collector.h"
#include "agent/hotspot.h"
#include "agent/timeline.h"
#include "agent/tracked.h"

namespace cairn::jvm {

// Finds out which objects are still there after each collection, from a weak reference to each.
//
// With a plain collector (HotSpot::plain_collections) that census is taken within the pause, where
// JNI is out of bounds, by looking into the references. With any other it is taken afterwards, by a
// thread that calls `sweep`.
class Liveness {
 public:
  // Without `hotspot` it uses nothing but JVMTI.
  Liveness(JNIEnv& jni, JavaLedger& books, const ledger::Settings& settings,
           const HotSpot* hotspot);

  bool is_plain() const { return collections_ != nullptr; }
  ForcedCollector& collector() { return collector_; }
  Nursery& add_nursery();
  void track(JNIEnv& jni, Nursery& nursery, jobject object, std::uint32_t site, jlong bytes);
  // Follows `track`, and forces a collection if the heap may be at a new peak. `growth` is the
  // calling thread's own.
  void watch_peak(jvmtiEnv& jvmti, JNIEnv& jni, CollectionPacer::Growth& growth, std::uint32_t site,
                  jlong bytes);

  void on_pause_end();
  // Takes a census if there has been a collection, and waits for the end of another pause.
  void sweep(JNIEnv& jni);
  bool is_sweeper(const JNIEnv& jni) const {
    return &jni == sweeper_.load(std::memory_order_relaxed);
  }

  // Has the JVM collect everything, and returns what each site then holds, or nothing if it will
  // not. After the last such collection there is no other census.
  std::optional<std::vector<ledger::Count>> collect(jvmtiEnv& jvmti, JNIEnv& jni, bool is_last);

 private:
  // Garbage of the sweeper's own making.
  struct Canary {
    std::uint32_t epoch;
    jweak object;
  };

  bool is_over() const { return ledger::load(books_.state().has_last_collection) != 0; }
  bool force_census(jvmtiEnv& jvmti, JNIEnv& jni, std::chrono::seconds patience);
  void note_uncollected(std::uint64_t& most_bytes) const;
  void gather_batches();
  bool drop_canary(JNIEnv& jni);
  std::uint64_t epochs_collected(JNIEnv& jni);
  template <class IsDead>
  void take_census(std::uint64_t epochs, bool is_full, const IsDead& is_dead);
  void take_census_by_jni(JNIEnv& jni, std::uint64_t epochs, bool is_full);
  void bury(jweak object);
  bool release_some(JNIEnv& jni);

  JavaLedger& books_;
  ledger::JavaSite* const sites_;
  const std::uint32_t sample_bytes_;
  const volatile CollectionCounts* const collections_;
  const bool are_sweeps_full_;
  std::optional<CollectionPacer> pacer_;  // If collections are forced.
  std::atomic<std::uint32_t> epoch_ = 0;
  ForcedCollector collector_;
  std::atomic<int> forcing_threads_ = 0;
  std::atomic<const JNIEnv*> sweeper_ = nullptr;
  std::vector<Canary> canaries_;  // The sweeper's alone.

  // Never held over a call into the JVM.
  alignas(64) std::mutex lists_mutex_;
  std::deque<Nursery> nurseries_;
  std::deque<std::vector<jweak>> dead_;

  // Likewise, with a plain collector.
  std::mutex census_mutex_;
  CollectionCounts collections_seen_{};
  std::uint64_t epochs_seen_ = 0;
  std::vector<Batch> batches_;
  std::deque<Tracked> survivors_;
  std::vector<jweak> burying_;
  std::vector<ledger::Count> live_;
  std::uint64_t moved_bytes_ = 0;
  Timeline timeline_;
};

}  // namespace cairn::jvm
