#pragma once

#include <jvmti.h>

#include <string>
#include <vector>

namespace cairn::jvm {

// The fields of a class, as FollowReferences numbers them.
std::vector<std::string> field_names_of(jvmtiEnv& jvmti, JNIEnv& jni, jclass type);

}  // namespace cairn::jvm
