#include "guest/jvm/thread_name.h"

#include <string>

#include "guest/jvm/failed_call.h"

namespace cairn::jvm {
namespace {

// By its superclasses, since FindClass may run Java code, which an allocation's event must not.
jfieldID find_name_field(jvmtiEnv& jvmti, JNIEnv& jni, jthread thread) {
  jclass type = jni.GetObjectClass(thread);
  while (type != nullptr && name_of_class(jvmti, type) != "java.lang.Thread") {
    jni.DeleteLocalRef(std::exchange(type, jni.GetSuperclass(type)));
  }
  if (type == nullptr) return nullptr;
  jint count = 0;
  Answer<jfieldID> fields(jvmti);
  require(jvmti.GetClassFields(type, &count, fields.address()), "GetClassFields");
  for (jfieldID field : std::span(fields.get(), static_cast<std::size_t>(count))) {
    Answer<char> name(jvmti);
    require(jvmti.GetFieldName(type, field, name.address(), nullptr, nullptr), "GetFieldName");
    if (name.text() == "name") return field;
  }
  return nullptr;
}

}  // namespace

void ThreadName::forget(JNIEnv& jni) {
  number_ = 0;
  if (name_ != nullptr) jni.DeleteWeakGlobalRef(std::exchange(name_, nullptr));
}

// No event tells of a new name. Most threads get theirs as they start, so later checks are rarer.
std::uint32_t ThreadName::number(jvmtiEnv& jvmti, JNIEnv& jni, Catalog& catalog, jthread thread) {
  constexpr std::uint64_t kAlwaysChecked = 4096;
  constexpr std::uint64_t kAllocationsPerCheck = 64;
  const bool is_due = allocations_ < kAlwaysChecked || allocations_ % kAllocationsPerCheck == 0;
  if (allocations_++ == 0) forget(jni);
  if (!is_due || thread == nullptr) return number_;
  if (name_field_ == nullptr) name_field_ = find_name_field(jvmti, jni, thread);
  if (name_field_ == nullptr) return number_;
  auto* const name = static_cast<jstring>(jni.GetObjectField(thread, name_field_));
  if (name != nullptr && jni.IsSameObject(name, name_) == JNI_FALSE) {
    constexpr jsize kLongestName = 100;
    std::string text(3 * kLongestName + 1, '\0');
    jni.GetStringUTFRegion(name, 0, std::min(jni.GetStringLength(name), kLongestName), text.data());
    text.resize(text.find('\0'));
    forget(jni);
    number_ = catalog.number_of_thread(text);
    name_ = weak_reference_to(jni, name);
  }
  return number_;
}

}  // namespace cairn::jvm
