#include "guest/native/recorder/instruction_clock.h"

#include <sys/auxv.h>
#include <sys/personality.h>

#include <array>
#include <new>

#include "guest/base/initial_stack.h"
#include "guest/base/own_memory.h"
#include "guest/base/private_library.h"
#include "guest/native/pages/pages.h"
#include "guest/native/recorder/fork.h"
#include "guest/native/recorder/record.h"
#include "guest/native/recorder/recorder.h"
#include "guest/session/session_link.h"

// See uncounted_call.S, which only a processor with the clock has.
extern "C" [[gnu::weak, gnu::visibility("hidden")]] void cairn_uncounted_call();
extern "C" [[gnu::weak, gnu::visibility("hidden")]] void cairn_uncounted_call_end();

namespace cairn::guest {
namespace {

// The clock's library and Zydis, which stay for good.
alignas(PrivateLibrary) constinit std::array<std::array<char, sizeof(PrivateLibrary)>,
                                             2> clock_libraries{};

// The program runs from the clock's memory, so that cannot be given back when it runs short.
bool has_address_space_to_spare() {
  constexpr std::size_t kAmpleBytes = std::size_t{4} << 30;
  return own_memory.headroom_bytes == 0 || has_room_for(kAmpleBytes);
}

std::uintptr_t next_function(const char* name) {
  void (*function)() = nullptr;
  find_next(function, name);
  return address_of(function);
}

// If a change of the stack's size cannot be recorded now, the next one includes it.
void record_stack_bytes(std::uint64_t bytes) {
  if (this_process.status != Status::recording || this_thread.is_forking ||
      (this_thread.activity != Activity::in_program &&
       this_thread.activity != Activity::unattached)) {
    return;
  }
  if (recorder.settings().pages ? should_record_pages() : should_record_allocation()) {
    record_event({.size = bytes, .kind = ledger::Event::stack});
  }
}

}  // namespace

void InstructionClock::start() {
  void (*enter)() = nullptr;
  if (const ledger::ClockStopReason stop_reason =
          cpu::kHasClock ? load(enter) : ledger::ClockStopReason::other_processor;
      stop_reason != ledger::ClockStopReason::none) {
    on_stop(stop_reason);
    return recorder.events.catch_up();
  }
  is_counting_ = recorder.settings().count_instructions;
  open_ledger();
  enter();
}

ledger::ClockStopReason InstructionClock::load(void (*&enter)()) {
  if (seccomp_allows != nullptr) return ledger::ClockStopReason::filters_system_calls;
  if (!has_address_space_to_spare()) return ledger::ClockStopReason::no_memory;
  const PrivateLibrary& library =
      *new (clock_libraries[0].data()) PrivateLibrary("libcairn-clock.so");
  const PrivateLibrary& zydis = *new (clock_libraries[1].data()) PrivateLibrary(kZydisFileName);
  LoadedObject::containing(address_of(&cairn_uncounted_call), &link_.recorder);
  LoadedObject::containing(getauxval(AT_SYSINFO_EHDR), &link_.vdso);
  link_.uncounted_call = {address_of(&cairn_uncounted_call), address_of(&cairn_uncounted_call_end) -
                                                                 address_of(&cairn_uncounted_call)};
  link_.counted_callees = {next_function("__libc_start_main"), next_function("pthread_create"),
                           next_function("thrd_create")};
  link_.initialize_decoder = zydis.address("ZydisDecoderInit");
  link_.decode = zydis.address("ZydisDecoderDecodeInstruction");
  link_.main_stack_top = address_of(__libc_stack_end);
  if (const link_map* loader = first_to_define(_r_debug.r_map, "__rseq_offset")) {
    link_.rseq_area =
        address_of(__builtin_thread_pointer()) +
        *reinterpret_cast<std::uintptr_t*>(LoadedObject(*loader).address("__rseq_offset"));
  }
  link_.on_stack_move = recorder.settings().measure_stacks ? record_stack_bytes : nullptr;
  link_.on_stop = on_stop;

  auto* const prepare = reinterpret_cast<clock::Prepare*>(library.address("cairn_clock_prepare"));
  enter = reinterpret_cast<void (*)()>(library.address("cairn_clock_enter"));
  return prepare == nullptr || link_.decode == 0 ? ledger::ClockStopReason::no_library
                                                 : prepare(link_);
}

void InstructionClock::on_stop(ledger::ClockStopReason stop_reason) {
  ledger::publish(recorder.clock.is_counting_, false);
  recorder.clock.stop_reason_ = stop_reason;
  if (this_process.status == Status::recording)
    recorder.file.header().clock.stop_reason = stop_reason;
}

void InstructionClock::open_ledger() {
  ledger::ClockState& state = recorder.file.header().clock;
  state.stop_reason = stop_reason_;
  if (!is_counting()) return;
  state.is_counting = 1;
  state.is_randomized = (sys(SYS_personality, UINT32_MAX) & ADDR_NO_RANDOMIZE) == 0 ? 1 : 0;
  state.origin = read();
}

void InstructionClock::note_exit() {
  ledger::ClockState& state = recorder.file.header().clock;
  if (is_counting()) state.at_exit = read() - state.origin;
}

}  // namespace cairn::guest
