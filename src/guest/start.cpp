#include <cstring>

#include "guest/allocators/pools.h"
#include "guest/allocators/sanitizers.h"
#include "guest/base/initial_stack.h"
#include "guest/base/own_memory.h"
#include "guest/install.h"
#include "guest/process/environment.h"
#include "guest/process/memory_limits.h"
#include "guest/process/memory_locks.h"
#include "guest/process/seccomp.h"
#include "guest/process/signals.h"
#include "guest/recorder/fork.h"
#include "guest/recorder/instruction_clock.h"
#include "guest/recorder/pages/pages.h"
#include "guest/recorder/shadow.h"
#include "guest/recorder/stack_check.h"
#include "guest/recorder/state.h"
#include "guest/recorder/thread.h"

namespace cairn::guest {
namespace {

using ledger::Trouble;

// Unlike the status, these survive a fork.
constinit bool has_started_before = false;
constinit Allocators allocators;

bool add_command() {
  ledger::Text& command = own_ledger.header().command;
  command.offset = own_ledger.count(ledger::kText);
  for (char** word = initial_arguments(); *word != nullptr; ++word) {
    if (!own_ledger.append(ledger::kText, std::span<const char>(*word, std::strlen(*word) + 1))) {
      return false;
    }
  }
  command.length = own_ledger.count(ledger::kText) - command.offset;
  return true;
}

bool add_working_directory() {
  static constinit std::array<char, PATH_MAX> path{};  // The caller's stack may be small.
  const long size = sys(SYS_getcwd, path.data(), path.size());
  return size <= 1 || own_ledger.append_text({path.data(), static_cast<std::size_t>(size) - 1},
                                             own_ledger.header().working_directory);
}

Trouble open_empty_ledger() {
  if (const Trouble trouble = own_ledger.create(); trouble != Trouble::none) return trouble;
  ledger::Header& header = own_ledger.header();
  header.parent_pid = static_cast<std::uint32_t>(sys(SYS_getppid));
  header.allocator = allocators.kind;
  header.gaps.unseen_allocator = allocators.has_unseen;
  header.gaps.unwatched_plug_ins = allocators.is_loader_unwatched;
  if (!add_command() || !add_working_directory() ||
      !own_ledger.append(ledger::kModules, ledger::Module{}) ||
      !own_ledger.append(ledger::kFrames, ledger::Frame{}) ||
      !own_ledger.append(ledger::kNodes, ledger::Node{}) ||
      !own_ledger.append(ledger::kSiteNodes, std::uint32_t{0}) ||
      !own_ledger.append(ledger::kSites, ledger::Site{})) {
    return own_ledger.trouble();
  }
  forget_pools();
  return shadow.start(allocators.are_blocks_32_bytes_apart) ? Trouble::none : Trouble::no_memory;
}

void open_books() {
  own_ledger.header().start_nanoseconds = monotonic_nanoseconds();
  own_ledger.header().shadow = shadow.place();
  this_process.status = Status::recording;
  books.start();
  ledger::publish(own_ledger.header().pid, static_cast<std::uint32_t>(sys(SYS_getpid)));
}

Trouble root_cause_of(Trouble trouble) {
  if (trouble == Trouble::none) trouble = Trouble::no_memory;
  const bool may_be_sandbox = trouble == Trouble::no_space || trouble == Trouble::no_ledger ||
                              (trouble == Trouble::no_memory && headroom_bytes == 0);
  return may_be_sandbox && has_seccomp_refused() ? Trouble::forbidden_call : trouble;
}

void give_up(Trouble trouble) {
  trouble = root_cause_of(trouble);
  own_ledger.close();
  shadow.release();
  launcher.post(ledger::Notice::Kind::unrecorded, sys(SYS_getpid),
                static_cast<std::uint32_t>(trouble), *initial_arguments());
}

void start_afresh() {
  if (const Trouble trouble = open_empty_ledger(); trouble != Trouble::none) {
    return give_up(trouble);
  }
  open_books();
  own_ledger.announce();
  code_map.start();
  if (launcher.settings().pages) start_pages();
}

void start_in_program() {
  find_next_functions();
  adopt_inherited_seccomp_filters();
  find_next_signal_functions();
  const bool sees_forks = register_fork_handlers();
  const bool is_wanted = launcher.connect() && (launcher.settings().follow_forks ||
                                                launcher.session().first_pid == sys(SYS_getpid));
  read_memory_limits();
  // Without these hooks, the recorder could change what a sandboxed or limited program does.
  const bool is_guarded = is_wanted && install_seccomp_hooks() && install_memory_limit_hooks() &&
                          install_memory_lock_hooks();
  allocators = install_hooks(is_wanted);
  if (launcher.settings().pages) allocators = {ledger::Allocator::pages};
  if (is_wanted && !sees_forks) return give_up(Trouble::no_memory);
  if (is_wanted) start_afresh();
  if (own_ledger.is_open() && !is_guarded) own_ledger.header().gaps.unpatched_libc = 1;
}

void start_in_child(bool was_in_recorder) {
  if (!own_ledger.is_open()) return;
  if (was_in_recorder) {
    // The interrupted event will go on, so the parent's ledger has to stay mapped.
    if (!launcher.settings().follow_forks) return;
    return launcher.post(ledger::Notice::Kind::unrecorded, sys(SYS_getpid),
                         static_cast<std::uint32_t>(Trouble::forked_in_recorder),
                         *initial_arguments());
  }
  own_ledger.close();
  if (!launcher.settings().follow_forks) return;

  tables_mutex = {};
  shadow.unlock();
  EventLog::forget_all();
  keep_only_this_thread();
  const bool has_inherited = adopt_inherited_ledger();
  // Other threads may have cached frames that are newer than the copy.
  if (!has_inherited || !is_single_threaded()) code_map.forget_addresses();
  if (has_inherited) {
    open_books();
    if (launcher.settings().pages) resume_pages_in_child();
    return;
  }
  shadow.release();
  start_afresh();
  if (own_ledger.is_open()) own_ledger.header().gaps.unseen_inheritance = 1;
}

// The linker's -z initfirst puts this before every other constructor, libc's included, and so
// before the first call of an allocator that has to be patched.
[[gnu::constructor]] void on_load() {
  ensure_started();
  start_address_sanitizer();
  // What starts programs by raw system calls passes on whatever it finds here.
  if (!launcher.is_connected() || !launcher.settings().follow_forks ||
      !launcher.settings().follow_execs) {
    clean_own_environment();
  }
  if (this_process.status == Status::recording && launcher.settings().needs_clock()) {
    instruction_clock.start();
  }
}

}  // namespace

void ensure_started() {
  if (this_process.status != Status::unstarted) return;
  this_process.status = Status::off;
  const bool was_in_recorder = activity == Activity::in_recorder;
  const Doing doing(Activity::in_recorder);
  if (std::exchange(has_started_before, true)) {
    start_in_child(was_in_recorder);
  } else {
    start_in_program();
  }
}

// By now libc has been initialized, which dlopen needs.
extern "C" [[gnu::visibility("default")]] int __libc_start_main(void* main, int count, char** words,
                                                                void* init, void* fini,
                                                                void* loader_fini, void* stack) {
  if (this_process.status == Status::recording && launcher.settings().check_stacks) {
    stack_check.start();
  }
  decltype(&__libc_start_main) next = nullptr;
  find_next(next, "__libc_start_main");
  return next(main, count, words, init, fini, loader_fini, stack);
}

void stop_recording(Trouble trouble) {
  if (this_process.status != Status::recording) return;
  this_process.status = Status::off;
  own_ledger.header().trouble = root_cause_of(trouble);
}

}  // namespace cairn::guest
