#include "ledger/gaps.h"
#include <fmt/core.h>
#include <array>
#include <utility>
#include "ledger/recordability.h"
#include "record/ledger_reader/gaps.h"
#include "record/ledger_reader/ledger_copy.h"

namespace cairn {
namespace {

std::string describe_causes(std::uint32_t causes) {
  using enum ledger::Unseen;
  constexpr auto kCauses = std::to_array<std::pair<ledger::Unseen, const char*>>({
      {stripped, "its file is stripped of symbols"},
      {unpatchable, "a function is too short to patch, or begins with a loop"},
      {cloned_or_inlined, "the compiler cloned or inlined its functions"},
      {code_is_locked, "the system forbids changing code (PR_SET_MDWE, SELinux or seccomp)"},
      {no_decoder, "Zydis could not be loaded"},
      {no_memory, "there was no memory for its hooks (ulimit -v?)"},
      {folded, "the linker folded its free with another function (link without --icf)"},
      {in_bulk, "it frees or allocates many blocks at once, and does not list them"},
      {loader_unwatched, "it is in a plug-in, and the loader could not be watched"},
  });
  std::string text = "it has an allocator of its own that cairn could not observe";
  const char* separator = ": ";
  for (const auto& [cause, description] : kCauses) {
    if ((causes & static_cast<std::uint32_t>(cause)) == 0) continue;
    text.append(std::exchange(separator, "; ")).append(description);
  }
  return text;
}

Gap gap_of_unseen_allocator(std::uint32_t causes) {
  if (causes != static_cast<std::uint32_t>(ledger::Unseen::unreadable_file)) {
    return {describe_causes(causes), true};
  }
  return {
      "cairn could not read the file of the program or of a library, and so would miss an "
      "allocator that it does not export"};
}

Gap gap_of_python(ledger::PythonGap gap) {
  using Cause = ledger::PythonGap::Cause;
  const std::string python =
      fmt::format("Python {}.{}", gap.version >> 24, gap.version >> 16 & 0xff);
  const auto missing = [](const std::string& reason) {
    return Gap{fmt::format("Python's lines and small objects are missing, as {}; cairn reads the "
                           "released builds of CPython 3.11 to 3.14 that have a GIL",
                           reason),
               true};
  };
  switch (gap.cause) {
    case Cause::old_version: return missing("its Python is older than 3.11");
    case Cause::unknown_version: return missing(fmt::format("cairn does not know this {}", python));
    case Cause::free_threaded: return missing(fmt::format("its {} is free-threaded", python));
    case Cause::pypy: return missing("it runs PyPy");
    case Cause::second_interpreter:
      return {"it loaded a second Python, whose lines and small objects are missing", true};
    case Cause::not_hooked:
      return {"Python's lines and small objects are missing, as Py_AtExit had no room left", true};
    case Cause::displaced:
      return {
          "Python's allocators were changed meanwhile, as by tracemalloc, so some of its objects "
          "may be missing",
          true};
    default: return missing(fmt::format("its {} is a debug build, or has been changed", python));
  }
}

const char* describe_clock_stop(ledger::ClockStopReason stop_reason) {
  using ledger::ClockStopReason;
  switch (stop_reason) {
    case ClockStopReason::no_library: return "its library or Zydis could not be loaded";
    case ClockStopReason::no_memory:
      return "there is no address space for its code (ulimit -v?), or executable memory is denied";
    case ClockStopReason::other_processor: return "it works only on x86-64";
    case ClockStopReason::no_proc: return "it cannot read /proc/self/maps";
    case ClockStopReason::old_processor: return "the processor has no XSAVE";
    case ClockStopReason::shadow_stack: return "the program has a shadow stack";
    case ClockStopReason::uses_gs: return "the program uses the %gs register";
    case ClockStopReason::no_gs: return "the system does not let it set the %gs register";
    case ClockStopReason::unknown_instruction:
      return "the program ran an instruction that it cannot translate";
    case ClockStopReason::single_steps: return "the program single-steps itself";
    case ClockStopReason::filters_system_calls: return "the program installs a seccomp filter";
    default: return "the program wrote over cairn's memory";
  }
}

void add_clock_gaps(const ledger::ClockState& clock, const ledger::Settings& settings,
                    std::vector<Gap>& gaps) {
  if (clock.stop_reason != ledger::ClockStopReason::none) {
    gaps.push_back({fmt::format("the instruction clock stopped, as {}{}{}",
                                describe_clock_stop(clock.stop_reason),
                                settings.count_instructions ? "; times are in ms" : "",
                                settings.measure_stacks ? "; stacks are no longer measured" : ""),
                    settings.measure_stacks, true});
  } else if (clock.is_randomized != 0) {
    gaps.push_back({"address randomization could not be turned off, so instruction counts may vary",
                    false, true});
  }
}

}  // namespace

std::string describe(ledger::StopReason stop_reason) {
  using ledger::StopReason;
  switch (stop_reason) {
    case StopReason::no_ledger:
      return "it could not open the recording, which was deleted, or out of reach after a change "
             "of user or root directory; or it had no descriptor to spare";
    case StopReason::no_space:
      return "there was no space left for the recording (a full disk, or ulimit -f); set TMPDIR "
             "to a folder with room";
    case StopReason::no_memory:
      return "there was not enough memory for both the program and the recorder; raise ulimit -v";
    case StopReason::forbidden_call:
      return "the program's sandbox (seccomp) forbids something that the recorder needs";
    case StopReason::too_many_threads: return "it had over 100,000 threads";
    case StopReason::forked_in_recorder:
      return "it was forked by a signal handler in the middle of an allocation";
    default: return "it wrote over cairn's memory";
  }
}

std::vector<Gap> gaps_of(const ledger::Header& header, const ledger::Settings& settings) {
  std::vector<Gap> gaps;
  if (header.stop_reason != ledger::StopReason::none) {
    gaps.push_back({"recording stopped early: " + describe(header.stop_reason), true});
  }
  if (settings.jvm && settings.is_attached) {
    gaps.push_back(
        {"a thread that was running already may report nothing of its first 512 KiB or so"});
  }
  if (header.gaps.unseen_allocator != 0) {
    gaps.push_back(gap_of_unseen_allocator(header.gaps.unseen_allocator));
  }
  if (header.gaps.python.cause != ledger::PythonGap::Cause::none) {
    gaps.push_back(gap_of_python(header.gaps.python));
  }
  if (header.gaps.unseen_inheritance != 0) {
    gaps.push_back({"the blocks that it inherited from its parent are not counted", true});
  }
  if (header.gaps.interrupted_calls != 0) {
    gaps.push_back({fmt::format("{} heap calls by signal handlers that had interrupted another are "
                                "not counted",
                                header.gaps.interrupted_calls),
                    true});
  }
  if (header.gaps.unseen_frees != 0) {
    gaps.push_back({fmt::format("{} blocks were freed in a way that cairn cannot see, and count as "
                                "live until their address was reused",
                                header.gaps.unseen_frees),
                    true});
  }
  if (header.gaps.unwatched_plug_ins != 0) {
    gaps.push_back(
        {"cairn could not watch the loader, as under a debugger, and so would miss a plug-in's own "
         "allocator"});
  }
  if (header.gaps.unpatched_libc != 0) {
    gaps.push_back(
        {"the system forbids changing libc's code, so the recorder could not keep out of the way "
         "of a seccomp filter, mlockall or ulimit -v"});
  }
  if (header.gaps.cut_stacks != 0) {
    gaps.push_back(
        {"some stacks end early, in code that has no unwind tables; build it with -g or "
         "-funwind-tables"});
  }
  if (header.gaps.dropped_marks != 0) {
    gaps.push_back({fmt::format("only its first {} marks are kept", ledger::kMaxMarks)});
  }
  if (header.gaps.shortened_stacks != 0) {
    gaps.push_back(
        {fmt::format("it has over {} distinct stacks, so later ones are shortened. The "
                     "totals are exact; --max-stacks keeps more",
                     settings.max_stacks)});
  }
  const char* const reference = __ehdr_start.e_machine == EM_X86_64 ? "libunwind" : "libgcc";
  if (settings.jvm && (settings.check_stacks || header.stacks_wrong != 0)) {
    gaps.push_back({fmt::format("{} of {} checked stacks differ from JVMTI's", header.stacks_wrong,
                                header.stacks_checked)});
  } else if (settings.check_stacks && header.stacks_checked == 0) {
    gaps.push_back(
        {fmt::format("no stack was checked: {} is missing, or nothing was allocated", reference)});
  } else if (settings.check_stacks) {
    gaps.push_back({fmt::format("{} of {} stacks differ from {}'s", header.stacks_wrong,
                                header.stacks_checked, reference)});
  }
  add_clock_gaps(header.clock, settings, gaps);
  return gaps;
}

std::string why_unrecorded(ledger::Recordability recordability) {
  using ledger::Recordability;
  switch (recordability) {
    case Recordability::is_static: return "it is statically linked";
    case Recordability::is_static_go:
      return "it is a statically linked Go program, with a heap of its own. To see into that: "
             "runtime/pprof's heap profile, and go tool pprof";
    case Recordability::other_cpu: return "it is a 32-bit program, or one for another processor";
    case Recordability::other_libc: return "it uses musl, and cairn needs glibc";
    case Recordability::privileged:
      return "it is setuid or setgid, or has capabilities, so the loader refuses the recorder";
    case Recordability::out_of_reach:
      return "after a change of user or root directory, it could not reach the recording";
    case Recordability::unannounced:
      return "it was started by a raw system call that left out cairn's variables";
    case Recordability::no_room:
      return "there was no room for cairn's variables in its environment";
    default: return "it ended before the recorder started, or its loader refused the recorder";
  }
}

std::vector<Gap> java_gaps_of(const LedgerReader& ledger, bool is_running) {
  const ledger::Header& header = ledger.header();
  if (header.rows[ledger::kWarnings] > ledger::kMaxWarnings) throw DamagedLedger("warnings");
  std::vector<Gap> gaps;
  for (const auto& warning : ledger.read_all<ledger::Warning>(ledger::kWarnings)) {
    gaps.push_back({ledger.text(warning.clause), warning.is_loss != 0});
  }
  if (header.kind != ledger::Kind::java_objects || header.collections.has_last != 0 ||
      header.rows[ledger::kSites] <= 1) {
    return gaps;
  }
  if (ends_with_garbage(header, is_running)) {
    gaps.push_back({is_running ? "it has had no garbage collection yet, so all counts as live"
                               : "it ended without a last garbage collection, so what is live at "
                                 "the end includes garbage; the allocated amounts are unaffected"});
  } else {
    gaps.push_back(
        {is_running
             ? "what is live is as of its latest garbage collection"
             : "it ended without a last garbage collection, so what is live at the end is as of "
               "the latest full one; the peak and the allocated amounts are unaffected"});
  }
  return gaps;
}

}  // namespace cairn
