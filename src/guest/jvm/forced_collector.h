#pragma once

#include <jvmti.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <vector>

#include "guest/jvm/hotspot.h"

namespace cairn::jvm {

// Has the JVM collect its whole heap, with as few other effects as can be. Any thread may call it.
class ForcedCollector {
 public:
  // Without `hotspot` it uses nothing but JVMTI. `pauses` must grow at the end of every pause.
  ForcedCollector(JNIEnv& jni, const HotSpot* hotspot, const std::atomic<std::uint32_t>& pauses);

  void on_allocation(JNIEnv& jni, jobject object) {
    if (soft_class_ != nullptr) note_if_soft(jni, object);
  }
  // Returns whether a collection was seen to happen.
  bool collect(jvmtiEnv& jvmti, JNIEnv& jni, std::chrono::seconds timeout);
  // Only asks, and so needs no count of pauses.
  jvmtiError request(jvmtiEnv& jvmti);
  void delete_references(JNIEnv& jni);

 private:
  // A flag of HotSpot's that has another value while a collection is forced.
  struct Override {
    char* flag;  // Its lowest byte, which holds all of it.
    char value;
  };

  void swap_flags();
  void note_if_soft(JNIEnv& jni, jobject object);
  bool collect_once(jvmtiEnv& jvmti, std::chrono::seconds timeout);

  const volatile CollectionCounts* const collections_;
  const std::atomic<std::uint32_t>& pauses_;
  // Only if this collector clears every soft reference when it is forced, as Shenandoah does.
  jclass soft_class_ = nullptr;
  jfieldID referent_ = nullptr;

  // Never held over a call into the JVM.
  std::mutex mutex_;
  std::vector<Override> overrides_;
  int requests_ = 0;
  std::vector<jweak> soft_references_;
};

}  // namespace cairn::jvm
