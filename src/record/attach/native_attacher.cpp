#include "record/attach/native_attacher.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <set>
#include <thread>

#include "ledger/recordability.h"
#include "record/attach/code_patching.h"
#include "record/attach/library_loading.h"
#include "record/attach/seccomp_check.h"
#include "record/trace/remote_calls.h"

namespace cairn {
namespace {

using ledger::Attachment;
using ledger::AttachResult;

// Throws an Error with that text unless `attempt` succeeds within a few seconds.
template <class Attempt>
void keep_trying(std::uint32_t pid, const char* obstacle, const Attempt& attempt) {
  const TraceClock::time_point deadline = TraceClock::now() + std::chrono::seconds(3);
  for (auto pause = std::chrono::microseconds(200); !attempt(); pause += pause / 4) {
    if (TraceClock::now() > deadline) throw Error("process {} {}; try again later", pid, obstacle);
    std::this_thread::sleep_for(pause);
  }
}

constexpr const char* kInFork = "has a thread that stays in fork";
constexpr const char* kInChangingCode = "has a thread that stays in code that has to be patched";

const char* describe(AttachResult result) {
  switch (result) {
    case AttachResult::busy: return "another cairn is attaching to it";
    case AttachResult::no_folder:
      return "it cannot open the recording's folder, or has no descriptor to spare; set TMPDIR to "
             "a folder that it may use";
    case AttachResult::no_memory: return "it has no memory for the recorder; raise its ulimit -v";
    case AttachResult::no_space:
      return "there is no space for the recording (a full disk, or its ulimit -f); set TMPDIR to a "
             "folder with room";
    case AttachResult::no_hook:
      return "its malloc cannot be hooked, as when executable memory is denied "
             "(MemoryDenyWriteExecute, SELinux); start it with cairn run";
    default: return "it wrote over cairn's memory";
  }
}

// The recorder that is loaded in one process.
class RemoteRecorder {
 public:
  RemoteRecorder(const RemoteRuntime& runtime, const RemoteObject& library)
      : runtime_(runtime),
        process_(runtime.process()),
        library_(library.range()),
        address_(library.find(ledger::kAttachmentSymbol).begin) {
    // A cairn that was killed may have left a call running.
    keep_trying(process_.pid(), "is still in a call that an earlier cairn attach began", [&] {
      const Attachment now = shared();
      return now.is_loaded != 0 && now.is_busy == 0;
    });
  }

  bool has_live_launcher() const {
    const std::uint64_t lock = shared().launcher_lock;
    return lock != 0 && (process_.try_read<std::uint32_t>(lock).value_or(0) & FUTEX_TID_MASK) != 0;
  }
  bool is_in(const RecordingFolder& folder) const {
    const Attachment now = shared();
    return now.launcher_lock != 0 &&
           folder.inner_path().native() ==
               std::string_view(now.request.folder.data(),
                                ::strnlen(now.request.folder.data(), now.request.folder.size()));
  }

  void start(const RecordingFolder& folder, const std::filesystem::path& library_folder,
             std::span<const sock_filter> filters) const {
    const Attachment before = shared();
    Attachment::Request request{
        .seccomp_word_count = static_cast<std::uint32_t>(filters.size()),
        .is_memory_locked = ProcStatus(process_.folder()).number("VmLck") != 0};
    const std::string& path = folder.inner_path().native();
    if (path.size() >= request.folder.size())
      throw Error("TMPDIR has over {} characters", request.folder.size() - 20);
    if (filters.size() > before.most_seccomp_words)
      throw Error("process {} has seccomp filters of over {} instructions", process_.pid(),
                  before.most_seccomp_words);
    std::ranges::copy(path, request.folder.begin());
    library_folder.native().copy(request.library_folder.data(), request.library_folder.size() - 1);
    process_.write(address_ + offsetof(Attachment, request), request);
    process_.write_bytes(before.seccomp_words, std::as_bytes(filters));

    AttachResult result{};
    keep_trying(process_.pid(), kInFork, [&] {
      result = call_start(before.start);
      return result != AttachResult::forking;
    });
    if (result != AttachResult::recording)
      throw Error("process {} cannot be recorded: {}", process_.pid(), describe(result));
  }

  // Also cleans up after a cairn that was killed, at whatever step. `on_stop` is called once
  // nothing more is counted.
  void stop(const std::function<void()>& on_stop = {}) const {
    const Attachment state = shared();
    std::set<std::uint32_t> busy;
    if (state.launcher_lock != 0 || needs_patching(process_, changes(), Patching::take_out))
      busy = take_hooks_out();
    if (on_stop) on_stop();
    if (state.launcher_lock == 0) return;
    keep_trying(process_.pid(), "has a thread that stays in a heap call", [&] {
      const RemoteMappings mappings = busy.empty() ? RemoteMappings() : process_.mappings();
      std::erase_if(busy, [&](std::uint32_t thread) {
        const std::unique_ptr<Tracee> tracee = Tracee::interrupt(process_, thread);
        const auto stop = tracee
                              ? tracee->await_interrupt(TraceClock::now() + std::chrono::seconds(1))
                              : Tracee::Stop::gone;
        return stop == Tracee::Stop::gone ||
               (tracee->is_stopped() && reset_if_idle(*tracee, mappings, state));
      });
      return busy.empty();
    });
    // One of those may have been hooking a plug-in.
    if (needs_patching(process_, changes(), Patching::take_out)) take_hooks_out();
    keep_trying(process_.pid(), kInFork, [&] {
      RemoteCalls calls(runtime_);
      const std::size_t call = calls.add(state.stop);
      calls.run();
      return static_cast<AttachResult>(calls.result_of(call)) != AttachResult::forking;
    });
  }

 private:
  AttachResult call_start(std::uint64_t function) const {
    const RemoteMappings mappings = process_.mappings();
    RemoteCalls calls(runtime_);
    const std::size_t call = calls.add(function);
    // They stay stopped until the recorder is counting.
    std::optional<StoppedThreads> others;
    calls.run([&](const trace::SystemCall& made, std::int64_t) {
      if (made.number != SYS_getpid || made.arguments[0] != ledger::kHooksAreListed) return;
      keep_trying(process_.pid(), kInChangingCode, [&] {
        if (!try_to_patch(process_, others.emplace(process_, calls.thread()), mappings, changes(),
                          Patching::put_in))
          others.reset();
        return others.has_value();
      });
      set_on(1);
    });
    return static_cast<AttachResult>(calls.result_of(call));
  }

  Attachment shared() const { return process_.read<Attachment>(address_); }
  void set_on(std::uint32_t value) const {
    process_.write(address_ + offsetof(Attachment, is_on), value);
  }

  std::vector<ledger::CodeChange> changes() const {
    const Attachment now = shared();
    std::vector<ledger::CodeChange> rows(std::min(now.change_count, ledger::kMostCodeChanges));
    process_.read_bytes(now.changes, std::as_writable_bytes(std::span(rows)));
    return rows;
  }

  // Returns the threads that are still in the recorder.
  std::set<std::uint32_t> take_hooks_out() const {
    std::set<std::uint32_t> busy;
    keep_trying(process_.pid(), kInChangingCode, [&] {
      const RemoteMappings mappings = process_.mappings();
      const StoppedThreads threads(process_);
      const Attachment state = shared();
      process_.write(state.status, static_cast<std::uint8_t>(state.off_status));
      set_on(0);
      if (!try_to_patch(process_, threads, mappings, changes(), Patching::take_out)) return false;
      for (const std::unique_ptr<Tracee>& thread : threads) {
        if (!reset_if_idle(*thread, mappings, state)) busy.insert(thread->id());
      }
      return true;
    });
    return busy;
  }

  // An idle thread has nothing in hand that belongs to the recording, which is about to be
  // unmapped.
  bool reset_if_idle(const Tracee& thread, const RemoteMappings& mappings,
                     const Attachment& state) const {
    const std::uint64_t own_state = thread.thread_pointer() + state.thread_state;
    const auto head = process_.try_read<ledger::ThreadStateHead>(own_state);
    // The kernel's own workers, as for io_uring, run no code.
    if (!head || thread.program_counter() == 0) return true;
    // The hook of syscall() may pass on a wait that takes for ever.
    const std::optional<trace::CallAtStop> call = thread.call();
    const auto is_in_recorder = [&](const trace::InterruptedContext& context) {
      return library_.contains(context.program_counter) && thread.may_be_in_handler_of(context);
    };
    if (!head->is_idle() ||
        (library_.contains(thread.program_counter()) && !(call && call->will_restart)) ||
        std::ranges::any_of(thread.signal_frames(mappings), is_in_recorder)) {
      return false;
    }
    constexpr std::uint64_t kMostBytes = 4096;
    if (head->activity != 0)
      process_.write_bytes(own_state,
                           std::vector<std::byte>(std::min(state.thread_state_bytes, kMostBytes)));
    return true;
  }

  const RemoteRuntime& runtime_;
  const RemoteProcess& process_;
  RemoteRange library_;
  std::uint64_t address_;
};

class NativeAttacher : public Attacher {
 public:
  explicit NativeAttacher(const Target& target) : target_(target), process_(target.pid()) {
    if (ProcStatus(process_.folder()).number("TracerPid") != 0)
      process_.explain_refusal(process_.folder());
    runtime_.emplace(process_);
    const RemoteObject* const library = attached_recorder_in(*runtime_);
    if (library != nullptr && RemoteRecorder(*runtime_, *library).has_live_launcher())
      throw AlreadyRecorded(target.pid());
    trace_on_own_thread([&] { filters_ = checked_seccomp_filters(process_); });
  }

  void attach(const RecordingFolder& folder) override {
    folder_ = &folder;
    if (__ehdr_start.e_machine == EM_X86_64) decoder_.emplace("libZydis.so", target_, folder);
    if (attached_recorder_in(*runtime_) == nullptr) {
      trace_on_own_thread([&] { load_recorder(*runtime_); });
      runtime_.emplace(process_);
    }
    const RemoteObject* const library = attached_recorder_in(*runtime_);
    if (library == nullptr)
      throw Error("the recorder is not to be found in process {}", process_.pid());
    const RemoteRecorder recorder(*runtime_, *library);
    trace_on_own_thread([&] {
      recorder.stop();
      recorder.start(folder, decoder_ ? decoder_->inner_folder() : "", filters_);
    });
  }

  std::vector<std::string> detach(Collector& collector) override {
    std::vector<std::string> warnings;
    // A process may fork until its own hooks are out.
    for (std::set<std::uint32_t> done, before = {0}; done != before;) {
      before = done;
      collector.poll();
      collector.for_each_running([&](LedgerReader& ledger) {
        if (!done.insert(ledger.number()).second) return;
        try {
          trace_on_own_thread([&] { detach_from(ledger); });
        } catch (const ProcessEnded&) {
          // Its ledger says how.
        } catch (const Error& error) {
          warnings.push_back(fmt::format(
              "{}. Until the next cairn attach it keeps some of cairn's memory", error.what()));
        }
      });
    }
    return warnings;
  }

 private:
  // The process has written its pid itself, so it is stopped only if it proves to be recorded.
  void detach_from(LedgerReader& ledger) const {
    const std::uint32_t pid = ledger.header().pid;
    if (!ledger.is_in_use() || ProcStatus(proc_folder(pid)).field("State").empty()) return;
    const RemoteProcess process(pid);
    const RemoteRuntime runtime(process);
    const RemoteObject* const library = attached_recorder_in(runtime);
    if (library == nullptr) return;
    const RemoteRecorder recorder(runtime, *library);
    if (!recorder.is_in(*folder_)) return;
    recorder.stop([&] {
      ledger.note_detached();
      // It may have installed a filter meanwhile.
      checked_seccomp_filters(process);
    });
  }

  const Target& target_;
  RemoteProcess process_;
  std::optional<GuestLibraryCopy> decoder_;
  std::optional<RemoteRuntime> runtime_;
  std::vector<sock_filter> filters_;
  const RecordingFolder* folder_ = nullptr;
};

}  // namespace

std::unique_ptr<Attacher> make_native_attacher(const Target& target) {
  return std::make_unique<NativeAttacher>(target);
}

}  // namespace cairn
