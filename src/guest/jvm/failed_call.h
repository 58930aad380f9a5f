#pragma once

#include <jvmti.h>

#include <new>

namespace cairn::jvm {

// Thrown when the JVM refuses something without which the figures would be wrong.
struct FailedCall {
  const char* name;
  jvmtiError error;
};

inline void require(jvmtiError error, const char* name) {
  if (error != JVMTI_ERROR_NONE) throw FailedCall{name, error};
}

// Of a JNI call that gives null on failure. The program must not see the exception.
template <class Result>
Result* checked(JNIEnv& jni, Result* result, const char* name) {
  if (jni.ExceptionCheck() != JNI_TRUE && result != nullptr) return result;
  jni.ExceptionClear();
  throw FailedCall{name, JVMTI_ERROR_INTERNAL};
}

// Deletes the local references that are made in a scope.
class LocalReferences {
 public:
  explicit LocalReferences(JNIEnv& jni) : jni_(jni) {
    constexpr jint kUsualCount = 256;
    if (jni.PushLocalFrame(kUsualCount) == JNI_OK) return;
    jni.ExceptionClear();
    throw std::bad_alloc();
  }
  LocalReferences(const LocalReferences&) = delete;
  LocalReferences& operator=(const LocalReferences&) = delete;
  ~LocalReferences() { jni_.PopLocalFrame(nullptr); }

 private:
  JNIEnv& jni_;
};

// A thread allocates while it attaches to the JVM and while it ends, when JVMTI does not know it.
inline bool is_thread_missing(jvmtiError error) {
  return error == JVMTI_ERROR_THREAD_NOT_ALIVE || error == JVMTI_ERROR_INVALID_THREAD;
}

// On failure the program must not see the OutOfMemoryError, which is the agent's.
inline jweak weak_reference_to(JNIEnv& jni, jobject object) {
  jweak reference = jni.NewWeakGlobalRef(object);
  if (reference != nullptr) return reference;
  jni.ExceptionClear();
  throw std::bad_alloc();
}

}  // namespace cairn::jvm
