#include "guest/jvm/java_helpers.h"

#include <string>

#include "guest/jvm/failed_call.h"
#include "guest/jvm/java_names.h"

namespace cairn::jvm {
namespace {

bool has_failed(JNIEnv& jni) {
  const bool has_thrown = jni.ExceptionCheck() == JNI_TRUE;
  jni.ExceptionClear();
  return has_thrown;
}

// class CairnExitHook implements Runnable { public native void run(); }
std::string hook_class_file() {
  std::string file = "\xca\xfe\xba\xbe";
  const auto put = [&](std::initializer_list<std::size_t> numbers) {
    for (const std::size_t number : numbers) file += {'\0', static_cast<char>(number)};
  };
  constexpr char kTextTag = 1;
  constexpr char kClassTag = 7;
  constexpr std::size_t kJava8 = 52;
  put({0, kJava8, 9});  // Then constants 1 to 8.
  for (const std::string_view text :
       {"CairnExitHook", "java/lang/Object", "java/lang/Runnable", "run", "()V"}) {
    file += kTextTag;
    put({text.size()});
    file += text;
  }
  for (const std::size_t name : {1, 2, 3}) {
    file += kClassTag;
    put({name});
  }
  put({0, 6, 7, 1, 8, 0, 1});  // Flags, class, superclass, an interface, no field, a method.
  file += "\1\1";              // Native and public.
  put({4, 5, 0, 0});           // Name, type, and no attribute for the method or the class.
  return file;
}

}  // namespace

void start_agent_thread(jvmtiEnv& jvmti, JNIEnv& jni, const char* name, jvmtiStartFunction run) {
  Answer<jthreadGroup> groups(jvmti);
  jint count = 0;
  require(jvmti.GetTopThreadGroups(&count, groups.address()), "GetTopThreadGroups");
  jclass type = checked(jni, jni.FindClass("java/lang/Thread"), "FindClass");
  jmethodID make =
      checked(jni, jni.GetMethodID(type, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V"),
              "GetMethodID");
  jstring text = checked(jni, jni.NewStringUTF(name), "NewStringUTF");
  jobject thread = checked(jni, jni.NewObject(type, make, groups.get()[0], text), "NewObject");
  require(jvmti.RunAgentThread(thread, run, nullptr, JVMTI_THREAD_NORM_PRIORITY), "RunAgentThread");
}

bool add_last_shutdown_hook(JNIEnv& jni, void(JNICALL* run)(JNIEnv*, jobject)) {
  // The JDK runs its own hooks in order. The program's are all in the second of ten.
  constexpr jint kLastSlot = 9;
  const std::string file = hook_class_file();
  jclass type = jni.DefineClass(nullptr, nullptr, reinterpret_cast<const jbyte*>(file.data()),
                                static_cast<jsize>(file.size()));
  if (has_failed(jni)) return false;
  const JNINativeMethod method{const_cast<char*>("run"), const_cast<char*>("()V"),
                               reinterpret_cast<void*>(run)};
  jni.RegisterNatives(type, &method, 1);
  if (has_failed(jni)) return false;
  jobject hook = jni.AllocObject(type);
  if (has_failed(jni)) return false;
  jclass shutdown = jni.FindClass("java/lang/Shutdown");
  if (has_failed(jni)) return false;
  jmethodID add = jni.GetStaticMethodID(shutdown, "add", "(IZLjava/lang/Runnable;)V");
  if (has_failed(jni)) return false;
  jni.CallStaticVoidMethod(shutdown, add, kLastSlot, JNI_FALSE, hook);
  return !has_failed(jni);
}

}  // namespace cairn::jvm
