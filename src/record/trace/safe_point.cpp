#include "record/trace/safe_point.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <map>
#include <thread>

#include "ledger/attachment.h"

namespace cairn {
namespace {

// Neither libc nor an allocator makes these with a lock held.
bool is_polling(const trace::SystemCall& call) {
  constexpr std::int64_t kEpollPwait2 = 441;
  constexpr auto kCalls = std::to_array<std::int64_t>({
#ifdef SYS_epoll_wait
      SYS_epoll_wait, SYS_poll, SYS_select, SYS_pause,
#endif
      SYS_epoll_pwait, kEpollPwait2, SYS_ppoll, SYS_pselect6, SYS_accept, SYS_accept4,
      SYS_rt_sigsuspend, SYS_rt_sigtimedwait});
  return std::ranges::count(kCalls, call.number) != 0;
}

// Nor do they block in these. Of futexes, their locks use the plain FUTEX_WAIT.
bool is_waiting(const trace::SystemCall& call) {
  constexpr std::int64_t kIoUringEnter = 426;
  constexpr auto kCalls = std::to_array<std::int64_t>(
      {SYS_nanosleep, SYS_clock_nanosleep, SYS_read,   SYS_readv,      SYS_recvfrom,
       SYS_recvmsg,   SYS_recvmmsg,        SYS_write,  SYS_writev,     SYS_sendto,
       SYS_sendmsg,   SYS_wait4,           SYS_waitid, SYS_flock,      SYS_fcntl,
       SYS_msgrcv,    SYS_mq_timedreceive, SYS_semop,  SYS_semtimedop, SYS_io_getevents,
       kIoUringEnter});
  if (call.number == SYS_futex) return (call.arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
  // After any stop, a sleep, a poll or a timed futex goes on under this name. Only the arguments,
  // which are still in their registers, tell a lock's wait from the others.
  if (call.number == SYS_restart_syscall)
    return static_cast<std::uint32_t>(call.arguments[1]) != FUTEX_WAIT_PRIVATE;
  return std::ranges::count(kCalls, call.number) != 0;
}

// glibc keeps a thread's descriptor at the top of its stack. A coroutine's stack may be tiny.
bool has_room_on_stack(const Tracee& tracee, const RemoteMappings& mappings) {
  constexpr std::uint64_t kForFrame = 16 << 10;
  constexpr std::uint64_t kForCalls = 48 << 10;
  const std::uint64_t top = trace::stack_pointer(tracee.registers());
  const RemoteMapping* const stack = mappings.around(top);
  if (stack == nullptr) return false;
  if (stack->path == "[stack]") return top - stack->begin > kForFrame;  // It grows.
  const std::uint64_t descriptor = tracee.thread_pointer();
  return top < descriptor && stack->contains(descriptor) && top - stack->begin > kForCalls;
}

bool may_be_called_from(RemoteRange function, const Tracee& tracee,
                        const RemoteMappings& mappings) {
  constexpr std::uint64_t kWithoutSignature = (std::uint64_t{1} << 48) - 1;  // Of arm64's.
  return std::ranges::any_of(tracee.top_of_stack(mappings), [&](std::uint64_t word) {
    return (word & kWithoutSignature) != function.begin &&
           function.contains(word & kWithoutSignature);
  });
}

class SafePointSearch {
 public:
  SafePointSearch(const RemoteRuntime& runtime, RemoteRange unsafe_caller)
      : runtime_(runtime), process_(runtime.process()), unsafe_caller_(unsafe_caller) {}

  std::unique_ptr<Tracee> run() {
    const TraceClock::time_point deadline = start_ + std::chrono::seconds(3);
    while (TraceClock::now() < deadline) {
      mappings_ = process_.mappings();
      for (const std::uint32_t thread : sleepers_first()) {
        std::unique_ptr<Tracee> tracee = Tracee::interrupt(process_, thread);
        const char* const objection = tracee ? stop_and_judge(*tracee) : kEnded;
        if (objection == nullptr) return tracee;
        ++objections_[objection];
        if (TraceClock::now() > deadline) break;
      }
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    if (objections_.empty()) throw ProcessEnded(process_.pid());
    throw Error(
        "no thread of process {} came to a safe moment within 3 s, since {}; try again later, or "
        "start it with cairn run",
        process_.pid(), std::ranges::max_element(objections_, {}, [](const auto& entry) {
                          return entry.second;
                        })->first);
  }

 private:
  static constexpr const char* kEnded = "its threads ended";

  // A thread that sleeps is not missed.
  std::vector<std::uint32_t> sleepers_first() {
    std::vector<std::uint32_t> threads = process_.threads();
    inner_ids_.clear();
    sleepers_.clear();
    std::stable_partition(threads.begin(), threads.end(), [&](std::uint32_t thread) {
      const ProcStatus status(process_.folder_of(thread));
      inner_ids_[thread] = static_cast<std::uint32_t>(status.number("NSpid"));
      if (status.state() == 'S') sleepers_.push_back(inner_ids_[thread]);
      return status.state() == 'S';
    });
    return threads;
  }

  // Null if the thread is at a safe point.
  const char* stop_and_judge(Tracee& tracee) {
    const TraceClock::time_point deadline = TraceClock::now() + std::chrono::seconds(1);
    Tracee::Stop stop = tracee.await_interrupt(deadline);
    // Only when the call starts again does the kernel show how it goes on.
    if (tracee.is_stopped() && !trace::kShowsRestartCodes) {
      const std::optional<trace::CallAtStop> call = tracee.call();
      if (call && call->will_restart) stop = tracee.interrupt_again(deadline);
    }
    if (stop == Tracee::Stop::gone) return kEnded;
    if (stop == Tracee::Stop::none) return "they were in calls that cannot be interrupted";
    return objection_to(tracee);
  }

  // The recorder's timed waits are on shared futexes, and so cannot be told by their arguments.
  bool is_recorders_wait(const trace::SystemCall& call, std::uint64_t address) const {
    return call.number == SYS_restart_syscall && call.arguments[1] == FUTEX_WAIT &&
           std::ranges::any_of(runtime_.objects(), [&](const RemoteObject& object) {
             return object.range().contains(address) && object.defines(ledger::kAttachmentSymbol);
           });
  }

  const char* objection_to(const Tracee& tracee) const {
    const std::optional<trace::CallAtStop> call = tracee.call();
    const bool is_in_wait = call && (is_polling(call->call) ||
                                     (call->will_restart && is_waiting(call->call) &&
                                      !is_recorders_wait(call->call, tracee.program_counter())));
    if (!is_in_wait &&
        ((call && call->will_restart) || runtime_.is_delicate(tracee.program_counter()) ||
         tracee.is_in_restartable_sequence())) {
      return "they were inside libc or the allocator, or waiting for a lock";
    }
    if (!has_room_on_stack(tracee, mappings_))
      return "they were on stacks that may be too small, such as coroutines'";
    if (!trace::read_vector_state(tracee.id()))
      return "they have a shadow stack, or vector registers that cairn cannot save";
    // A return address that stays for so long is stale, as a daemon's from its fork may be.
    if (unsafe_caller_.begin != 0 && TraceClock::now() < start_ + std::chrono::seconds(2) &&
        may_be_called_from(unsafe_caller_, tracee, mappings_)) {
      return "they were in functions that libc had called with a lock held";
    }
    // An owner that sleeps may be waiting for this very thread.
    for (const std::uint32_t owner : runtime_.loader_lock_owners()) {
      if (owner == 0 || owner == inner_ids_.at(tracee.id()) ||
          std::ranges::count(sleepers_, owner) != 0) {
        return "one of them held the loader's lock, as in dlopen or dl_iterate_phdr";
      }
    }
    for (const trace::InterruptedContext& context : tracee.signal_frames(mappings_)) {
      const bool was_waiting =
          context.result == -EINTR || trace::is_system_call_at(process_, context.program_counter);
      if (!was_waiting && runtime_.is_delicate(context.program_counter)) {
        return "they were in signal handlers that had interrupted libc or the allocator";
      }
    }
    return nullptr;
  }

  const RemoteRuntime& runtime_;
  const RemoteProcess& process_;
  RemoteRange unsafe_caller_;
  TraceClock::time_point start_ = TraceClock::now();
  RemoteMappings mappings_;
  std::map<std::uint32_t, std::uint32_t> inner_ids_;
  std::vector<std::uint32_t> sleepers_;  // By their inner ids.
  std::map<const char*, std::size_t> objections_;
};

}  // namespace

std::unique_ptr<Tracee> stop_at_safe_point(const RemoteRuntime& runtime,
                                           RemoteRange unsafe_caller) {
  return SafePointSearch(runtime, unsafe_caller).run();
}

}  // namespace cairn
