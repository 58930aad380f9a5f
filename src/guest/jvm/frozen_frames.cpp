#include "guest/jvm/frozen_frames.h"

#include <span>
#include <string_view>
#include <utility>

namespace cairn::jvm {
namespace {

// How many virtual threads this carrier has mounted.
thread_local std::uint64_t mounts = 0;

void JNICALL count_mount(jvmtiEnv* /*jvmti*/, ...) { ++mounts; }

std::optional<jint> find_mount_event(jvmtiEnv& jvmti) {
  jint count = 0;
  jvmtiExtensionEventInfo* events = nullptr;
  if (jvmti.GetExtensionEvents(&count, &events) != JVMTI_ERROR_NONE) return std::nullopt;
  const auto release = [&](void* memory) { jvmti.Deallocate(static_cast<unsigned char*>(memory)); };
  std::optional<jint> found;
  for (const jvmtiExtensionEventInfo& event : std::span(events, count)) {
    if (std::string_view(event.id) == "com.sun.hotspot.events.VirtualThreadMount") {
      found = event.extension_event_index;
    }
    for (const jvmtiParamInfo& parameter : std::span(event.params, event.param_count)) {
      release(parameter.name);
    }
    release(event.params);
    release(event.id);
    release(event.short_description);
  }
  release(events);
  return found;
}

bool report_mounts(jvmtiEnv& jvmti, jint event) {
  // can_support_virtual_threads, which the headers before JDK 19 lack.
  constexpr std::size_t kCapability = 44;
  jvmtiCapabilities wanted{};
  reinterpret_cast<unsigned char*>(&wanted)[kCapability / 8] = 1 << kCapability % 8;
  return jvmti.AddCapabilities(&wanted) == JVMTI_ERROR_NONE &&
         jvmti.SetExtensionEventCallback(event, count_mount) == JVMTI_ERROR_NONE &&
         jvmti.SetEventNotificationMode(JVMTI_ENABLE, static_cast<jvmtiEvent>(event), nullptr) ==
             JVMTI_ERROR_NONE;
}

}  // namespace

std::optional<FrozenFrames> FrozenFrames::watch(jvmtiEnv& jvmti, JNIEnv& jni, jthread thread) {
  const std::optional<jint> event = find_mount_event(jvmti);
  if (!event) return std::nullopt;
  bool has_all = true;
  const auto field = [&](jobject owner, const char* name, const char* type) {
    jfieldID found = has_all && owner != nullptr
                         ? jni.GetFieldID(jni.GetObjectClass(owner), name, type)
                         : nullptr;
    if (jni.ExceptionCheck() == JNI_TRUE) jni.ExceptionClear();
    has_all = found != nullptr;
    return found;
  };
  constexpr const char* kContinuation = "Ljdk/internal/vm/Continuation;";
  constexpr const char* kChunk = "Ljdk/internal/vm/StackChunk;";
  const auto object = [&](jobject owner, jfieldID id) {
    return has_all ? jni.GetObjectField(owner, id) : nullptr;
  };
  FrozenFrames frames;
  frames.own_continuation_ = field(thread, "cont", kContinuation);
  frames.carrier_ = field(thread, "carrierThread", "Ljava/lang/Thread;");
  frames.running_continuation_ = field(object(thread, frames.carrier_), "cont", kContinuation);
  jobject continuation = object(thread, frames.own_continuation_);
  frames.first_chunk_ = field(continuation, "tail", kChunk);
  jobject chunk = object(continuation, frames.first_chunk_);
  frames.next_chunk_ = field(chunk, "parent", kChunk);
  frames.chunk_top_ = field(chunk, "sp", "I");
  if (!has_all) return std::nullopt;
  frames.virtual_thread_ = static_cast<jclass>(jni.NewGlobalRef(jni.GetObjectClass(thread)));
  if (frames.virtual_thread_ == nullptr || !report_mounts(jvmti, *event)) return std::nullopt;
  return frames;
}

std::optional<FrozenFrames::State> FrozenFrames::state_of(JNIEnv& jni, jthread thread,
                                                          std::uint64_t barrier) const {
  if (jni.IsInstanceOf(thread, virtual_thread_) != JNI_TRUE) return std::nullopt;
  jobject chunk = jni.GetObjectField(jni.GetObjectField(thread, own_continuation_), first_chunk_);
  if (chunk == nullptr) return std::nullopt;
  State state{mounts, barrier, 1, jni.GetIntField(chunk, chunk_top_)};
  while (jobject next = jni.GetObjectField(chunk, next_chunk_)) {
    jni.DeleteLocalRef(std::exchange(chunk, next));
    ++state.chunks;
  }
  return state;
}

bool FrozenFrames::is_in_own_continuation(JNIEnv& jni, jthread thread) const {
  jobject carrier = jni.GetObjectField(thread, carrier_);
  return carrier != nullptr &&
         jni.IsSameObject(jni.GetObjectField(carrier, running_continuation_),
                          jni.GetObjectField(thread, own_continuation_)) == JNI_TRUE;
}

}  // namespace cairn::jvm
