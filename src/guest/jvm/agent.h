#pragma once

#include <jvmti.h>
#include <pthread.h>

#include <optional>

#include "guest/jvm/failed_call.h"
#include "guest/jvm/heap_scans.h"
#include "guest/jvm/hprof_report.h"
#include "guest/jvm/liveness.h"
#include "guest/jvm/options.h"
#include "guest/jvm/site_finder.h"
#include "guest/jvm/thread_name.h"

namespace cairn::jvm {

// What the agent does at each event. There is one, and only the end of an attach destroys it.
class Agent {
 public:
  // Without `cairn run`, the agent writes HPROF's text. Throws an Error if it cannot.
  Agent(jvmtiEnv& jvmti, Options options, LedgerFile& file, bool is_on_its_own);
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent();

  bool is_on_its_own() const { return report_.has_value(); }
  void warn(const std::string& clause, bool is_loss);

  // Runs an event's work, unless recording has stopped. A failure stops it, and the program runs
  // on.
  template <class Work>
  void unless_stopped(const Work& work) {
    if (is_stopped_.load(std::memory_order_relaxed)) return;
    try {
      work();
    } catch (const FailedCall& call) {
      stop(call);
    } catch (const LedgerFull&) {
      stop(file_.stop_reason());
    } catch (const std::exception&) {
      stop(ledger::StopReason::no_memory);
    }
  }

  // `sweep` must call on_sweeper_start, `pace` on_pacer_start, and `hook` on_last_hook.
  void on_start(JNIEnv& jni, jthread thread, jvmtiStartFunction sweep, jvmtiStartFunction pace,
                void(JNICALL* hook)(JNIEnv*, jobject));
  void on_allocation(JNIEnv& jni, jthread thread, jobject object, jclass type, jlong bytes);
  void on_pause_end() { liveness_->on_pause_end(); }
  void on_sweeper_start(JNIEnv& jni);
  void on_pacer_start(JNIEnv& jni);
  void on_thread_start(JNIEnv& jni) { report_->thread_number(jvmti_, jni); }
  void on_thread_end(JNIEnv& jni) { report_->end_thread(jvmti_, jni); }
  void on_dump_request(JNIEnv& jni);
  void on_last_hook(JNIEnv& jni);
  void on_death(JNIEnv& jni);
  // This runs even after recording has stopped, and whether or not the JVM sent VMDeath.
  void on_exit(int status);

  // The end of an attach, in two steps. Between them, every call that is under way has to return.
  void stop_counting(JNIEnv& jni, bool takes_last_count);
  void delete_references(JNIEnv& jni);

 private:
  // When a thread ends, its state and caches are reused by the next new one.
  struct Recorder {
    Agent& agent;
    Sampler sampler;
    SiteFinder finder;
    NewObjects& new_objects;
    CollectionPacer::Growth growth{};
    ThreadName thread_name{};
  };

  Recorder& recorder_for_this_thread();
  void enable(jvmtiEvent event);
  std::vector<ledger::Count> settle_for_uncollected() const;
  void write_last_report(std::span<const ledger::Count> live);
  void stop(ledger::StopReason stop_reason);
  void stop(const FailedCall& call);

  jvmtiEnv& jvmti_;
  const int jdk_version_ = jdk_version(jvmti_);
  const Options options_;
  LedgerFile& file_;
  Catalog catalog_;
  SiteContext sites_;
  std::optional<Liveness> liveness_;
  std::optional<HeapScans> scans_;
  std::optional<HprofReport> report_;
  std::atomic<bool> is_stopped_ = false;
  std::atomic<bool> has_last_report_ = false;

  pthread_key_t recorder_key_{};
  std::mutex recorders_mutex_;
  std::deque<Recorder> recorders_;
  std::vector<Recorder*> idle_recorders_;
};

}  // namespace cairn::jvm
