#include <cstdlib>

#include "base/error.h"
#include "base/plain_text.h"
#include "guest/jvm/agent.h"
#include "guest/jvm/call_gate.h"
#include "guest/jvm/java_helpers.h"
#include "guest/jvm/recording.h"

// Where the JVM calls the agent. No exception may pass back.
namespace cairn::jvm {
namespace {

JavaVM* the_jvm = nullptr;
// These are never destroyed, as daemon threads outlive the exit handlers.
constinit guest::SessionLink the_session;
constinit LedgerFile the_ledger;
Agent* the_agent = nullptr;

template <auto Handler, class... Arguments>
void handle(Arguments&&... arguments) {
  if (const CallGate::Pass pass(the_gate); pass)
    the_agent->unless_stopped([&] { (the_agent->*Handler)(arguments...); });
}

void JNICALL on_jvm_start(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread thread) {
  handle<&Agent::on_start>(
      *jni, thread, [](jvmtiEnv*, JNIEnv* own, void*) { handle<&Agent::on_sweeper_start>(*own); },
      [](jvmtiEnv*, JNIEnv* own, void*) { handle<&Agent::on_pacer_start>(*own); },
      [](JNIEnv* own, jobject) { handle<&Agent::on_last_hook>(*own); });
}

jvmtiEventCallbacks event_callbacks() {
  jvmtiEventCallbacks on{};
  on.VMInit = on_jvm_start;
  on.SampledObjectAlloc = [](jvmtiEnv*, JNIEnv* jni, jthread thread, jobject object, jclass type,
                             jlong bytes) {
    handle<&Agent::on_allocation>(*jni, thread, object, type, bytes);
  };
  on.GarbageCollectionFinish = [](jvmtiEnv*) { handle<&Agent::on_pause_end>(); };
  on.ThreadStart = [](jvmtiEnv*, JNIEnv* jni, jthread) { handle<&Agent::on_thread_start>(*jni); };
  on.ThreadEnd = [](jvmtiEnv*, JNIEnv* jni, jthread) { handle<&Agent::on_thread_end>(*jni); };
  on.DataDumpRequest = [](jvmtiEnv*) {
    JNIEnv* jni = nullptr;
    if (the_jvm->GetEnv(reinterpret_cast<void**>(&jni), JNI_VERSION_1_8) != JNI_OK) {
      std::fputs("HPROF ERROR: a report was asked for by a thread that is not the JVM's\n", stderr);
      return;
    }
    handle<&Agent::on_dump_request>(*jni);
  };
  on.VMDeath = [](jvmtiEnv*, JNIEnv* jni) { handle<&Agent::on_death>(*jni); };
  return on;
}

jvmtiCapabilities capabilities() {
  jvmtiCapabilities wanted{};
  wanted.can_generate_sampled_object_alloc_events = 1;
  wanted.can_generate_garbage_collection_events = 1;
  wanted.can_get_line_numbers = 1;
  wanted.can_get_source_file_name = 1;
  return wanted;
}

// Throws an Error if this JVM cannot report allocations.
jvmtiEnv& connect(JavaVM& jvm, std::uint32_t sample_bytes) {
  // A JVM never frees an environment, so later attaches use the first one's.
  static jvmtiEnv* jvmti = nullptr;
  if (jvmti == nullptr &&
      jvm.GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_11) != JNI_OK) {
    throw Error("this JVM cannot report allocations; that takes JDK 11 or later");
  }
  const jvmtiCapabilities wanted = capabilities();
  const auto interval = static_cast<jint>(interval_for_jvm(sample_bytes, jdk_version(*jvmti)));
  if (jvmti->AddCapabilities(&wanted) != JVMTI_ERROR_NONE ||
      jvmti->SetHeapSamplingInterval(interval) != JVMTI_ERROR_NONE) {
    throw Error("this JVM will not report allocations; is another profiler's agent loaded?");
  }
  return *jvmti;
}

void start(jvmtiEnv& jvmti, Options options, bool is_on_its_own) {
  the_agent = new Agent(jvmti, std::move(options), the_ledger, is_on_its_own);
  const auto on_exit = [](int status, void*) {
    if (const CallGate::Pass pass(the_gate); pass) the_agent->on_exit(status);
  };
  static const bool has_exit_handler = ::on_exit(on_exit, nullptr) == 0;
  if (!has_exit_handler) throw std::bad_alloc();
  const jvmtiEventCallbacks callbacks = event_callbacks();
  the_agent->unless_stopped([&] {
    require(jvmti.SetEventCallbacks(&callbacks, sizeof callbacks), "SetEventCallbacks");
    require(jvmti.SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_VM_INIT, nullptr),
            "SetEventNotificationMode");
  });
}

// The JVM starts whatever goes wrong here.
void start_in_recording(JavaVM& jvm, std::string_view folder) {
  if (!join_recording(std::string(folder), the_session, the_ledger)) return;
  try {
    jvmtiEnv& jvmti = connect(jvm, the_session.settings().sample_bytes);
    start(jvmti, {the_session.settings()}, false);
  } catch (const std::exception& error) {
    add_warning(the_ledger, fmt::format("nothing was recorded: {}", error.what()), true);
  }
}

void start_on_its_own(JavaVM& jvm, std::string_view text) {
  if (text == "help") {
    std::fputs(kUsage, stdout);
    std::exit(0);
  }
  try {
    const Options options = parse_options(text);
    open_private_ledger(options.settings, the_ledger);
    start(connect(jvm, options.settings.sample_bytes), options, true);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "HPROF ERROR: %s\n", printable(error.what()).c_str());
    std::exit(1);
  }
}

std::atomic<bool> is_attached = false;

void leave_recording(jvmtiEnv& jvmti, JNIEnv& jni) {
  the_agent->stop_counting(jni, the_session.is_launcher_alive());
  // These fail only in a JVM that is ending.
  for (const jvmtiEvent event : {JVMTI_EVENT_SAMPLED_OBJECT_ALLOC,
                                 JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, JVMTI_EVENT_VM_DEATH}) {
    jvmti.SetEventNotificationMode(JVMTI_DISABLE, event, nullptr);
  }
  the_gate.close_and_wait();
  const jvmtiCapabilities held = capabilities();
  jvmti.RelinquishCapabilities(&held);
  the_agent->delete_references(jni);
  delete std::exchange(the_agent, nullptr);
  the_ledger.close();
  the_session.disconnect();
  is_attached = false;
}

void JNICALL leave_when_told(jvmtiEnv* jvmti, JNIEnv* jni, void* /*unused*/) {
  while (ledger::load(the_session.shared().is_over) == 0 && the_session.is_launcher_alive()) {
    guest::futex_wait(the_session.shared().is_over, 0, 20);
  }
  try {
    leave_recording(*jvmti, *jni);
  } catch (const std::bad_alloc&) {
    // The agent has stopped counting, and stays.
  }
}

// False if nothing is recorded.
bool attach(JavaVM& jvm, std::string_view options) {
  const std::string_view prefix = ledger::kRecordingOption;
  JNIEnv* jni = nullptr;
  if (!options.starts_with(prefix) || is_attached || the_agent != nullptr ||
      jvm.GetEnv(reinterpret_cast<void**>(&jni), JNI_VERSION_1_8) != JNI_OK) {
    return false;
  }
  const std::string folder(options.substr(prefix.size()));
  if (!the_session.connect(folder.c_str())) return false;
  const ledger::Settings settings = the_session.settings();
  the_session.disconnect();
  jvmtiEnv& jvmti = connect(jvm, settings.sample_bytes);
  jthread thread = nullptr;
  require(jvmti.GetCurrentThread(&thread), "GetCurrentThread");
  if (!join_recording(folder, the_session, the_ledger)) return false;
  is_attached = true;
  the_jvm = &jvm;
  start(jvmti, {settings}, false);
  the_gate.open();
  try {
    on_jvm_start(&jvmti, jni, thread);
    start_agent_thread(jvmti, *jni, "cairn attach", leave_when_told);
  } catch (const FailedCall&) {
    the_agent->warn("nothing was recorded, as the JVM could not start a thread", true);
    leave_recording(jvmti, *jni);
  }
  return true;
}

void load(JavaVM& jvm, std::string_view options) {
  // A JVM that was given its parent's arguments and also its environment loads the agent twice.
  static std::string first_options;
  if (std::exchange(the_jvm, &jvm) != nullptr) {
    if (options == first_options) return;
    std::fprintf(stderr, "cairn: warning: the agent is loaded already, so \"%s\" is ignored\n",
                 printable(options).c_str());
    return;
  }
  first_options = options;
  if (const std::string_view prefix = ledger::kRecordingOption; options.starts_with(prefix)) {
    start_in_recording(jvm, options.substr(prefix.size()));
  } else {
    start_on_its_own(jvm, options);
  }
}

}  // namespace
}  // namespace cairn::jvm

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* jvm, char* options, void* /*reserved*/) {
  try {
    cairn::jvm::load(*jvm, options == nullptr ? "" : options);
  } catch (...) {
    std::fputs("cairn: this JVM is not recorded, for lack of memory or space\n", stderr);
  }
  return JNI_OK;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM* jvm, char* options, void* /*reserved*/) {
  try {
    return cairn::jvm::attach(*jvm, options == nullptr ? "" : options) ? JNI_OK : JNI_ERR;
  } catch (...) {
    return JNI_ERR;
  }
}
