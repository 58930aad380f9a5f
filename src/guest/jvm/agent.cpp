#include "guest/jvm/agent.h"

#include <fmt/format.h>

#include "base/error.h"
#include "base/plain_text.h"
#include "guest/base/system.h"
#include "guest/jvm/call_gate.h"
#include "guest/jvm/java_helpers.h"
#include "guest/jvm/jvm_limits.h"

namespace cairn::jvm {
namespace {

void print_warning(const std::string& clause) {
  std::fprintf(stderr, "cairn: warning: %s\n", printable(clause).c_str());
}

}  // namespace

Agent::Agent(jvmtiEnv& jvmti, Options options, LedgerFile& file, bool is_on_its_own)
    : jvmti_(jvmti),
      options_(std::move(options)),
      file_(file),
      catalog_(jvmti, file_, options_.settings),
      sites_{jvmti, file_, catalog_, options_.settings} {
  if (is_on_its_own) report_.emplace(options_, file_);
  const int error = ::pthread_key_create(&recorder_key_, [](void* value) {
    const CallGate::Pass pass(the_gate);
    if (!pass) return;
    auto* const recorder = static_cast<Recorder*>(value);
    const std::lock_guard lock(recorder->agent.recorders_mutex_);
    recorder->agent.idle_recorders_.push_back(recorder);
  });
  if (error != 0) throw Error("cannot keep data for each thread: {}", std::strerror(error));
}

Agent::~Agent() { ::pthread_key_delete(recorder_key_); }

void Agent::warn(const std::string& clause, bool is_loss) {
  catalog_.warn(clause, is_loss);
  if (report_) print_warning(clause);
}

void Agent::enable(jvmtiEvent event) {
  require(jvmti_.SetEventNotificationMode(JVMTI_ENABLE, event, nullptr),
          "SetEventNotificationMode");
}

void Agent::on_start(JNIEnv& jni, jthread thread, jvmtiStartFunction sweep, jvmtiStartFunction pace,
                     void(JNICALL* hook)(JNIEnv*, jobject)) {
  const std::uint32_t sample_bytes = options_.settings.sample_bytes;
  const HotSpot hotspot(jvmti_);
  for (const Doubt& doubt : doubts_about(hotspot, sample_bytes != 0)) {
    warn(doubt.clause, doubt.is_loss);
  }
  if (report_ && vanishes_when_out_of_memory(hotspot)) {
    warn(
        "with these flags an OutOfMemoryError ends the JVM before it can report; cairn run --jvm "
        "still gives a profile",
        false);
  }
  if (guest::cpu::kWalksJavaFrames && options_.uses_internals)
    sites_.layout = FrameLayout::of(hotspot, jni, thread);
  const std::span heap = hotspot.heap();
  file_.header().java_heap = {reinterpret_cast<std::uint64_t>(heap.data()), heap.size()};
  liveness_.emplace(jni, file_, options_.settings, options_.uses_internals ? &hotspot : nullptr);
  if (options_.settings.scan) scans_.emplace(jvmti_, file_, *liveness_);
  if (!liveness_->is_plain()) {
    // A concurrent collector's threads are gone by the time of the JVM's death.
    if (!options_.settings.is_attached && !add_last_shutdown_hook(jni, hook)) {
      warn("the JVM took no shutdown hook from cairn, so there will be no last collection", false);
    }
    start_agent_thread(jvmti_, jni, "cairn sweeper", sweep);
  }
  if (options_.settings.force_collections) start_agent_thread(jvmti_, jni, "cairn pacer", pace);
  if (report_) {
    report_->write_header();
    report_->thread_number(jvmti_, jni);
    for (const jvmtiEvent event :
         {JVMTI_EVENT_THREAD_START, JVMTI_EVENT_THREAD_END, JVMTI_EVENT_DATA_DUMP_REQUEST}) {
      enable(event);
    }
  }
  enable(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC);
  // A thread reports no allocation until it takes a new allocation buffer. A collection retires the
  // old buffers.
  if (sample_bytes == 0) require(liveness_->collector().request(jvmti_), "ForceGarbageCollection");
  enable(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH);
  // Not ResourceExhausted: HotSpot would log each one on the program's stdout.
  enable(JVMTI_EVENT_VM_DEATH);
}

Agent::Recorder& Agent::recorder_for_this_thread() {
  if (void* const own = ::pthread_getspecific(recorder_key_)) return *static_cast<Recorder*>(own);
  const std::lock_guard lock(recorders_mutex_);
  if (idle_recorders_.empty()) {
    recorders_.push_back({*this, Sampler(options_.settings.sample_bytes, jdk_version_),
                          SiteFinder(sites_), liveness_->add_object_list()});
    // Reserve room now, so that the end of a thread cannot fail.
    idle_recorders_.reserve(recorders_.size());
    idle_recorders_.push_back(&recorders_.back());
  }
  Recorder* const recorder = idle_recorders_.back();
  if (::pthread_setspecific(recorder_key_, recorder) != 0) throw std::bad_alloc();
  idle_recorders_.pop_back();
  recorder->thread_name.reset();
  return *recorder;
}

void Agent::on_allocation(JNIEnv& jni, jthread thread, jobject object, jclass type, jlong bytes) {
  if (liveness_->is_sweeper(jni)) return;
  Recorder& recorder = recorder_for_this_thread();
  if (!recorder.sampler.keeps(bytes)) return;
  const std::uint32_t number = !report_ ? recorder.thread_name.number(jvmti_, jni, catalog_, thread)
                               : options_.is_by_thread ? report_->thread_number(jvmti_, jni)
                                                       : 0;
  const std::uint32_t site = recorder.finder.find(jni, type, number);
  liveness_->track(jni, recorder.new_objects, object, site, bytes);
  liveness_->watch_peak(jvmti_, jni, recorder.growth, site, bytes);
  if (scans_ && !options_.settings.is_attached) scans_->scan_if_at_peak(jni);
}

void Agent::on_sweeper_start(JNIEnv& jni) {
  while (!is_stopped_) liveness_->sweep(jni);
}

// A collection that had to wait is still due if the program now holds its peak and allocates
// nothing.
void Agent::on_pacer_start(JNIEnv& jni) {
  constexpr std::chrono::milliseconds kPause(25);
  for (std::this_thread::sleep_for(kPause); !is_stopped_; std::this_thread::sleep_for(kPause)) {
    liveness_->collect_if_due(jvmti_, jni);
  }
}

void Agent::on_dump_request(JNIEnv& jni) {
  const auto live =
      options_.collects_on_request ? liveness_->collect(jvmti_, jni, false) : std::nullopt;
  report_->write_sites(live ? *live : settle_for_uncollected());
}

void Agent::on_last_hook(JNIEnv& jni) {
  liveness_->collect(jvmti_, jni, true);
  if (scans_) scans_->scan_at_exit(jni);
}

void Agent::on_death(JNIEnv& jni) {
  const bool can_tell = liveness_->is_plain() || file_.header().collections.has_last != 0;
  if (!can_tell || (report_ && !options_.dumps_on_exit)) return;
  if (const auto live = liveness_->collect(jvmti_, jni, true)) write_last_report(*live);
  if (scans_) scans_->scan_at_exit(jni);
}

void Agent::on_exit(int status) {
  ledger::Header& header = file_.header();
  header.exit_status = static_cast<std::uint32_t>(status);
  ledger::publish(header.has_exited, 1);
  if (!report_ || !liveness_ || !options_.dumps_on_exit || has_last_report_) return;
  try {
    write_last_report(settle_for_uncollected());
  } catch (const std::exception&) {
    std::fputs("HPROF ERROR: there is no memory left for the report\n", stderr);
  }
}

void Agent::stop_counting(JNIEnv& jni, bool takes_last_count) {
  unless_stopped([&] {
    require(
        jvmti_.SetEventNotificationMode(JVMTI_DISABLE, JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, nullptr),
        "SetEventNotificationMode");
    if (takes_last_count && liveness_) on_last_hook(jni);
  });
  is_stopped_ = true;
  file_.header().end_nanoseconds = guest::monotonic_nanoseconds();
  file_.header().is_detached = 1;
  if (liveness_) liveness_->end_sweeps();
}

void Agent::delete_references(JNIEnv& jni) {
  for (Recorder& recorder : recorders_) {
    recorder.finder.forget(jni);
    recorder.thread_name.forget(jni);
  }
  if (liveness_) liveness_->delete_references(jni);
}

std::vector<ledger::Count> Agent::settle_for_uncollected() const {
  print_warning("there was no collection before this report, so some garbage may count as live");
  std::vector<ledger::Count> live;
  for (const auto& site : file_.all_rows<ledger::Site>(ledger::kSites)) {
    live.push_back(uncollected_in(site));
  }
  return live;
}

void Agent::write_last_report(std::span<const ledger::Count> live) {
  if (!report_ || has_last_report_.exchange(true)) return;
  report_->write_sites(live);
  const ledger::Header& header = file_.header();
  if (header.gaps.shortened_stacks != 0) {
    print_warning("there were too many distinct traces, so later ones are shortened");
  }
  if (options_.settings.check_stacks || header.stacks_wrong != 0) {
    print_warning(fmt::format("{} of {} checked stacks differ from JVMTI's", header.stacks_wrong,
                              header.stacks_checked));
  }
}

void Agent::stop(ledger::StopReason stop_reason) {
  if (is_stopped_.exchange(true)) return;
  file_.header().stop_reason = stop_reason;
  if (report_) std::fputs("cairn: warning: recording stopped early, for lack of memory\n", stderr);
}

void Agent::stop(const FailedCall& call) {
  // A daemon thread may still be in an event when the JVM has died.
  if (call.error == JVMTI_ERROR_WRONG_PHASE || is_stopped_.exchange(true)) return;
  try {
    warn(fmt::format("recording stopped early, as the JVM's {} failed with JVMTI error {}",
                     call.name, static_cast<int>(call.error)),
         true);
  } catch (...) {
    file_.header().stop_reason = ledger::StopReason::no_memory;
  }
}

}  // namespace cairn::jvm
