#include "launch/reading/gaps.h"

#include <fmt/core.h>

namespace cairn {

std::string describe(ledger::Trouble trouble) {
  using ledger::Trouble;
  switch (trouble) {
    case Trouble::no_ledger:
      return "it could not open the recording, after a change of user or root directory or with "
             "no descriptor to spare";
    case Trouble::no_space:
      return "there was no space left for the recording (a full disk, or ulimit -f); set TMPDIR "
             "to a folder with room";
    case Trouble::no_memory: return "the recorder could get no more memory (ulimit -v?)";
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
    gaps.push_back({"it has an allocator of its own that cairn could not observe", true});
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
  return gaps;
}

}  // namespace cairn
