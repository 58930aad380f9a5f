#include "guest/native/scan/heap_copy.h"

#include <link.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>

#include "guest/base/own_memory.h"
#include "guest/native/allocators/pools.h"
#include "guest/native/process/hooks.h"
#include "guest/native/recorder/recorder.h"
#include "guest/native/scan/chunks.h"
#include "guest/native/scan/zeroing.h"
#include "guest/native/unwind/full_unwinder.h"
#include "guest/python/interpreter.h"

namespace cairn::guest {
namespace {

using Listing = ledger::HeapCopy::Listing;

std::uintptr_t offset_from_thread_pointer(const void* variable) {
  return address_of(variable) - address_of(__builtin_thread_pointer());
}

// Before glibc 2.34, threads begin in libpthread. Constructors are called by the loader.
bool is_in_glibc(std::uintptr_t address) {
  const link_map* const module = LoadedObject::containing(address);
  return module != nullptr &&
         (module == &LoadedObject::libc() || module->l_addr == _r_debug.r_ldbase ||
          LoadedObject(*module).file_name().starts_with("libpthread"));
}

// A handler's stack or a coroutine's may be an array within the thread's own, above live frames.
// Unwinding leads from the first to those frames. From the second it does not lead to the two
// frames of glibc's with which each thread begins.
void note_outer_frames(FullUnwinder& unwinder, AddressRange own_code) {
  constexpr int kMostFrames = 1 << 20;
  constexpr std::uintptr_t kRedZoneBytes = 128;
  std::uintptr_t second_outermost = 0;
  for (int frames = 0; frames < kMostFrames; ++frames) {
    const std::uintptr_t address = unwinder.address();
    if (!unwinder.step()) break;
    // The recorder's __libc_start_main has a frame, unless the compiler made a tail call of it.
    if (!own_code.contains(address)) second_outermost = address;
    if (unwinder.sp() < heap_copy.stack_pointer)
      heap_copy.stack_pointer = unwinder.sp() - kRedZoneBytes;
  }
  heap_copy.may_be_on_coroutine = second_outermost == 0 || is_in_glibc(second_outermost) ? 0 : 1;
}

// The recorder's own frames have stale pointers, so the roots begin above them. At the exit so have
// libc's, which lie where the program's frames were.
[[gnu::noinline]] void note_calling_thread(std::uintptr_t held_block, bool is_exit) {
  AddressRange own;
  AddressRange libc;
  LoadedObject::containing(address_of(&heap_copy), &own);
  if (is_exit) LoadedObject::containing(address_of(LoadedObject::libc().l_ld), &libc);
  ReadablePages pages;
  pages.forget();
  FullUnwinder unwinder(pages);
  cpu::Registers registers = unwinder.registers();
  while ((own.contains(unwinder.address()) || libc.contains(unwinder.address())) &&
         unwinder.step()) {
    registers = unwinder.registers();
  }
  heap_copy.stack_pointer = registers[cpu::kStackPointer];
  heap_copy.thread_pointer = address_of(__builtin_thread_pointer());
  heap_copy.registers = {held_block};
  static_assert(cpu::kRegisterCount < heap_copy.registers.size());
  std::ranges::copy(registers, heap_copy.registers.begin() + 1);
  note_outer_frames(unwinder, own);
}

Listing list_blocks(bool is_glibc) {
  std::size_t count = 0;
  recorder.shadow.for_each_block_with_site([&](std::uintptr_t, Block) { ++count; });
  const std::size_t heap_count = count;
  pools.table.for_each([&](std::uintptr_t, Block) { ++count; });
  heap_copy.has_pool_blocks = count > heap_count ? 1 : 0;
  auto* const list = map_private<ledger::ListedBlock>(count + 1);
  if (list == nullptr) return Listing::no_memory;

  ledger::ListedBlock* next = list;
  const auto add = [&](std::uintptr_t address, Block block, std::size_t slack) {
    *next++ = {address & 0xffff'ffff'ffff, std::min<std::size_t>(slack, 0xffff) & 0xffff,
               block.size & 0xff'ffff'ffff, block.site & 0xff'ffff};
  };
  const bool is_rounded = recorder.shadow.place().planes == 1;
  ChunkFinder chunks;
  recorder.shadow.for_each_block_with_site([&](std::uintptr_t address, Block block) {
    if (is_rounded) address = chunks.exact_address(address, block.size);
    const bool is_chunk =
        is_glibc && address % cpu::kSmallestPage != 0 && chunk_fits(address, block.size);
    add(address, block, is_chunk ? ChunkHeader::of(address).usable_bytes() - block.size : 0);
  });
  pools.table.for_each([&](std::uintptr_t address, Block block) { add(address, block, 0); });
  heap_copy.blocks = address_of(list);
  heap_copy.block_count = count;
  return Listing::done;
}

[[noreturn]] void leave() {
  for (;;) sys_for_program(SYS_exit, 0);
}

[[noreturn, gnu::noinline]] void be_the_copy(bool is_glibc) {
  constexpr int kPauseMilliseconds = 4;
  constexpr int kMostPauses = 15'000 / kPauseMilliseconds;
  // cairn takes a process to be running for as long as its ledger is mapped.
  recorder.file.close();
  // A fault must end the copy in silence, and not run the program's handler or dump its core.
  const std::uint64_t every_signal = ~std::uint64_t{0};
  const rlimit no_core{1, 1};  // Unlike 0, this also stops a core that goes to a pipe.
  sys(SYS_rt_sigprocmask, SIG_BLOCK, &every_signal, 0, sizeof every_signal);
  sys(SYS_prlimit64, 0, RLIMIT_CORE, &no_core, 0);
  sys(SYS_setsid);
  sys(SYS_prctl, PR_SET_NAME, "cairn-scan");
  for (int pauses = 0; pauses < kMostPauses; ++pauses) {
    if (ledger::load(heap_copy.is_adopted) != 0) pauses = 0;
    if (ledger::load(heap_copy.is_wanted) != 0 && heap_copy.listing == Listing::under_way) {
      ledger::publish(heap_copy.listing, list_blocks(is_glibc));
    }
    sleep_for_milliseconds(kPauseMilliseconds);
  }
  leave();
}

void close_all_descriptors() {
  constexpr long kCloseRange = 436;  // From Linux 5.9.
  if (sys(kCloseRange, 0, ~0U, 0) == 0) return;
  // The limit on descriptors may be a billion, so a long gap is taken for the end.
  constexpr int kMostUnusedInARow = 4096;
  for (int file = 0, gap = 0; gap < kMostUnusedInARow; ++file)
    gap = sys(SYS_close, file) == 0 ? 0 : gap + 1;
}

struct Copying {
  bool is_glibc = false;
  // An orphan would come back to this process, with a SIGCHLD. A child that has no signal for its
  // end is seen by no ordinary wait.
  bool gets_orphans = false;
  volatile long result = -ECHILD;
  std::array<long, 8> children{};  // With `gets_orphans`, those that are yet to be reaped.
};
constinit Copying copying;

// This runs in a short-lived process that shares the program's memory, so that the copy is not the
// program's child and has none of its files.
[[noreturn, gnu::noinline]] void fork_and_leave() {
  close_all_descriptors();
  const long pid = sys(SYS_clone, copying.gets_orphans ? CLONE_PARENT : 0, 0, 0, 0, 0);
  if (pid == 0) {
    // Under Yama, only an ancestor could read it. If this fails, cairn says that it cannot.
    sys(SYS_prctl, PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    be_the_copy(copying.is_glibc);
  }
  copying.result = pid;
  leave();
}

// The launcher accounts for the page faults of every child.
bool reap(long pid, int options) {
  rusage usage{};
  const long reaped = sys(SYS_wait4, pid, 0, __WALL | options, &usage);
  if (reaped == pid) {
    report_reaped({pid, {.program = ledger::ExitReport::Program::parents}}, 0, usage);
  }
  return reaped != 0;
}

long make_for_snapshot() {
  const ScopedActivity scope(Activity::in_recorder);
  return this_process.status == Status::recording ? make_heap_copy(0, false) : -ESRCH;
}

}  // namespace

void find_own_thread_locals() {
  const auto visit = [](dl_phdr_info* object, std::size_t, void*) {
    if (object->dlpi_addr != LoadedObject::recorder().l_addr) return 0;
    for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type != PT_TLS || object->dlpi_tls_data == nullptr) continue;
      heap_copy.own_locals_offset = offset_from_thread_pointer(object->dlpi_tls_data);
      heap_copy.own_locals_bytes = segment.p_memsz;
    }
    return 1;
  };
  dl_iterate_phdr(visit, nullptr);
}

void offer_heap_copies() {
  heap_copy.start_nanoseconds = recorder.file.header().start_nanoseconds;
  heap_copy.make = address_of(&make_for_snapshot);
  heap_copy.resizing_offset = offset_from_thread_pointer(&this_thread.is_resizing);
  recorder.file.header().heap_copy = address_of(&heap_copy);
  copying.children = {};
}

long make_heap_copy(std::uintptr_t held_block, bool is_exit) {
  constexpr long kSharingMemory = CLONE_VM | CLONE_VFORK;
  const auto allows = seccomp_allows.load();
  if (allows != nullptr && !(allows(SYS_clone, {kSharingMemory}) && allows(SYS_clone, {}) &&
                             allows(SYS_wait4, {1, 0, __WALL}) && allows(SYS_exit, {}))) {
    return -EPERM;
  }
  note_calling_thread(held_block, is_exit);
  heap_copy.are_blocks_zeroed = are_blocks_zeroed() ? 1 : 0;
  heap_copy.has_python = python::is_present() ? 1 : 0;
  heap_copy.may_have_headers = pools.are_expected ? 1 : 0;
  for (long& child : copying.children) {
    if (child != 0 && reap(child, WNOHANG)) child = 0;
  }
  int is_subreaper = 0;
  sys(SYS_prctl, PR_GET_CHILD_SUBREAPER, &is_subreaper);
  copying.gets_orphans = is_subreaper != 0 || sys(SYS_getpid) == 1;
  copying.is_glibc = recorder.file.header().allocator == ledger::Allocator::glibc;
  copying.result = -ECHILD;

  // As after vfork, the new process runs on this stack, so it must not return from any function.
  const long helper = cpu::system_call(SYS_clone, kSharingMemory, 0, 0, 0, 0, 0);
  if (helper == 0) fork_and_leave();
  if (helper < 0) return helper;
  reap(helper, 0);
  const auto unused = std::ranges::find(copying.children, 0);
  if (copying.gets_orphans && copying.result > 0 && unused != copying.children.end()) {
    *unused = copying.result;
  }
  return copying.result;
}

}  // namespace cairn::guest
