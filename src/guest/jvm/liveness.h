#pragma once

#include <jvmti.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

#include "guest/jvm/timeline.h"
#include "guest/jvm/tracked.h"

namespace cairn::jvm {

// Finds out which objects are still there after each collection, from a weak reference to each.
//
// With a plain collector (HotSpot::plain_collections) that census is taken within the pause, where
// JNI is out of bounds, by looking into the references. With any other it is taken afterwards, by a
// thread that calls `sweep`.
class Liveness {
 public:
  Liveness(JavaLedger& books, std::uint32_t sample_bytes,
           const volatile unsigned* plain_collections);

  bool is_plain() const { return collections_ != nullptr; }
  Nursery& add_nursery();
  void track(JNIEnv& jni, Nursery& nursery, jobject object, std::uint32_t site, jlong bytes);

  void on_pause_end();
  // Waits for the end of a pause, and takes a census if that is worth it.
  void sweep(JNIEnv& jni);
  // For when the JVM has just collected all that it can.
  void on_heap_full(JNIEnv& jni);

  // Has the JVM collect everything, and returns what each site then holds. After the last such
  // collection there is no other census.
  std::vector<ledger::Count> collect(jvmtiEnv& jvmti, JNIEnv& jni, bool is_last);

 private:
  void gather_batches();
  std::uint64_t epochs_collected(JNIEnv& jni) const;
  template <class IsDead>
  void take_census(std::uint64_t epochs, const IsDead& is_dead);
  void take_census_by_jni(JNIEnv& jni, std::uint64_t epochs);
  void bury(jweak object);
  bool release_some(JNIEnv& jni);

  JavaLedger& books_;
  ledger::JavaSite* const sites_;
  const std::uint32_t sample_bytes_;
  const volatile unsigned* const collections_;
  std::atomic<std::uint32_t> epoch_ = 0;

  // Never held over a call into the JVM.
  alignas(64) std::mutex lists_mutex_;
  std::deque<Nursery> nurseries_;
  std::deque<std::vector<jweak>> dead_;

  // Likewise, with a plain collector.
  std::mutex census_mutex_;
  unsigned collections_seen_ = 0;
  std::uint32_t epoch_swept_ = 0;
  std::vector<Batch> batches_;
  std::deque<Tracked> survivors_;
  std::vector<jweak> burying_;
  std::vector<ledger::Count> live_;
  std::uint64_t moved_bytes_ = 0;
  Timeline timeline_;
};

}  // namespace cairn::jvm
