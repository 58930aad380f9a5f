#include "guest/process/exec_marker.h"

#include <algorithm>
#include <csignal>
#include <string_view>

#include "guest/base/loaded_object.h"
#include "guest/process/own_process.h"

namespace cairn::guest {
namespace {

bool has_syscall_instruction(std::string_view code) {
  constexpr std::string_view kSyscall = "\x0f\x05";
  for (std::size_t at = code.find(kSyscall); at != std::string_view::npos;
       at = code.find(kSyscall, at + 1)) {
    // Before a byte near zero, the two are most likely a part of a displacement.
    if (at + 2 == code.size() || std::abs(static_cast<signed char>(code[at + 2])) > 8) return true;
  }
  return false;
}

// A wrong "no" hides nothing: a raw exit then makes the profile incomplete.
bool makes_own_calls(const link_map& program) {
  constexpr std::size_t kMostScannedBytes = 256 << 10;
  constexpr ElfW(Word) kGoBuildId = 4;
  const LoadedObject object(program);
  // Go pads its notes' owner with a NUL.
  if (!object.note("Go", kGoBuildId).empty() ||
      !object.note(std::string_view("Go\0", 3), kGoBuildId).empty()) {
    return true;
  }
  return std::ranges::any_of(object.segments(), [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & (PF_R | PF_X)) == (PF_R | PF_X) &&
           has_syscall_instruction({reinterpret_cast<const char*>(program.l_addr + segment.p_vaddr),
                                    std::min<std::size_t>(segment.p_filesz, kMostScannedBytes)});
  });
}

// The handler does what the signal would have done without it.
void ignore_marker_signal(int /*signal*/) {}
void die_of_marker_signal(int signal) { sys(SYS_kill, own_pid(), signal); }

bool set_marker() {
  // Unlike sigaction, this accepts libc's own signals.
  int (*change_action)(int, const struct sigaction*, struct sigaction*) = nullptr;
  find_next(change_action, "__libc_sigaction");
  struct sigaction action {};
  if (change_action == nullptr || change_action(ledger::kMarkerSignal, nullptr, &action) != 0) {
    return false;
  }
  const bool is_ignored = action.sa_handler == SIG_IGN;
  action.sa_handler = is_ignored ? ignore_marker_signal : die_of_marker_signal;
  action.sa_flags = static_cast<int>(SA_ONSTACK | (is_ignored ? SA_RESTART : SA_RESETHAND));
  return change_action(ledger::kMarkerSignal, &action, nullptr) == 0;
}

}  // namespace

void mark_if_making_own_calls() {
  const bool is_sanitized = first_to_define(_r_debug.r_map, "__sanitizer_print_stack_trace");
  if ((is_sanitized || makes_own_calls(*_r_debug.r_map)) && set_marker()) {
    post_peculiarity(is_sanitized ? ledger::Peculiarity::sanitized
                                  : ledger::Peculiarity::own_system_calls);
  }
}

}  // namespace cairn::guest
