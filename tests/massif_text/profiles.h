#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "profile/breakdown.h"
#include "profile/profile.h"
#include "profile/stack_interner.h"

namespace cairn::test {

// Builds a recording by hand. Its time is in bytes.
class Recording {
 public:
  Recording() {
    profile.time_units = {TimeUnit::bytes};
    profile.processes.push_back({.command = {"./prog", "arg"}});
  }

  // `functions` are innermost first, and all on line 7 of /src/prog.c.
  FrameId frame(std::uint64_t address, const std::vector<std::string>& functions) {
    Frame added{address};
    for (const std::string& function : functions) {
      added.locations.push_back(
          {profile.strings.intern(function), profile.strings.intern("/src/prog.c"), 7});
    }
    return profile.frames.add(added);
  }

  SiteId site(const std::vector<FrameId>& innermost_first) {
    return process().sites.add({StackInterner(profile.stacks).intern(innermost_first)});
  }

  // Adds a snapshot, 100 later than the last, in which these sites have changed.
  Snapshot& snapshot(const std::map<SiteId, std::uint64_t>& changes) {
    Snapshot added{.time = {.bytes = 100 * process().timeline.size()}, .has_breakdown = true};
    for (const auto& [id, bytes] : changes) {
      added.changes.push_back({id, {bytes, 1}});
      live_[id] = bytes;
    }
    for (const auto& [id, bytes] : live_) added.heap_bytes += bytes;
    return process().timeline.emplace_back(added);
  }

  Process& process() { return profile.processes.front(); }

  Profile profile;

 private:
  std::map<SiteId, std::uint64_t> live_;
};

using Holders = std::map<std::string, std::uint64_t>;

// The bytes of each stack at a snapshot. "a+b c" is a, inlined in b, which c called.
inline Holders holders(const Profile& profile, std::size_t snapshot) {
  const Process& process = profile.processes.front();
  const Breakdown breakdown = breakdown_at(process, snapshot);
  Holders found;
  for (const SiteId site : process.sites.ids()) {
    if (breakdown[site].bytes == 0) continue;
    std::string path;
    for (StackId stack = process.sites[site].stack; stack != StackId::empty;
         stack = profile.stacks[stack].caller) {
      const char* joint = " ";
      for (const Location& location : profile.frames[profile.stacks[stack].frame].locations) {
        if (!path.empty()) path += std::exchange(joint, "+");
        path += profile.strings[location.function];
        joint = "+";
      }
    }
    found[path] += breakdown[site].bytes;
  }
  return found;
}

inline std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(from)) != text.npos;) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

}  // namespace cairn::test
