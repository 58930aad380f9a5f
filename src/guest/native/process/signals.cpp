#include "guest/native/process/hooks.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <utility>

#include "guest/base/loaded_object.h"
#include "guest/native/recorder/state.h"

// See uncounted_call.S.
extern "C" void cairn_jump_to_program(std::uintptr_t, std::uintptr_t, std::uintptr_t,
                                      std::uintptr_t function);

namespace cairn::guest {
namespace {

// Each stub is tied to one handler for good. So it stays right when the program saves and restores
// it through a raw system call, and when threads or the child of a vfork change handlers.
constexpr std::size_t kStubCount = 128;
constinit std::array<std::atomic<std::uintptr_t>, kStubCount> stubbed_handlers{};

struct KernelSignalAction {
  std::uintptr_t handler;
  std::uint64_t flags;
  std::uintptr_t restorer;
  std::uint64_t mask;
};

constexpr std::uint64_t signal_bit(int signal) { return std::uint64_t{1} << (signal - 1); }

bool can_wait(int signal, const siginfo_t& info, bool has_info) {
  // A fault cannot be deferred: the same instruction would raise it again.
  constexpr std::uint64_t kFaults = signal_bit(SIGSEGV) | signal_bit(SIGBUS) | signal_bit(SIGILL) |
                                    signal_bit(SIGFPE) | signal_bit(SIGTRAP) | signal_bit(SIGSYS) |
                                    signal_bit(SIGABRT);
  if ((signal_bit(signal) & kFaults) != 0) return false;
  // Real-time signals with a value arrive in order, and sending one again could change that.
  return !has_info || signal < __SIGRTMIN || info.si_code == SI_USER || info.si_code == SI_TKILL ||
         info.si_code == SI_TIMER;
}

// False if the handler has to run now.
bool defer_signal(int signal, const siginfo_t& info, std::uint64_t& mask_on_return,
                  std::uintptr_t stub) {
  KernelSignalAction action{};
  if (sys(SYS_rt_sigaction, signal, 0, &action, sizeof action.mask) != 0) return false;
  const bool has_info = (action.flags & SA_SIGINFO) != 0;
  if (!can_wait(signal, info, has_info)) return false;

  constexpr std::uint64_t kAll = UINT64_MAX;
  std::uint64_t handlers_mask = 0;
  if (sys(SYS_rt_sigprocmask, SIG_BLOCK, &kAll, &handlers_mask, sizeof kAll) != 0) return false;
  const long process = sys(SYS_getpid);
  const long thread = sys(SYS_gettid);
  if ((has_info ? sys(SYS_rt_tgsigqueueinfo, process, thread, signal, &info)
                : sys(SYS_tgkill, process, thread, signal)) != 0) {
    sys(SYS_rt_sigprocmask, SIG_SETMASK, &handlers_mask, 0, sizeof handlers_mask);
    return false;
  }
  if ((action.flags & SA_RESETHAND) != 0 && action.handler == address_of(SIG_DFL)) {
    action.handler = stub;
    sys(SYS_rt_sigaction, signal, &action, 0, sizeof action.mask);
  }
  mask_on_return |= signal_bit(signal);
  this_thread.deferred_signals |= signal_bit(signal);
  return true;
}

std::uintptr_t stub_address(std::size_t index);

[[gnu::noinline]] void handle_in_heap_call(int signal, siginfo_t* info, ucontext_t* context,
                                           std::size_t index) {
  std::uint64_t& mask_on_return = context->uc_sigmask.__val[0];
  // Once the deferred signals are unblocked, the recorder is done, even if it has not said so yet.
  if ((this_thread.deferred_signals & mask_on_return) == 0) this_thread.deferred_signals = 0;
  const bool is_in_event = this_thread.activity == Activity::in_recorder;
  if ((is_in_event || this_thread.deferred_signals != 0) && !this_thread.is_event_interrupted &&
      defer_signal(signal, *info, mask_on_return, stub_address(index))) {
    return;
  }

  const Activity interrupted = this_thread.activity;
  const bool was_event_interrupted = std::exchange(this_thread.is_event_interrupted, is_in_event);
  const std::uint64_t deferred = std::exchange(this_thread.deferred_signals, 0);
  if (!is_in_event && interrupted != Activity::unattached)
    ScopedActivity::set(Activity::in_program);
  cairn_jump_to_program(signal, address_of(info), address_of(context), stubbed_handlers[index]);
  ScopedActivity::set(interrupted);
  this_thread.deferred_signals = deferred;
  this_thread.is_event_interrupted = was_event_interrupted;
}

// The stub ends in tail calls, so that a backtrace from a handler is as it would be without cairn.
[[gnu::noinline]] void handle_signal(int signal, siginfo_t* info, ucontext_t* context,
                                     std::size_t index) {
  cpu::find_signal_arguments(__builtin_dwarf_cfa(), __builtin_return_address(0), info, context);
  const bool is_in_program =
      this_thread.activity == Activity::in_program || this_thread.activity == Activity::unattached;
  // A program may also call the handler that it finds installed, with nothing but a number.
  if (context != nullptr &&
      (!is_in_program || (this_thread.deferred_signals & ~signal_bit(signal)) != 0)) {
    return handle_in_heap_call(signal, info, context, index);
  }
  this_thread.deferred_signals = 0;
  cairn_jump_to_program(signal, address_of(info), address_of(context), stubbed_handlers[index]);
}

template <std::size_t index>
void signal_stub(int signal, siginfo_t* info, ucontext_t* context) {
  handle_signal(signal, info, context, index);
}

constexpr auto kStubs = []<std::size_t... index>(std::index_sequence<index...>) {
  return std::array{&signal_stub<index>...};
}
(std::make_index_sequence<kStubCount>());

std::uintptr_t stub_address(std::size_t index) { return address_of(kStubs[index]); }

sighandler_t without_stub(sighandler_t handler) {
  for (std::size_t index = 0; index < kStubCount; ++index) {
    if (stub_address(index) == address_of(handler)) {
      return reinterpret_cast<sighandler_t>(stubbed_handlers[index].load());
    }
  }
  return handler;
}

sighandler_t with_stub(sighandler_t handler) {
  if (this_process.status != Status::recording || handler == SIG_DFL || handler == SIG_IGN ||
      handler == SIG_ERR || handler == SIG_HOLD || without_stub(handler) != handler) {
    return handler;
  }
  for (std::size_t index = 0; index < kStubCount; ++index) {
    std::uintptr_t taken = 0;
    if (stubbed_handlers[index].compare_exchange_strong(taken, address_of(handler)) ||
        taken == address_of(handler)) {
      return reinterpret_cast<sighandler_t>(stub_address(index));
    }
  }
  return handler;
}

using SetAction = int(int, const struct sigaction*, struct sigaction*);
using SetHandler = sighandler_t(int, sighandler_t);
using Jump = void(void*, int);

// libc's functions that the hooks stand in for, found once in each program.
struct NextSignalFunctions {
  SetAction* sigaction = nullptr;
  SetHandler* signal = nullptr;
  SetHandler* sysv_signal = nullptr;
  SetHandler* sigset = nullptr;
  Jump* jump = nullptr;
  Jump* underscore_jump = nullptr;
  Jump* signal_jump = nullptr;
  Jump* checked_jump = nullptr;
};
constinit NextSignalFunctions next_functions;

int set_signal_action(int signal, const struct sigaction* wanted, struct sigaction* before) {
  if (next_functions.sigaction == nullptr) ensure_started();
  struct sigaction stubbed {};
  if (wanted != nullptr) {
    stubbed = *wanted;
    stubbed.sa_handler = with_stub(wanted->sa_handler);
    wanted = &stubbed;
  }
  const int result = next_functions.sigaction(signal, wanted, before);
  if (result == 0 && before != nullptr) before->sa_handler = without_stub(before->sa_handler);
  return result;
}

sighandler_t set_signal_handler(SetHandler* const& next, int signal, sighandler_t handler) {
  if (next == nullptr) ensure_started();
  return without_stub(next(signal, with_stub(handler)));
}

// For a jump out of a new_handler, or out of a signal handler that has no stub.
[[gnu::noinline]] void long_jump(Jump* const& next, void* buffer, int value) {
  if (next == nullptr) ensure_started();
  if (this_thread.activity == Activity::in_recorder) {
    this_thread.is_event_interrupted = true;
  } else if (this_thread.activity != Activity::unattached) {
    ScopedActivity::set(Activity::in_program);
  }
  cairn_jump_to_program(address_of(buffer), value, 0, address_of(next));
}

}  // namespace

void find_next_signal_functions() {
  find_next(next_functions.sigaction, "sigaction");
  find_next(next_functions.signal, "signal");
  find_next(next_functions.sysv_signal, "sysv_signal");
  find_next(next_functions.sigset, "sigset");
  find_next(next_functions.jump, "longjmp");
  find_next(next_functions.underscore_jump, "_longjmp");
  find_next(next_functions.signal_jump, "siglongjmp");
  find_next(next_functions.checked_jump, "__longjmp_chk");
}

// These are named by asm labels, since libc's headers rename or deprecate several of them.
#define CAIRN_INTERPOSE(name, result, parameters)                                         \
  [[gnu::visibility("default")]] result interposed_##name parameters noexcept asm(#name); \
  result interposed_##name parameters noexcept
#define CAIRN_INTERPOSE_SIGNAL(name, next)                                  \
  CAIRN_INTERPOSE(name, sighandler_t, (int signal, sighandler_t handler)) { \
    return set_signal_handler(next, signal, handler);                       \
  }
#define CAIRN_INTERPOSE_JUMP(name, next) \
  CAIRN_INTERPOSE(name, void, (void* buffer, int value)) { long_jump(next, buffer, value); }

CAIRN_INTERPOSE(sigaction, int,
                (int signal, const struct sigaction* wanted, struct sigaction* before)) {
  return set_signal_action(signal, wanted, before);
}
CAIRN_INTERPOSE_SIGNAL(signal, next_functions.signal)
CAIRN_INTERPOSE_SIGNAL(bsd_signal, next_functions.signal)
CAIRN_INTERPOSE_SIGNAL(ssignal, next_functions.signal)
CAIRN_INTERPOSE_SIGNAL(sysv_signal, next_functions.sysv_signal)
CAIRN_INTERPOSE_SIGNAL(__sysv_signal, next_functions.sysv_signal)
CAIRN_INTERPOSE_SIGNAL(sigset, next_functions.sigset)
CAIRN_INTERPOSE_JUMP(longjmp, next_functions.jump)
CAIRN_INTERPOSE_JUMP(_longjmp, next_functions.underscore_jump)
CAIRN_INTERPOSE_JUMP(siglongjmp, next_functions.signal_jump)
CAIRN_INTERPOSE_JUMP(__longjmp_chk, next_functions.checked_jump)

}  // namespace cairn::guest
