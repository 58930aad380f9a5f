#pragma once

#include <jvmti.h>

// What the agent has the JVM run. Neither leaves an exception pending.
namespace cairn::jvm {

// A daemon that the program's own lists of threads do not show. Throws FailedCall.
void start_agent_thread(jvmtiEnv& jvmti, JNIEnv& jni, const char* name, jvmtiStartFunction run);

// `run` is called after the program's shutdown hooks have finished, while the collector still
// works. Returns false on failure.
bool add_last_shutdown_hook(JNIEnv& jni, void(JNICALL* run)(JNIEnv*, jobject));

}  // namespace cairn::jvm
