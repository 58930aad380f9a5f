// The recorder's life: it starts in a new program or in the child of a fork, and may have to stop.

#include "guest/native/start.h"

#include <cstring>

#include "guest/base/initial_stack.h"
#include "guest/native/allocators/loader_watch.h"
#include "guest/native/allocators/malloc_family.h"
#include "guest/native/allocators/pools.h"
#include "guest/native/allocators/runtimes.h"
#include "guest/native/allocators/sanitizers.h"
#include "guest/native/attach/attach.h"
#include "guest/native/pages/pages.h"
#include "guest/native/process/environment.h"
#include "guest/native/process/hooks.h"
#include "guest/native/process/memory_limits.h"
#include "guest/native/process/own_process.h"
#include "guest/native/process/seccomp.h"
#include "guest/native/recorder/record.h"
#include "guest/native/scan/heap_copy.h"
#include "guest/native/scan/zeroing.h"

namespace cairn::guest {
namespace {

using ledger::StopReason;

// Found once in each program. The child of a fork may need them for a new ledger.
constinit Allocators allocators;

bool add_command() {
  LedgerFile& file = recorder.file;
  ledger::Text& command = file.header().command;
  command.offset = file.count(ledger::kText);
  for (char** word = initial_arguments(); *word != nullptr; ++word) {
    if (!file.append<char>(ledger::kText, {*word, std::strlen(*word) + 1})) return false;
  }
  command.length = file.count(ledger::kText) - command.offset;
  return true;
}

// A call that a seccomp filter forbids looks like a lack of space or memory to its caller.
StopReason root_cause_of(StopReason reason) {
  if (reason == StopReason::none) reason = StopReason::no_memory;
  const bool may_be_sandbox = reason == StopReason::no_space || reason == StopReason::no_ledger ||
                              (reason == StopReason::no_memory && own_memory.headroom_bytes == 0);
  return may_be_sandbox && has_seccomp_refused() ? StopReason::forbidden_call : reason;
}

void post_unrecorded(StopReason reason) {
  recorder.session.post(ledger::Notice::Kind::unrecorded, sys(SYS_getpid),
                        static_cast<std::uint32_t>(root_cause_of(reason)), own_program());
}

void start_with_empty_ledger() {
  if (const StopReason failure = open_empty_ledger(allocators); failure != StopReason::none) {
    recorder.file.close();
    recorder.shadow.release();
    return post_unrecorded(failure);
  }
  begin_recording();
  recorder.file.announce(recorder.session);
  recorder.code.start();
  if (recorder.settings().pages) start_pages();
}

void start_in_program() {
  constexpr const char* kFlag = "__libc_single_threaded";
  if (const link_map* owner = first_to_define(_r_debug.r_map, kFlag)) {
    single_threaded_flag = reinterpret_cast<char*>(LoadedObject(*owner).address(kFlag));
  }
  // A library that is preloaded comes before libc.
  is_attached = first_to_define(LoadedObject::recorder().l_next, "gnu_get_libc_version") == nullptr;
  if (is_attached) return await_attach();
  adopt_inherited_seccomp_filters();
  find_next_functions();
  find_next_signal_functions();
  const bool sees_forks = recorder.fork.register_handlers();
  const bool is_wanted =
      recorder.session.connect(find_variable(initial_environment(), ledger::kFolderVariable)) &&
      (recorder.settings().follow_forks || recorder.session.shared().first_pid == sys(SYS_getpid));
  read_memory_limits();
  // Without these hooks, the recorder could change what a sandboxed or limited program does.
  const bool is_guarded = is_wanted && install_seccomp_hooks() && install_memory_limit_hooks() &&
                          install_memory_lock_hooks();
  if (is_wanted) {
    install_exec_hook();
    install_exit_hook();
  }
  allocators = install_allocator_hooks(is_wanted);
  if (recorder.settings().pages) allocators = {ledger::Allocator::none};
  if (!is_wanted) return;
  if (recorder.settings().scan) find_own_thread_locals();
  if (!sees_forks) return post_unrecorded(StopReason::no_memory);
  start_with_empty_ledger();
  if (recorder.file.is_open() && !is_guarded) recorder.file.header().gaps.unpatched_libc = 1;
}

void start_in_child(bool was_in_recorder) {
  if (is_attached && !is_child_to_be_recorded(was_in_recorder)) return;
  if (!recorder.file.is_open()) return;
  // The event that a signal handler interrupted will resume, so the parent's ledger has to stay
  // mapped.
  if (!recorder.settings().follow_forks) return was_in_recorder ? void() : recorder.file.close();
  if (was_in_recorder) return post_unrecorded(StopReason::forked_in_recorder);

  recorder.shadow.unlock();
  const bool has_inherited = recorder.fork.adopt_ledger(!is_attached || !were_pools_changing());
  // Other threads may have noted modules that are newer than the ledger's copy.
  if (has_inherited && is_single_threaded()) {
    recorder.code.forget_frames();
  } else {
    recorder.code.forget_addresses();
  }
  if (has_inherited) {
    begin_recording();
    recorder.fork.finish_adoption();
  }
  recorder.threads.keep_only_this_thread();
  if (has_inherited) return recorder.settings().pages ? resume_pages_in_child() : void();
  recorder.shadow.release();
  start_with_empty_ledger();
  if (recorder.file.is_open()) recorder.file.header().gaps.unseen_inheritance = 1;
}

// The linker's -z initfirst puts this before every other constructor, libc's included, and so
// before the first call of an allocator that has to be patched.
[[gnu::constructor]] void on_load() {
  ensure_started();
  if (is_attached) return;
  start_address_sanitizer();
  // A program that starts others by raw system calls would pass cairn's variables on to them.
  const ledger::Settings& settings = recorder.settings();
  if (!settings.follow_forks || !settings.follow_execs) clean_own_environment();
  if (this_process.status == Status::recording && settings.needs_clock()) recorder.clock.start();
}

}  // namespace

StopReason open_empty_ledger(const Allocators& found) {
  allocators = found;
  LedgerFile& file = recorder.file;
  if (const StopReason failure = file.create(recorder.session); failure != StopReason::none) {
    return failure;
  }
  const auto kind = recorder.settings().pages ? ledger::Kind::pages : ledger::Kind::heap_blocks;
  if (!file.start_empty(kind) || !add_command()) return file.stop_reason();
  ledger::Header& header = file.header();
  header.allocator = allocators.kind;
  header.gaps.unseen_allocator = allocators.has_unseen;
  header.gaps.unwatched_plug_ins = allocators.is_loader_unwatched;
  header.gaps.python = python::interpreter.gap;
  header.runtime = loaded_runtime;
  forget_pools();
  recorder.inheritance.start_empty();
  // A scan needs exact addresses, which one plane rounds.
  const bool is_one_plane = allocators.is_glibc_alone && !recorder.settings().scan;
  return recorder.shadow.start(is_one_plane) ? StopReason::none : StopReason::no_memory;
}

void begin_recording() {
  ledger::Header& header = recorder.file.header();
  header.start_nanoseconds = monotonic_nanoseconds();
  header.shadow = recorder.shadow.place();
  header.sample_bytes = recorder.settings().sample_bytes;
  header.has_resolved_paths = is_attached ? 1 : 0;
  recorder.sampler.start(recorder.settings(), recorder.file.number(), allocators.is_glibc_alone);
  recorder.block_sampler.start();
  recorder.logs.start(recorder.settings().order_by_cycles);
  const bool has_room = recorder.events.start();
  choose_routes();
  offer_heap_copies();
  if (recorder.settings().scans_peaks()) {
    start_zeroing(allocators.is_glibc_alone, address_of(next_malloc_family.malloc));
  }
  // Last, since other threads may be running.
  if (has_room) ledger::publish(this_process.status, Status::recording);
  if (!has_room) header.stop_reason = root_cause_of(recorder.file.stop_reason());
  recorder.file.take_over();
}

void ensure_started() {
  if (this_process.status != Status::unstarted) return;
  this_process.status = Status::off;
  const bool was_in_recorder = this_thread.activity == Activity::in_recorder;
  const ScopedActivity scope(Activity::in_recorder);
  if (std::exchange(recorder.has_started_before, true)) {
    start_in_child(was_in_recorder);
    recorder.fork.stop_logging_if_alone();
  } else {
    start_in_program();
  }
}

// --check-stacks loads libunwind here, since dlopen needs libc to have been initialized.
extern "C" [[gnu::visibility("default")]] int __libc_start_main(void* main, int count, char** words,
                                                                void* init, void* fini,
                                                                void* loader_fini, void* stack) {
  if (this_process.status == Status::recording && recorder.settings().check_stacks) {
    recorder.stack_check.start();
  }
  decltype(&__libc_start_main) next = nullptr;
  find_next(next, "__libc_start_main");
  return next(main, count, words, init, fini, loader_fini, stack);
}

void stop_recording(StopReason reason) {
  if (this_process.status != Status::recording) return;
  this_process.status = Status::off;
  recorder.file.header().stop_reason = root_cause_of(reason);
}

bool Recorder::holds_memory() const {
  // The child of a fork that has not started yet has its parent's ledger.
  return this_process.status != Status::unstarted && file.has_tables();
}

void Recorder::release_everything() {
  this_process.half_sample_bytes = 0;
  shadow.release();
  shadow.release_odd_blocks();
  code.release();
  logs.release();
  threads.release();
  fork.release();
  inheritance.release();
  sampler.release();
  block_sampler.release();
  release_pools();
  file.close();
  session.disconnect();
}

void Recorder::release_memory() {
  // The child of a vfork has limits of its own, but its parent's memory.
  if (!holds_memory() || own_pid() != file.header().pid) return;
  stop_recording(StopReason::no_memory);
  // A signal handler may have interrupted an event, which will go on.
  if (this_thread.activity == Activity::in_recorder || !threads.wait_for_events_to_end()) return;
  const ScopedActivity scope(Activity::in_recorder);
  const UninterruptedLock locked(events.mutex);
  shadow.release();
  code.release();
  logs.release();
  threads.release_path_caches();
  file.close_tables();
}

}  // namespace cairn::guest
