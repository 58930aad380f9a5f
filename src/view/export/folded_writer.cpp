#include "view/export/folded_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>

#include "analysis/code_place.h"
#include "base/plain_text.h"

namespace cairn {
namespace {

// Outermost first, each name followed by a semicolon.
std::string folded_names(const Profile& profile, const Frame& frame) {
  std::string names;
  for (const CodePlace& place : places_of(profile, frame)) {
    std::string name = printable(name_of(profile, place));
    std::replace(name.begin(), name.end(), ';', ':');
    names.insert(0, name + ';');
  }
  return names;
}

}  // namespace

std::string write_folded(const Profile& profile, const Process& process, const Breakdown& live) {
  Table<FrameId, std::string> names(profile.frames.size());
  std::map<std::string, std::uint64_t> bytes_by_chain;
  std::vector<FrameId> frames;
  for (const SiteId site : process.sites.ids()) {
    if (live[site].bytes == 0) continue;
    frames.clear();
    for (StackId id = process.sites[site].stack; id != StackId::empty;
         id = profile.stacks[id].caller) {
      frames.push_back(profile.stacks[id].frame);
    }
    std::string chain = frames.empty() ? folded_names(profile, Frame()) : "";
    std::reverse(frames.begin(), frames.end());
    for (const FrameId frame : frames) {
      if (names[frame].empty()) names[frame] = folded_names(profile, profile.frames[frame]);
      chain += names[frame];
    }
    chain.pop_back();
    bytes_by_chain[std::move(chain)] += live[site].bytes;
  }
  std::string text;
  for (const auto& [chain, bytes] : bytes_by_chain) {
    fmt::format_to(std::back_inserter(text), "{} {}\n", chain, bytes);
  }
  return text;
}

}  // namespace cairn
