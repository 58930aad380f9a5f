#include "guest/native/process/hooks.h"

#include <pthread.h>
#include <threads.h>

#include <array>
#include <atomic>

#include "guest/base/loaded_object.h"
#include "guest/base/own_memory.h"
#include "guest/native/recorder/event_log.h"
#include "guest/native/recorder/record.h"
#include "guest/native/recorder/shadow.h"

namespace cairn::guest {
namespace {

// The site of the call that last created a thread with each id. glibc uses its ids again, and the
// kernel's default limit on mappings allows half as many threads as there are slots.
class CreationSites {
 public:
  void set(std::uintptr_t thread, std::uint32_t site) {
    newest_ = site;
    if (slots_ == nullptr) {
      Slot* const mapped = map_private<Slot>(kSlots);
      if (Slot* none = nullptr; !slots_.compare_exchange_strong(none, mapped)) {
        unmap(mapped, kSlots);
      }
    }
    if (Slot* const slot = claim(thread)) slot->site = site;
  }

  // For a thread that there was no room for, that of the newest. 0 for the main thread.
  std::uint32_t find(std::uintptr_t thread) {
    const Slot* const slot = claim(thread);
    return slot != nullptr ? slot->site.load() : newest_.load();
  }

 private:
  static constexpr std::size_t kSlots = 1 << 16;
  static constexpr std::size_t kMostProbes = 64;
  struct Slot {
    std::atomic<std::uintptr_t> thread;
    std::atomic<std::uint32_t> site;
  };

  Slot* claim(std::uintptr_t thread) {
    const std::size_t home = thread * 0x9e3779b97f4a7c15 >> 48;
    for (std::size_t probe = 0; slots_ != nullptr && probe < kMostProbes; ++probe) {
      Slot& slot = slots_[(home + probe) % kSlots];
      std::uintptr_t owner = 0;
      if (slot.thread.compare_exchange_strong(owner, thread) || owner == thread) return &slot;
    }
    return nullptr;
  }

  std::atomic<Slot*> slots_ = nullptr;
  std::atomic<std::uint32_t> newest_ = 0;
};

constinit CreationSites creation_sites;

// Massif's profile has no leaks, --pages has no blocks, and an attach sees no thread's creation.
bool blames_threads() {
  return !recorder.settings().journal && !is_attached && should_record_allocation();
}

// The new thread may have freed the variable for its id by the time that `create` returns. But libc
// stores the id before the thread starts, and a program may rely on that, so libc has to get the
// program's own variable.
template <class Create>
[[gnu::always_inline]] inline int create_thread(const pthread_t* id, const Create& create) {
  const int error = create();
  if (error == 0 && blames_threads() && is_readable(address_of(id))) {
    creation_sites.set(*id, find_site(CAIRN_ANCHOR));
  }
  return error;
}

// Where glibc tells debuggers that a member of one of its structures lies; 0 if it does not.
std::uintptr_t offset_for_debuggers(const char* name) {
  const auto* bits_count_offset =
      reinterpret_cast<const std::uint32_t*>(LoadedObject(LoadedObject::libc()).address(name));
  return bits_count_offset == nullptr ? 0 : bits_count_offset[2];
}

// Threads that are still running may unmap what is being read.
std::uintptr_t word_at(std::uintptr_t address) {
  return is_readable(address) ? *reinterpret_cast<const std::uintptr_t*>(address) : 0;
}

// The block's allocation is moved to the new site too, unless a parent process made it.
void move_block(std::uintptr_t address, std::uint32_t site) {
  if (address == 0 || recorder.shadow.find(address).site == kUnpickedSite) return;
  Block block = recorder.shadow.take(address);
  if (block.site == 0) return;
  const std::uint64_t size = block.size;
  const std::uint32_t old_row = recorder.inheritance.row_of(block.site);
  const std::uint32_t new_row = recorder.inheritance.row_of(site);
  recorder.events.apply_in_detail({address, size, old_row, ledger::Event::release});
  recorder.events.apply_in_detail({address, size, new_row, ledger::Event::allocation});
  ledger::Site& from = recorder.file.rows<ledger::Site>(ledger::kSites)[old_row];
  if (from.allocated.blocks != 0) {
    const std::uint64_t weight = ledger::blocks_per_sample(size, recorder.settings().sample_bytes);
    from.allocated = from.allocated - ledger::Count{size * weight, weight};
    from.freed = from.freed - ledger::Count{size * weight, weight};
  }
  block.site = site;
  if (!recorder.shadow.exchange(address, block)) stop_recording(ledger::StopReason::no_memory);
}

// The thread's vector has its length before its start. An entry's second word is a block, if the
// loader allocated that module's storage by itself.
void move_storage(std::uintptr_t vector, std::uint32_t site) {
  constexpr std::uintptr_t kEntryBytes = 16;
  constexpr std::uintptr_t kMostModules = 1 << 16;
  if (vector == 0 || site == 0 || !recorder.inheritance.has_site(site)) return;
  const std::uintptr_t modules = std::min(word_at(vector - kEntryBytes), kMostModules);
  for (std::uintptr_t module = 1; module <= modules; ++module) {
    move_block(word_at(vector + module * kEntryBytes + 8), site);
  }
  move_block(vector - kEntryBytes, site);
}

}  // namespace

void blame_unjoined_threads() {
  if (is_single_threaded() || !blames_threads()) return;
  const ScopedActivity scope(Activity::in_recorder);
  const std::uintptr_t globals =
      LoadedObject(*LoadedObject::containing(_r_debug.r_brk)).address("_rtld_global");
  const std::uintptr_t link = offset_for_debuggers("_thread_db_pthread_list");
  const std::uintptr_t kernel_id = offset_for_debuggers("_thread_db_pthread_tid");
  const std::uintptr_t vector = offset_for_debuggers("_thread_db_pthread_dtvp");
  if (globals == 0 || link == 0 || kernel_id == 0 || vector == 0) return;

  const UninterruptedLock locked(recorder.events.mutex);
  recorder.logs.count_all();
  // A thread that is joined or detached has left these lists by the time that its id is cleared.
  for (const char* list :
       {"_thread_db_rtld_global__dl_stack_used", "_thread_db_rtld_global__dl_stack_user"}) {
    const std::uintptr_t offset = offset_for_debuggers(list);
    const std::uintptr_t head = globals + offset;
    std::uintptr_t previous = head;
    for (std::uintptr_t node = offset == 0 ? head : word_at(head);
         node != head && node != 0 && word_at(node + 8) == previous;
         previous = node, node = word_at(node)) {
      const std::uintptr_t thread = node - link;
      if (static_cast<std::uint32_t>(word_at(thread + kernel_id)) == 0) {
        move_storage(word_at(thread + vector), creation_sites.find(thread));
      }
    }
  }
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved.
#pragma GCC visibility push(default)
extern "C" {

int pthread_create(pthread_t* id, const pthread_attr_t* attributes, void* (*run)(void*),
                   void* argument) noexcept {
  static constinit decltype(&pthread_create) next = nullptr;
  if (next == nullptr) find_next(next, "pthread_create");
  return create_thread(id, [&] { return next(id, attributes, run, argument); });
}

int thrd_create(thrd_t* id, thrd_start_t run, void* argument) {
  static constinit decltype(&thrd_create) next = nullptr;
  if (next == nullptr) find_next(next, "thrd_create");
  return create_thread(id, [&] { return next(id, run, argument); });
}

int pthread_setname_np(pthread_t thread, const char* name) noexcept {
  static constinit decltype(&pthread_setname_np) next = nullptr;
  if (next == nullptr) find_next(next, "pthread_setname_np");
  const int error = next(thread, name);
  note_thread_renamed(thread);
  return error;
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

}  // namespace cairn::guest
