#include "guest/clock/dispatcher.h"

#include "guest/base/system.h"
#include "guest/clock/code_cache.h"
#include "guest/clock/routines.h"
#include "guest/clock/signals.h"
#include "guest/clock/stack_gauge.h"
#include "guest/clock/system_calls.h"

namespace cairn::guest::clock {
namespace {

void take_exit(Thread& thread, const Exit& exit) {
  using ledger::ClockStopReason;
  const Exit::Kind kind = exit.kind;
  const std::uintptr_t target = restore(thread, thread.registers, exit.state_map, exit.pc);
  if (kind <= Exit::jump) return code_cache.route_and_link(thread, exit, target);
  if (kind == Exit::changed_code) return code_cache.route_to_changed_code(thread);

  thread.leave_cache();
  if (kind == Exit::stack_moved) {
    measure_stack(thread);
  } else if (kind != Exit::system_call) {
    stop_clock(thread, kind == Exit::uses_gs ? ClockStopReason::uses_gs
                                             : ClockStopReason::unknown_instruction);
  } else if (!code_cache.is_closed() && !intercept_system_call(thread)) {
    thread.next = address_of(cairn_clock_system_call);
    return;
  }
  code_cache.route(thread);
}

}  // namespace

// Whenever a thread cannot go on in the cache. It runs on the thread's own stack.
extern "C" [[gnu::used]] void cairn_clock_dispatch(Thread& thread) {
  note_signal_stack(thread);
  if (thread.exit == CLOCK_EXIT_AFTER_SYSTEM_CALL) {
    step_past_system_call(thread, thread.registers);
  } else if (thread.exit != CLOCK_EXIT_TO_RIP) {
    return take_exit(thread, code_cache.exit_of(thread));
  } else if (thread.is_single_stepping) {
    stop_clock(thread, ledger::ClockStopReason::single_steps);
  }
  code_cache.route(thread);
}

void step_past_system_call(Thread& thread, Registers& registers) {
  const std::uintptr_t pc = thread.registers[REG_RIP];
  if (!recorder_link->recorder.contains(pc) && !recorder_link->vdso.contains(pc)) thread.count(1);
  registers[REG_RIP] = registers[REG_RCX] = pc + 2;
  registers[REG_R11] = registers[REG_EFL];
}

void stop_clock(Thread& thread, ledger::ClockStopReason stop_reason) {
  const CodeCache::Lock lock(thread);
  if (code_cache.is_closed()) return;
  recorder_link->on_stop(stop_reason);
  give_handlers_back(thread);
  code_cache.close();
}

}  // namespace cairn::guest::clock
