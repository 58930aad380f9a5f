#include "guest/jvm/forced_collector.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "guest/jvm/failed_call.h"

namespace cairn::jvm {
namespace {

// Holds what some soft references refer to, so that a collection cannot clear them.
class HeldReferents {
 public:
  HeldReferents(JNIEnv& jni, jfieldID referent, const std::vector<jweak>& references) : jni_(jni) {
    held_.reserve(references.size());
    for (jweak weak : references) {
      jobject reference = jni.NewLocalRef(weak);
      if (reference == nullptr) continue;
      jobject object = jni.GetObjectField(reference, referent);
      // Without memory for this, the reference is cleared, as it may be when memory is short.
      if (jobject global = jni.NewGlobalRef(object)) held_.push_back(global);
      jni.DeleteLocalRef(object);
      jni.DeleteLocalRef(reference);
    }
  }
  HeldReferents(const HeldReferents&) = delete;
  HeldReferents& operator=(const HeldReferents&) = delete;
  ~HeldReferents() {
    for (jobject global : held_) jni_.DeleteGlobalRef(global);
  }

 private:
  JNIEnv& jni_;
  std::vector<jobject> held_;
};

}  // namespace

ForcedCollector::ForcedCollector(JNIEnv& jni, const HotSpot* hotspot,
                                 const std::atomic<std::uint32_t>& pauses)
    : collections_(hotspot == nullptr ? nullptr : hotspot->plain_collections()), pauses_(pauses) {
  if (hotspot == nullptr || !hotspot->is_known()) return;
  static_assert(std::endian::native == std::endian::little);
  const auto override_flag = [&](std::string_view name, char value) {
    if (const Address flag = hotspot->flag_address(name)) {
      overrides_.push_back({const_cast<char*>(flag), value});
    }
  };
  // Otherwise the heap would shrink each time, and the program would need more collections of its
  // own.
  override_flag("MaxHeapFreeRatio", 100);
  // Otherwise Parallel would go over every young object and weak reference twice.
  override_flag("ScavengeBeforeFullGC", 0);
  if (!hotspot->has_flag("UseShenandoahGC")) return;
  // Shenandoah alone applies this to an agent's requests.
  override_flag("DisableExplicitGC", 0);
  jclass soft = checked(jni, jni.FindClass("java/lang/ref/SoftReference"), "FindClass");
  referent_ = checked(jni, jni.GetFieldID(soft, "referent", "Ljava/lang/Object;"), "GetFieldID");
  soft_class_ = static_cast<jclass>(checked(jni, jni.NewGlobalRef(soft), "NewGlobalRef"));
}

void ForcedCollector::note_if_soft(JNIEnv& jni, jobject object) {
  if (jni.IsInstanceOf(object, soft_class_) != JNI_TRUE) return;
  jweak reference = weak_reference_to(jni, object);
  const std::lock_guard lock(mutex_);
  soft_references_.push_back(reference);
}

bool ForcedCollector::collect(jvmtiEnv& jvmti, JNIEnv& jni, std::chrono::seconds timeout) {
  std::unique_lock lock(mutex_);
  std::vector<jweak> soft = std::exchange(soft_references_, {});
  lock.unlock();
  const auto collect_sparing_soft = [&] {
    const HeldReferents held(jni, referent_, soft);
    return collect_once(jvmti, timeout);
  };
  bool has_collected = collect_sparing_soft();
  const auto dead = std::erase_if(soft, [&](jweak reference) {
    if (jni.IsSameObject(reference, nullptr) != JNI_TRUE) return false;
    jni.DeleteWeakGlobalRef(reference);
    return true;
  });
  // What a dead reference referred to was held too, and must not count.
  if (has_collected && dead != 0) has_collected = collect_sparing_soft();
  lock.lock();
  soft_references_.insert(soft_references_.end(), soft.begin(), soft.end());
  return has_collected;
}

// JVMTI reports success even if nothing was collected: Epsilon never does, and before JDK 21 the
// request is dropped if any thread is in a critical section of JNI.
bool ForcedCollector::collect_once(jvmtiEnv& jvmti, std::chrono::seconds timeout) {
  if (collections_ == nullptr) {
    const std::uint32_t before = pauses_;
    return request(jvmti) == JVMTI_ERROR_NONE && pauses_ != before;
  }
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  for (const unsigned before = collections_->full; collections_->full == before;) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    if (request(jvmti) != JVMTI_ERROR_NONE) return false;
  }
  return true;
}

jvmtiError ForcedCollector::request(jvmtiEnv& jvmti) {
  std::unique_lock lock(mutex_);
  if (requests_++ == 0) swap_flags();
  lock.unlock();
  const jvmtiError error = jvmti.ForceGarbageCollection();
  lock.lock();
  if (--requests_ == 0) swap_flags();
  return error;
}

void ForcedCollector::delete_references(JNIEnv& jni) {
  for (jweak reference : std::exchange(soft_references_, {})) jni.DeleteWeakGlobalRef(reference);
  if (soft_class_ != nullptr) jni.DeleteGlobalRef(std::exchange(soft_class_, nullptr));
}

void ForcedCollector::swap_flags() {
  for (Override& each : overrides_) std::swap(*each.flag, each.value);
}

}  // namespace cairn::jvm
