#include "record/scan/copied_process.h"

#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

#include "base/monotonic_clock.h"
#include "record/proc/page_table.h"
#include "record/scan/free_memory.h"
#include "record/scan/heap_graph.h"
#include "record/scan/large_vector.h"
#include "record/trace/remote_calls.h"

namespace cairn {
namespace {

using namespace std::chrono_literals;

std::string name_of_thread(const RemoteProcess& process, std::uint32_t thread) {
  return std::string(ProcStatus(process.folder_of(thread)).field("Name"));
}

// The process chose that number, so it has to be one of its own threads'.
std::uint32_t outer_thread_of(const RemoteProcess& process, std::uint32_t inner) {
  const bool is_nested = ProcStatus(process.folder()).numbers("NSpid").size() > 1;
  for (const std::uint32_t thread : process.threads()) {
    if ((is_nested ? ProcStatus(process.folder_of(thread)).number("NSpid") : thread) == inner)
      return thread;
  }
  throw ProcessEnded(process.pid());
}

// The pid in a ledger may be of another pid namespace, or made up.
void require_owner(const RemoteProcess& process, const LedgerReader& ledger) {
  const std::filesystem::path path = ledger.path();
  const std::string ending = "/" + (path.parent_path().filename() / path.filename()).string();
  const auto is_ledger = [&](const RemoteMapping& mapping) {
    return mapping.path.ends_with(ending);
  };
  if (std::ranges::none_of(process.mappings(), is_ledger))
    throw Error("the process is in another pid namespace");
}

// After unshare, the first child is a new pid namespace's init, and that namespace would end with
// it.
void require_own_pid_namespace(const RemoteProcess& process, std::uint32_t thread) {
  const std::filesystem::path spaces = process.folder_of(thread) / "ns";
  std::error_code ignored;
  if (is_symlink(spaces / "pid_for_children", ignored) &&
      read_symlink(spaces / "pid_for_children", ignored) != read_symlink(spaces / "pid", ignored)) {
    throw Error("the process's children would be in another pid namespace");
  }
}

// A stop would have such a call return what it has done so far.
bool is_in_long_transfer(const RemoteProcess& process, std::uint32_t thread) {
  const trace::SystemCall call = blocked_call_of(process, thread).value_or(trace::SystemCall());
  switch (call.number) {
    case SYS_write:
    case SYS_sendto: return call.arguments[2] > PIPE_BUF;
    case SYS_writev:
    case SYS_sendmsg:
    case SYS_sendfile: return true;
    case SYS_recvfrom: return (call.arguments[3] & MSG_WAITALL) != 0;
    default: return false;
  }
}

void await_end_of_transfers(const RemoteProcess& process) {
  const TraceClock::time_point give_up = TraceClock::now() + 50ms;
  const auto is_busy = [&](std::uint32_t thread) { return is_in_long_transfer(process, thread); };
  for (; std::ranges::any_of(process.threads(), is_busy); std::this_thread::sleep_for(500us)) {
    if (TraceClock::now() > give_up)
      throw Error("stopping a thread would have cut its write or read short");
  }
}

std::uint32_t outer_pid_near(const RemoteProcess& process, std::uint32_t inner) {
  if (ProcStatus(process.folder()).numbers("NSpid").size() < 2) return inner;
  const std::uint32_t pid = outer_pid_in(read_symlink(process.folder() / "ns/pid"), inner);
  if (pid == 0) throw Error("the copy of the process was killed");
  return pid;
}

void append_words(std::string_view bytes, std::vector<std::uint64_t>& words) {
  const std::size_t before = words.size();
  words.resize(before + bytes.size() / sizeof(std::uint64_t));
  std::memcpy(words.data() + before, bytes.data(), (words.size() - before) * sizeof words[0]);
}

CopiedThread describe_thread(const Tracee& thread) {
  CopiedThread copied{name_of_thread(thread.process(), thread.id()),
                      trace::stack_pointer(thread.registers()) - trace::kRedZoneBytes,
                      thread.thread_pointer()};
  append_words({reinterpret_cast<const char*>(&thread.registers()), sizeof(trace::Registers)},
               copied.registers);
  // A thread in a system call keeps nothing there, and what was left there hides leaks.
  if (const auto vectors = thread.call() ? std::nullopt : trace::read_vector_state(thread.id())) {
    append_words(vectors->bytes, copied.registers);
  }
  return copied;
}

// Only memory that no file is behind can hold pointers. cairn's own is in a folder "cairn-…".
bool may_share_pointers(const RemoteMapping& mapping) {
  return mapping.permissions == "rw-s" && mapping.path.find("/cairn-") == std::string::npos &&
         (mapping.is_shared_memory() || mapping.path.starts_with("/dev/shm/"));
}

// Lets the process go on at the end of a scope, however that comes.
class AnsweredRequest {
 public:
  explicit AnsweredRequest(LedgerReader& ledger) : ledger_(ledger) {}
  AnsweredRequest(const AnsweredRequest&) = delete;
  AnsweredRequest& operator=(const AnsweredRequest&) = delete;
  ~AnsweredRequest() {
    ledger_.signal(&ledger::Header::scan_step, ledger::kNoScan);
    // Tracing may have taken the signal by which the launcher learns of the program's end.
    ::kill(::getpid(), SIGCHLD);
  }

 private:
  LedgerReader& ledger_;
};

}  // namespace

// The threads besides the one that makes the copy, stopped and described.
class CopiedProcess::Stop {
 public:
  Stop(CopiedProcess& copy, const RemoteProcess& process, std::uint32_t caller) {
    constexpr int kMostTries = 20;
    const auto is_resizing = [&](const std::unique_ptr<Tracee>& thread) {
      const std::uint64_t flag = thread->thread_pointer() + copy.facts_.resizing_offset;
      return process.try_read<std::uint8_t>(flag).value_or(0) != 0;
    };
    for (int tries = 1;; ++tries) {
      threads_.emplace(process, caller);
      copy.has_unlisted_blocks_ = std::ranges::any_of(*threads_, is_resizing);
      if (!copy.has_unlisted_blocks_ || tries == kMostTries) break;
      threads_.reset();
      std::this_thread::sleep_for(tries * 100us);
    }
    for (const auto& thread : *threads_) copy.threads_.push_back(describe_thread(*thread));
  }

 private:
  std::optional<StoppedThreads> threads_;
};

CopiedProcess::CopiedProcess(const ledger::Header& header, const RemoteProcess& original)
    : header_(header),
      facts_(original.try_read<ledger::HeapCopy>(header.heap_copy).value_or(ledger::HeapCopy{})),
      microseconds_((monotonic_nanoseconds() - header.start_nanoseconds) / 1000) {
  if (facts_.start_nanoseconds != header.start_nanoseconds || facts_.make == 0) {
    throw Error("the process has written over cairn's memory");
  }
}

CopiedProcess::~CopiedProcess() {
  // A traced process keeps its pid until it is waited for.
  if (pid_ == 0 || ::kill(static_cast<pid_t>(pid_), SIGKILL) != 0) return;
  for (int status = 0;
       ::waitpid(static_cast<pid_t>(pid_), &status, __WALL) > 0 && WIFSTOPPED(status);) {
  }
}

std::unique_ptr<CopiedProcess> CopiedProcess::on_request(
    LedgerReader& ledger, const std::function<void(CopiedProcess&)>& while_stopped) {
  const AnsweredRequest answered(ledger);
  // The thread's number is written before the step, and so may have been copied too early.
  ledger.refresh();
  const RemoteProcess process(ledger.header().pid);
  require_owner(process, ledger);
  std::unique_ptr<CopiedProcess> copy(new CopiedProcess(ledger.header(), process));
  const std::uint32_t caller = outer_thread_of(process, ledger.header().scan_thread);
  require_own_pid_namespace(process, caller);
  if (ledger.header().scan_step == ledger::kScanAskedNearPeak) await_end_of_transfers(process);
  trace_on_own_thread([&] {
    const Stop stop(*copy, process, caller);
    ledger.signal(&ledger::Header::scan_step, ledger::kThreadsStopped);
    const TraceClock::time_point give_up = TraceClock::now() + 30s;
    for (ledger.refresh(); ledger.header().scan_step != ledger::kCopyMade; ledger.refresh()) {
      if (process.has_ended()) throw ProcessEnded(process.pid());
      if (TraceClock::now() > give_up) throw Error("the process did not fork within 30 s");
      std::this_thread::sleep_for(50us);
    }
    ledger.refresh();
    copy->find(process, ledger.header().scan_result, caller);
    if (!while_stopped) return;
    const std::unique_ptr<CopiedProcess> used = std::move(copy);
    used->adopt();
    while_stopped(*used);
  });
  if (copy) copy->adopt();
  return copy;
}

std::unique_ptr<CopiedProcess> CopiedProcess::of_running(LedgerReader& ledger) {
  ledger.refresh();
  const RemoteProcess process(ledger.header().pid);
  require_owner(process, ledger);
  std::unique_ptr<CopiedProcess> copy(new CopiedProcess(ledger.header(), process));
  const RemoteRuntime runtime(process);
  trace_on_own_thread([&] {
    RemoteCalls calls(runtime);
    require_own_pid_namespace(process, calls.thread());
    const Stop stop(*copy, process, calls.thread());
    const std::size_t call = calls.add(copy->facts_.make);
    calls.run();
    copy->find(process, static_cast<std::int64_t>(calls.result_of(call)), calls.thread());
  });
  copy->adopt();
  return copy;
}

void CopiedProcess::find(const RemoteProcess& original, std::int64_t result, std::uint32_t caller) {
  if (result == -EPERM) throw Error("the program's seccomp filter forbids the fork that it needs");
  if (result <= 0) {
    throw Error("the process could not fork: {}", std::strerror(static_cast<int>(-result)));
  }
  const std::uint32_t pid = outer_pid_near(original, static_cast<std::uint32_t>(result));
  // The process chose that number, so it must not name anything that the process could not kill.
  const auto users_of = [](std::uint32_t id) { return ProcStatus(proc_folder(id)).numbers("Uid"); };
  if (users_of(pid) != users_of(caller)) throw Error("the copy of the process was killed");
  copy_.emplace(pid);
  facts_ = copy_->read<ledger::HeapCopy>(header_.heap_copy);
  threads_.push_back({name_of_thread(original, caller),
                      facts_.stack_pointer,
                      facts_.thread_pointer,
                      {facts_.registers.begin(), facts_.registers.end()},
                      facts_.may_be_on_coroutine != 0});
  const PageTable pages(original.folder());
  for (const RemoteMapping& mapping : original.mappings()) {
    if (may_share_pointers(mapping) &&
        !pages.find(PageTable::Pages::resident, mapping, shared_ranges_)) {
      throw Error("cannot read the process's page table: it may have been killed");
    }
  }
}

// The copy then dies with the calling thread. Without this it ends by itself, after a while.
void CopiedProcess::adopt() {
  if (::ptrace(PTRACE_SEIZE, copy_->pid(), 0L, long{PTRACE_O_EXITKILL}) != 0) {
    throw Error("cannot trace the copy of the process: {}", std::strerror(errno));
  }
  pid_ = copy_->pid();
  copy_->write(header_.heap_copy + offsetof(ledger::HeapCopy, is_adopted), std::uint32_t{1});
  // If memory runs out, the kernel should kill the copy and not the program.
  std::ofstream(copy_->folder() / "oom_score_adj") << 1000;
}

std::vector<ledger::ListedBlock> CopiedProcess::read_blocks() {
  using Listing = ledger::HeapCopy::Listing;
  copy_->write(header_.heap_copy + offsetof(ledger::HeapCopy, is_wanted), std::uint32_t{1});
  const TraceClock::time_point give_up = TraceClock::now() + 10min;
  for (; facts_.listing == Listing::under_way; std::this_thread::sleep_for(200us)) {
    const auto facts = copy_->try_read<ledger::HeapCopy>(header_.heap_copy);
    if (!facts) throw Error("the copy of the process was killed, perhaps for lack of memory");
    facts_ = *facts;
    if (ProcStatus(copy_->folder()).state() == 't' || TraceClock::now() > give_up) {
      throw Error("its blocks could not be listed, as after a write outside a block");
    }
  }
  facts_ = copy_->read<ledger::HeapCopy>(header_.heap_copy);
  if (facts_.listing != Listing::done) throw Error("the process has no room for a list of blocks");
  require_memory_for_scan(facts_.block_count);
  std::vector blocks = large_vector<ledger::ListedBlock>(facts_.block_count);
  copy_->read_bytes(facts_.blocks, std::as_writable_bytes(std::span(blocks)));

  // They come in a few sorted runs, which a merge sort handles well.
  std::ranges::stable_sort(blocks, {},
                           [](const auto& block) { return std::uint64_t{block.address}; });
  for (std::size_t index = 1; index < blocks.size(); ++index) {
    ledger::ListedBlock& before = blocks[index - 1];
    const std::uint64_t room = blocks[index].address - before.address;
    if (before.usable_end() > blocks[index].address) before.slack = 0;
    // A thread was stopped while it wrote that size.
    if (before.size > room) before.size = room & 0xff'ffff'ffff;
  }
  return blocks;
}

}  // namespace cairn
