#pragma once

#include <jvmti.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <vector>

#include "guest/jvm/collection_pacer.h"
#include "guest/jvm/forced_collector.h"
#include "guest/jvm/hotspot.h"
#include "guest/jvm/recording.h"
#include "guest/jvm/tracked_objects.h"
#include "ledger/timeline.h"

namespace cairn::jvm {

// An upper bound on what a site's objects hold. The row may be changing as it is read.
inline ledger::Count uncollected_in(const ledger::Site& site) {
  const bool is_some =
      site.allocated.bytes > site.freed.bytes && site.allocated.blocks > site.freed.blocks;
  return is_some ? site.live() : ledger::Count{};
}

// Finds out which objects are still there after each collection, from a weak reference to each.
//
// With a plain collector (HotSpot::plain_collections) that count is taken within the pause, where
// JNI is out of bounds, by looking into the references. With any other it is taken afterwards, by a
// thread that calls `sweep`.
class Liveness {
 public:
  // Without `hotspot` it uses nothing but JVMTI.
  Liveness(JNIEnv& jni, LedgerFile& file, const ledger::Settings& settings, const HotSpot* hotspot);

  bool is_plain() const { return collections_ != nullptr; }
  ForcedCollector& collector() { return collector_; }
  NewObjects& add_object_list();
  void track(JNIEnv& jni, NewObjects& new_objects, jobject object, std::uint32_t site, jlong bytes);
  // Follows `track`, and forces a collection if the heap may be at a new peak. `growth` is the
  // calling thread's own.
  void watch_peak(jvmtiEnv& jvmti, JNIEnv& jni, CollectionPacer::Growth& growth, std::uint32_t site,
                  jlong bytes);
  // The second half of that. It is only for a recording that forces collections.
  void collect_if_due(jvmtiEnv& jvmti, JNIEnv& jni, const CollectionPacer::Growth& growth = {},
                      std::uint32_t site = 0, jlong bytes = 0);

  void on_pause_end();
  // Takes a count if there has been a collection, and waits for the end of another pause.
  void sweep(JNIEnv& jni);
  bool is_sweeper(const JNIEnv& jni) const {
    return &jni == sweeper_.load(std::memory_order_relaxed);
  }

  // Has the JVM collect everything, and returns what each site then holds, or nothing if it will
  // not. After the last such collection there is no other count.
  std::optional<std::vector<ledger::Count>> collect(jvmtiEnv& jvmti, JNIEnv& jni, bool is_last);

  // The objects that are not known to be collected. While this lives, no reference is deleted.
  class KeptReferences {
   public:
    explicit KeptReferences(Liveness& liveness);
    KeptReferences(const KeptReferences&) = delete;
    KeptReferences& operator=(const KeptReferences&) = delete;
    ~KeptReferences() { liveness_.are_references_kept_ = false; }

    const std::vector<Tracked>& objects() const { return objects_; }

   private:
    Liveness& liveness_;
    std::vector<Tracked> objects_;
  };

  // For the end of an attach. After the first, `sweep` waits no more. The second is for when no
  // other thread can call.
  void end_sweeps();
  void delete_references(JNIEnv& jni);

 private:
  // A sentinel: an object that the sweeper makes and drops, to learn when a collection has passed.
  struct Sentinel {
    std::uint32_t epoch;
    jweak object;
  };

  bool is_over() const { return ledger::load(file_.header().collections.has_last) != 0; }
  bool force_count(jvmtiEnv& jvmti, JNIEnv& jni, std::chrono::seconds timeout);
  void note_uncollected(std::uint64_t& most_bytes) const;
  void add_timeline_point();
  std::span<ledger::Site> sites() const { return file_.all_rows<ledger::Site>(ledger::kSites); }
  void gather_batches();
  bool add_sentinel(JNIEnv& jni);
  std::uint64_t epochs_collected(JNIEnv& jni);
  template <class IsDead>
  void count_live(std::uint64_t epochs, bool is_full, const IsDead& is_dead);
  void count_live_by_jni(JNIEnv& jni, std::uint64_t epochs, bool is_full);
  void queue_for_deletion(jweak object);
  bool release_some(JNIEnv& jni);

  LedgerFile& file_;
  const std::uint32_t sample_bytes_;
  const volatile CollectionCounts* const collections_;
  const bool are_sweeps_full_;
  std::optional<CollectionPacer> pacer_;  // If collections are forced.
  std::atomic<std::uint32_t> epoch_ = 0;
  ForcedCollector collector_;
  std::atomic<bool> are_sweeps_over_ = false;
  std::atomic<bool> are_references_kept_ = false;
  std::atomic<int> forcing_threads_ = 0;
  std::atomic<const JNIEnv*> sweeper_ = nullptr;
  std::vector<Sentinel> sentinels_;  // The sweeper's alone.

  // Never held over a call into the JVM.
  alignas(64) std::mutex lists_mutex_;
  std::atomic<std::uint64_t> tracked_objects_ = 0;  // To the nearest batch of each thread.
  std::deque<NewObjects> object_lists_;
  std::deque<std::vector<jweak>> dead_;

  // Likewise, with a plain collector.
  std::mutex count_mutex_;
  CollectionCounts collections_seen_{};
  std::uint64_t epochs_seen_ = 0;
  std::vector<Batch> batches_;
  std::deque<Tracked> survivors_;
  std::vector<jweak> to_delete_;
  std::vector<ledger::Count> live_;
  std::uint64_t moved_bytes_ = 0;
  std::vector<ledger::Count> in_timeline_;  // What each site held at the last point.
  ledger::TimelineBudget timeline_budget_;
};

}  // namespace cairn::jvm
