#include "guest/native/attach/attach.h"

#include <link.h>

#include <atomic>
#include <utility>

#include "guest/base/mutex.h"
#include "guest/base/own_memory.h"
#include "guest/base/private_library.h"
#include "guest/native/attach/code_changes.h"
#include "guest/native/process/hooks.h"
#include "guest/native/process/memory_limits.h"
#include "guest/native/process/seccomp.h"
#include "guest/native/recorder/recorder.h"
#include "guest/native/start.h"
#include "guest/python/interpreter.h"

constinit cairn::ledger::Attachment cairn_attachment{};

namespace cairn::guest {
namespace {

using ledger::AttachResult;

static_assert(offsetof(ThreadState, activity) == offsetof(ledger::ThreadStateHead, activity) &&
              offsetof(ThreadState, is_forking) == offsetof(ledger::ThreadStateHead, is_forking) &&
              static_cast<int>(Activity::in_program) == 1);

// Hooks are listed once, and cairn puts the whole list in at every attach.
struct ListedOnce {
  bool has_fork_handlers = false;
  bool has_process_hooks = false;
  bool has_limit_hooks = false;
};
constinit ListedOnce listed;

// A child that was forked during `start` or `stop` would have half-made tables, and the loader's
// lock held for ever. So these and forks exclude each other: each announces itself, and then tests
// for the other. Neither waits for long, since the other may need a lock that its thread holds.
constinit std::uint32_t forks_under_way = 0;

void enter_fork() {
  constexpr int kMostMilliseconds = 2000;
  std::atomic_ref forks(forks_under_way);
  for (int waits = 0;; ++waits) {
    ++forks;
    if (std::atomic_ref(cairn_attachment.is_busy) == 0 || waits == kMostMilliseconds) return;
    --forks;
    futex_wait(cairn_attachment.is_busy, 1, 1);
  }
}

// These are registered last, and so enclose the recorder's own handlers.
bool register_fork_exclusion() {
  return recorder.fork.register_programs_handlers(
             enter_fork, [] { --std::atomic_ref(forks_under_way); }, [] { forks_under_way = 0; },
             nullptr) == 0;
}

AttachResult run_exclusively(AttachResult (*work)()) {
  constexpr int kMostMilliseconds = 20;
  if (std::atomic_ref(cairn_attachment.is_busy).exchange(1) != 0) return AttachResult::busy;
  const ScopedActivity scope(Activity::in_recorder);
  AttachResult result = AttachResult::forking;
  for (int waits = 0; waits < kMostMilliseconds && result == AttachResult::forking; ++waits) {
    if (const std::uint32_t forks = std::atomic_ref(forks_under_way); forks != 0) {
      futex_wait(forks_under_way, forks, 1);
    } else {
      result = work();
    }
  }
  ledger::publish(cairn_attachment.is_busy, 0);
  return result;
}

std::optional<Allocators> list_hooks() {
  const DeferredChanges deferred;
  if (!listed.has_process_hooks) {
    listed.has_process_hooks =
        install_seccomp_hooks() && install_memory_lock_hooks() && hook_own_exit();
  }
  if (own_memory.headroom_bytes != 0 && !listed.has_limit_hooks) {
    listed.has_limit_hooks = install_memory_limit_hooks();
  }
  return listed.has_process_hooks ? list_allocator_hooks() : std::nullopt;
}

void forget_recording() {
  python::detach();
  recorder.release_everything();
  ledger::publish(cairn_attachment.launcher_lock, 0);
}

AttachResult start_under_loaders_lock() {
  if (!listed.has_fork_handlers) return AttachResult::no_memory;
  if (!recorder.session.connect(cairn_attachment.request.folder.data())) {
    return AttachResult::no_folder;
  }
  cairn_attachment.launcher_lock = address_of(recorder.session.shared().launcher_locks.data());
  private_library_folder = cairn_attachment.request.library_folder.data();
  const std::optional<Allocators> found = list_hooks();
  if (!found) return AttachResult::no_hook;
  const ledger::StopReason failure = open_empty_ledger(*found);
  if (failure == ledger::StopReason::no_ledger) return AttachResult::no_folder;
  if (failure == ledger::StopReason::no_space) return AttachResult::no_space;
  if (failure != ledger::StopReason::none || !recorder.code.start()) return AttachResult::no_memory;

  sys(SYS_getpid, ledger::kHooksAreListed);
  if (ledger::load(cairn_attachment.is_on) == 0) return AttachResult::abandoned;
  python::hook_if_running();
  begin_recording();
  recorder.file.announce(recorder.session);
  return AttachResult::recording;
}

AttachResult start_attachment() {
  if (cairn_attachment.launcher_lock != 0) return AttachResult::busy;
  adopt_seccomp_filters(cairn_attachment.request.seccomp_word_count);
  own_memory.is_locked = cairn_attachment.request.is_memory_locked != 0;
  read_memory_limits();
  AttachResult result{};
  // The loader's lists do not change while its callback runs.
  dl_iterate_phdr(
      [](dl_phdr_info*, std::size_t, void* into) {
        *static_cast<AttachResult*>(into) = start_under_loaders_lock();
        return 1;
      },
      &result);
  // No thread has used any of it.
  if (result != AttachResult::recording) forget_recording();
  return result;
}

AttachResult start_for_cairn() { return run_exclusively(start_attachment); }

AttachResult stop_for_cairn() {
  return run_exclusively([] {
    forget_recording();
    return AttachResult::stopped;
  });
}

}  // namespace

void await_attach() {
  // The loader has the path of a descriptor, which a debugger would open once it is another's.
  const_cast<link_map&>(LoadedObject::recorder()).l_name =
      const_cast<char*>("libcairn-recorder.so");
  find_next_functions();
  listed.has_fork_handlers = recorder.fork.register_handlers() && register_fork_exclusion();
  before_overwrite = note_code_change;

  ledger::Attachment& shared = cairn_attachment;
  shared.start = address_of(start_for_cairn);
  shared.stop = address_of(stop_for_cairn);
  shared.status = address_of(&this_process.status);
  shared.off_status = static_cast<std::uint64_t>(Status::off);
  shared.thread_state = address_of(&this_thread) - address_of(__builtin_thread_pointer());
  shared.thread_state_bytes = sizeof this_thread;
  shared.seccomp_words = address_of(room_for_seccomp_filters().data());
  shared.most_seccomp_words = room_for_seccomp_filters().size();
  ledger::publish(shared.is_loaded, 1);
}

bool is_child_to_be_recorded(bool was_in_recorder) {
  // Another thread was in the middle of a call, and so the tables are not whole.
  if (cairn_attachment.is_busy != 0) return false;
  if (cairn_attachment.is_on != 0) return true;
  this_thread.is_forking = false;
  // Other threads may have been changing the tables, so only the files are let go of.
  if (!was_in_recorder) {
    recorder.fork.release();
    recorder.file.close();
  }
  return false;
}

void stop_if_abandoned() {
  if (!is_attached) return;
  const RecorderScope scope;
  if (!scope.is_recording() || recorder.session.is_launcher_alive()) return;
  ledger::publish(cairn_attachment.is_on, 0);
  ledger::publish(this_process.status, Status::off);
  recorder.file.header().end_nanoseconds = monotonic_nanoseconds();
  recorder.file.header().is_detached = 1;
}

}  // namespace cairn::guest
