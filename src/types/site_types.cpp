#include "types/site_types.h"

#include <tsl/robin_map.h>

#include <algorithm>

#include "analysis/allocator_frames.h"
#include "analysis/code_place.h"
#include "types/frame_facts.h"
#include "types/names/cxx_library.h"
#include "types/names/rust_library.h"

namespace cairn::types {
namespace {

constexpr std::size_t kMostFrames = 24;
constexpr std::size_t kMostWrappers = 5;
constexpr FrameId kNoFrame{UINT32_MAX};

// Sorts sites by their innermost frames, only as far out as it takes to tell their type.
class SiteTyper {
 public:
  SiteTyper(Profile& profile, Symbolizer& symbolizer)
      : profile_(profile), facts_(profile, symbolizer) {
    has_own_debug_info_ = std::ranges::any_of(profile.modules, [](const Module& module) {
      return module.names == NameSource::debug_info && !is_c_runtime(module) &&
             !file_name_of(module.path).starts_with("libcairn-");
    });
  }

  void run() {
    std::vector<Member> all;
    for (Process& process : profile_.processes) {
      for (Site& site : process.sites) all.push_back({&site, site.stack});
    }
    split(all);
    withdraw_doubtful_classes();
  }

 private:
  struct Member {
    Site* site;
    StackId rest;  // What is beyond the frames in `path_`.
  };
  using Group = std::vector<Member>;

  void split(const Group& members) {
    tsl::robin_map<FrameId, std::size_t> places;
    std::vector<std::pair<FrameId, Group>> groups;
    for (const auto& [site, rest] : members) {
      const Stack& stack = profile_.stacks[rest];
      const FrameId frame = rest == StackId::empty ? kNoFrame : stack.frame;
      const std::size_t place = places.try_emplace(frame, groups.size()).first->second;
      if (place == groups.size()) groups.emplace_back(frame, Group());
      groups[place].second.push_back({site, stack.caller});
    }
    for (const auto& [frame, group] : groups) {
      if (frame == kNoFrame && path_.empty()) continue;
      if (frame != kNoFrame) path_.push_back(frame);
      needs_more_ = false;
      const Verdict verdict = decide(group);
      if (needs_more_ && frame != kNoFrame && path_.size() < kMostFrames) {
        split(group);
      } else {
        assign(verdict, group);
      }
      if (frame != kNoFrame) path_.pop_back();
    }
  }

  void assign(const Verdict& verdict, const Group& group) {
    const StringId type = profile_.strings.intern(verdict.type);
    for (const Member& member : group) {
      member.site->type = type;
      if (verdict.is_unproven) unproven_.push_back(member.site);
    }
  }

  // A class whose size is not known is at most as large as its smallest block.
  void withdraw_doubtful_classes() {
    const auto size_of = [](const Site* site) {
      return site->allocated.blocks == 0 ? UINT64_MAX
                                         : site->allocated.bytes / site->allocated.blocks;
    };
    tsl::robin_map<StringId, std::uint64_t> least;
    for (const Site* site : unproven_) {
      std::uint64_t& size = least.try_emplace(site->type, UINT64_MAX).first.value();
      size = std::min(size, size_of(site));
    }
    for (Site* site : unproven_) {
      if (size_of(site) != least[site->type]) site->type = StringId::empty;
    }
  }

  Verdict decide(const Group& group) {
    // A function that ends by jumping to the allocator has no frame.
    const std::string& callee = facts_.callee_of(path_[0]);
    const Call jumper{.function = callee};
    const std::size_t jumpers = callee.empty() || is_allocator_function(callee) ? 0 : 1;
    const Calls calls = [&](std::size_t index) -> const Call* {
      return index < jumpers ? &jumper : call_at(index - jumpers);
    };
    if (facts_.is_rust(path_[0])) {
      return {allocated_by_rust_library([&](std::size_t index) { return call_at(index); })};
    }
    const LibraryRequest known = allocated_by_cxx_library(calls);
    if (needs_more_ || known.is_certain) return {known.type};
    Verdict verdict = follow(group, callee);
    if (verdict.type.empty()) return {known.type};
    verdict.type = present_cxx_type(verdict.type);
    return verdict;
  }

  const Call* call_at(std::size_t index) {
    for (const FrameId frame : path_) {
      const std::vector<Call>& calls = facts_.calls_of(frame);
      if (index < calls.size()) return &calls[index];
      index -= calls.size();
    }
    needs_more_ = true;
    return nullptr;
  }

  // Follows the block from the allocator, and on through the wrappers that return it.
  Verdict follow(const Group& group, std::string_view callee) {
    Request request;
    if (callee.starts_with("operator new")) {
      request.allocator = callee.starts_with("operator new[]") ? Request::Allocator::new_array
                                                               : Request::Allocator::new_object;
    }
    Sizes sizes;
    for (const Member& member : group) sizes.add(member.site->allocated);
    // Without debug information, only a vtable can tell.
    if (!has_own_debug_info_ &&
        (request.allocator != Request::Allocator::new_object || sizes.only_size() == 0)) {
      return {};
    }
    Verdict best;
    for (const FrameId frame : path_) {
      const Trail* trail = facts_.trail_of(frame);
      if (trail == nullptr) return best;
      request.arguments.insert(request.arguments.end(), trail->arguments.begin(),
                               trail->arguments.end());
      const Verdict verdict = weigh(*trail, facts_.class_built_at(frame), request, sizes);
      // What a wrapper calls it stands, unless its caller calls it something else.
      if (!verdict.type.empty() || !trail->pointers.empty()) best = verdict;
      if (verdict.is_final) return best;
    }
    needs_more_ = path_.size() <= kMostWrappers;
    return best;
  }

  Profile& profile_;
  FrameFacts facts_;
  bool has_own_debug_info_ = false;
  std::vector<FrameId> path_;  // Innermost first: the frames that the sites in hand share.
  bool needs_more_ = false;    // Whether a frame beyond them was asked for.
  std::vector<Site*> unproven_;
};

}  // namespace
}  // namespace cairn::types

void cairn::type_sites(Profile& profile, Symbolizer& symbolizer) {
  types::SiteTyper(profile, symbolizer).run();
}
