#include "launch/reading/gaps.h"

#include <fmt/core.h>

#include "launch/reading/unseen_allocator.h"

namespace cairn {
namespace {

const char* describe_clock_trouble(ledger::ClockTrouble trouble) {
  using ledger::ClockTrouble;
  switch (trouble) {
    case ClockTrouble::no_library: return "its library or Zydis could not be loaded";
    case ClockTrouble::no_memory:
      return "there is no address space for its code (ulimit -v?), or executable memory is denied";
    case ClockTrouble::no_proc: return "it cannot read /proc/self/maps";
    case ClockTrouble::old_processor: return "the processor has no XSAVE";
    case ClockTrouble::shadow_stack: return "the program has a shadow stack";
    case ClockTrouble::uses_gs: return "the program uses the %gs register";
    case ClockTrouble::no_gs: return "the system does not let it set the %gs register";
    case ClockTrouble::unknown_instruction:
      return "the program ran an instruction that it cannot translate";
    case ClockTrouble::single_steps: return "the program single-steps itself";
    case ClockTrouble::filters_system_calls: return "the program installs a seccomp filter";
    default: return "the program wrote over its record";
  }
}

void add_clock_gaps(const ledger::ClockState& clock, const ledger::Settings& settings,
                    std::vector<Gap>& gaps) {
  if (clock.trouble != ledger::ClockTrouble::none) {
    gaps.push_back({fmt::format("the instruction clock stopped, as {}{}{}",
                                describe_clock_trouble(clock.trouble),
                                settings.count_instructions ? "; times are in ms" : "",
                                settings.measure_stacks ? "; stacks are no longer measured" : ""),
                    settings.measure_stacks, true});
  } else if (clock.is_randomized != 0) {
    gaps.push_back({"address randomization could not be turned off, so instruction counts may vary",
                    false, true});
  }
}

}  // namespace

std::string describe(ledger::Trouble trouble) {
  using ledger::Trouble;
  switch (trouble) {
    case Trouble::no_ledger:
      return "it could not open the recording, which was deleted, or out of reach after a change "
             "of user or root directory; or it had no descriptor to spare";
    case Trouble::no_space:
      return "there was no space left for the recording (a full disk, or ulimit -f); set TMPDIR "
             "to a folder with room";
    case Trouble::no_memory:
      return "there was not enough memory for both the program and the recorder; raise ulimit -v";
    case Trouble::forbidden_call:
      return "the program's sandbox (seccomp) forbids something that the recorder needs";
    case Trouble::too_many_threads: return "it had over 100,000 threads";
    case Trouble::forked_in_recorder:
      return "it was forked by a signal handler in the middle of an allocation";
    default: return "it wrote over its own record";
  }
}

std::vector<Gap> gaps_of(const ledger::Header& header, const ledger::Settings& settings) {
  std::vector<Gap> gaps;
  if (header.trouble != ledger::Trouble::none) {
    gaps.push_back({"recording stopped early: " + describe(header.trouble), true});
  }
  if (header.gaps.unseen_allocator != 0) {
    gaps.push_back(gap_of_unseen_allocator(header.gaps.unseen_allocator));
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
    gaps.push_back(
        {fmt::format("{} blocks were freed in a way that cairn cannot see, and count as "
                     "live until their address was reused",
                     header.gaps.unseen_frees)});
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
  if (settings.jvm && (settings.check_stacks || header.stacks_wrong != 0)) {
    gaps.push_back({fmt::format("{} of {} checked stacks differ from JVMTI's", header.stacks_wrong,
                                header.stacks_checked)});
  } else if (settings.check_stacks && header.stacks_checked == 0) {
    gaps.push_back({"no stack was checked: libunwind.so.8 is missing, or nothing was allocated"});
  } else if (settings.check_stacks) {
    gaps.push_back({fmt::format("{} of {} stacks differ from libunwind's", header.stacks_wrong,
                                header.stacks_checked)});
  }
  add_clock_gaps(header.clock, settings, gaps);
  return gaps;
}

}  // namespace cairn
