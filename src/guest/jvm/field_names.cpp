#include "guest/jvm/field_names.h"

#include <algorithm>
#include <span>

#include "guest/jvm/failed_call.h"
#include "guest/jvm/java_names.h"

namespace cairn::jvm {
namespace {

void add_declared_fields(jvmtiEnv& jvmti, jclass type, std::vector<std::string>& names) {
  jint count = 0;
  Answer<jfieldID> fields(jvmti);
  const jvmtiError error = jvmti.GetClassFields(type, &count, fields.address());
  if (error == JVMTI_ERROR_CLASS_NOT_PREPARED) return;
  require(error, "GetClassFields");
  for (jfieldID field : std::span(fields.get(), static_cast<std::size_t>(count))) {
    Answer<char> name(jvmti);
    require(jvmti.GetFieldName(type, field, name.address(), nullptr, nullptr), "GetFieldName");
    names.emplace_back(name.text());
  }
}

void add_interfaces(jvmtiEnv& jvmti, JNIEnv& jni, jclass type, std::vector<jclass>& all) {
  jint count = 0;
  Answer<jclass> direct(jvmti);
  const jvmtiError error = jvmti.GetImplementedInterfaces(type, &count, direct.address());
  if (error == JVMTI_ERROR_CLASS_NOT_PREPARED) return;
  require(error, "GetImplementedInterfaces");
  for (jclass each : std::span(direct.get(), static_cast<std::size_t>(count))) {
    if (std::ranges::any_of(all, [&](jclass seen) { return jni.IsSameObject(seen, each); })) {
      jni.DeleteLocalRef(each);
    } else {
      all.push_back(each);
      add_interfaces(jvmti, jni, each, all);
    }
  }
}

}  // namespace

// The fields of all its interfaces come first, then those of each class from Object down.
std::vector<std::string> field_names_of(jvmtiEnv& jvmti, JNIEnv& jni, jclass type) {
  const LocalReferences references(jni);
  std::vector<jclass> lineage;
  std::vector<jclass> interfaces;
  for (jclass each = type; each != nullptr; each = jni.GetSuperclass(each)) {
    lineage.insert(lineage.begin(), each);
    add_interfaces(jvmti, jni, each, interfaces);
  }
  std::vector<std::string> names;
  for (jclass each : interfaces) add_declared_fields(jvmti, each, names);
  for (jclass each : lineage) add_declared_fields(jvmti, each, names);
  return names;
}

}  // namespace cairn::jvm
