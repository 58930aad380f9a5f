#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "profile/profile.h"
#include "profile/stack_interner.h"

namespace cairn::test {

// One location of a hand-written stack.
struct Call {
  std::string function;
  std::string file = {};
  std::uint32_t line = 0;
  std::string module = "/home/me/app";
  bool inlined = false;  // Into the call that follows.
};

inline Call inlined(Call call) {
  call.inlined = true;
  return call;
}
inline Call in_module(const std::string& module, const std::string& function = "") {
  return {function, "", 0, module};
}
inline Call in_libc(const std::string& function = "") {
  return in_module("/usr/lib/x86_64-linux-gnu/libc.so.6", function);
}

// Writes a profile by hand. Everything goes to the latest process.
class Sketch {
 public:
  Sketch() {
    profile.time_units = {TimeUnit::milliseconds, TimeUnit::bytes};
    start("./app", 100);
  }

  void start(const std::string& program, std::uint32_t pid, std::uint64_t milliseconds = 0) {
    profile.processes.push_back({pid, 1, {program}, milliseconds * 1000, {Ending::Kind::exited}});
  }
  Process& process() { return profile.processes.back(); }

  ModuleId module(const std::string& path) {
    for (const ModuleId id : profile.modules.ids()) {
      if (profile.modules[id].path == path) return id;
    }
    return profile.modules.add({path, "", 0x1000});
  }

  // Innermost first.
  StackId stack(const std::vector<Call>& calls) {
    std::vector<FrameId> frames;
    Frame frame;
    for (const Call& call : calls) {
      frame.module = module(call.module);
      if (!call.function.empty()) {
        frame.locations.push_back(
            {profile.strings.intern(call.function), profile.strings.intern(call.file), call.line});
      }
      if (!call.inlined) frames.push_back(intern(std::exchange(frame, {})));
    }
    return StackInterner(profile.stacks).intern(frames);
  }

  Site& site(const std::vector<Call>& calls, Amount allocated = {1000, 10}) {
    return process().sites[process().sites.add({stack(calls), allocated})];
  }

  // Each site that holds anything holds one block.
  void snapshot(std::uint64_t milliseconds, const std::vector<std::uint64_t>& bytes_by_site) {
    Snapshot taken{{milliseconds * 1000, milliseconds * 1024}};
    taken.has_breakdown = true;
    for (const std::uint64_t bytes : bytes_by_site) {
      const auto site = static_cast<SiteId>(taken.changes.size());
      taken.changes.push_back({site, {bytes, bytes > 0 ? 1U : 0U}});
      taken.heap_bytes += bytes;
    }
    Process& latest = process();
    if (!latest.peak || taken.heap_bytes > latest.timeline[*latest.peak].heap_bytes) {
      latest.peak = latest.timeline.size();
    }
    latest.timeline.push_back(taken);
  }

  Profile profile;

 private:
  FrameId intern(Frame frame) {
    for (const FrameId id : profile.frames.ids()) {
      const Frame& known = profile.frames[id];
      if (known.module == frame.module && known.locations == frame.locations) return id;
    }
    frame.address = 0x1010 + 0x10 * profile.frames.size();
    return profile.frames.add(frame);
  }
};

}  // namespace cairn::test
