#pragma once

#include <jvmti.h>

// What the agent has the JVM run. Both return false on failure, and leave no exception pending.
namespace cairn::jvm {

// A daemon that the program's own lists of threads do not show.
bool start_agent_thread(jvmtiEnv& jvmti, JNIEnv& jni, const char* name, jvmtiStartFunction run);

// `run` is called after the program's shutdown hooks have finished, while the collector still
// works.
bool add_last_shutdown_hook(JNIEnv& jni, void(JNICALL* run)(JNIEnv*, jobject));

}  // namespace cairn::jvm
