#include "record/types/site_types.h"

#include <tsl/robin_map.h>

#include <algorithm>
#include <functional>

#include "analysis/code_place.h"
#include "analysis/python_code.h"
#include "analysis/stack_rewriting.h"
#include "record/types/frame_facts.h"
#include "record/types/names/cxx_library.h"
#include "record/types/names/rust_library.h"

namespace cairn::types {
namespace {

constexpr std::size_t kMostFrames = 24;
constexpr std::size_t kMostWrappers = 5;
// Code without debug information seldom tells a type, so it is read only for the largest sites.
constexpr std::size_t kMostSitesWithoutDebugInfo = 200;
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
    for (SharedHoldings& shared : profile_.shared_holdings) {
      for (Site& site : shared.sites) all.push_back({&site, site.stack});
    }
    if (has_python_frames(profile_)) std::erase_if(all, is_typed_by_python());
    if (all.size() > kMostSitesWithoutDebugInfo) {
      std::vector<std::uint64_t> bytes(all.size());
      std::ranges::transform(all, bytes.begin(),
                             [](const Member& member) { return member.site->allocated.bytes; });
      const auto last = bytes.begin() + kMostSitesWithoutDebugInfo;
      std::ranges::nth_element(bytes, last, std::greater());
      least_large_bytes_ = *last;
    }
    split(all);
  }

 private:
  struct Member {
    Site* site;
    StackId rest;  // What is beyond the frames in `path_`.
  };
  using Group = std::vector<Member>;

  // An object has its Python type or none, and the interpreter's C types would say little.
  std::function<bool(const Member&)> is_typed_by_python() const {
    Table<FrameId, std::uint8_t> is_pythons(profile_.frames.size());
    for (const FrameId id : profile_.frames.ids()) {
      const CodePlace place = places_of(profile_, profile_.frames[id]).back();
      is_pythons[id] =
          place.language == Language::python || is_interpreter(profile_, place) ? 1 : 0;
    }
    return [this, is_pythons](const Member& member) {
      return member.site->type != StringId::empty ||
             (member.rest != StackId::empty && is_pythons[profile_.stacks[member.rest].frame] != 0);
    };
  }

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
      const std::string type = decide(group);
      if (needs_more_ && frame != kNoFrame && path_.size() < kMostFrames) {
        split(group);
      } else {
        const StringId id = profile_.strings.intern(type);
        // A type from an earlier naming stays, as that may have had a file which is now missing.
        for (const Member& member : group) {
          if (id != StringId::empty) member.site->type = id;
        }
      }
      if (frame != kNoFrame) path_.pop_back();
    }
  }

  std::string decide(const Group& group) {
    // A function that ends by jumping to the allocator has no frame.
    const std::string& callee = facts_.callee_of(path_[0]);
    const Call jumper{.function = callee};
    const std::size_t jumpers = callee.empty() || is_allocator_function(callee) ? 0 : 1;
    const Calls calls = [&](std::size_t index) -> const Call* {
      return index < jumpers ? &jumper : call_at(index - jumpers);
    };
    if (facts_.is_rust(path_[0])) {
      return allocated_by_rust_library([&](std::size_t index) { return call_at(index); });
    }
    const LibraryRequest known = allocated_by_cxx_library(calls);
    if (needs_more_) return known.type;
    if (known.is_one_object) {
      // Branches that make objects of one size may share their call.
      const PointerUses* uses = facts_.uses_of(path_[0]);
      if (uses != nullptr && uses->has_several_classes) return "";
    }
    if (known.is_certain) return known.type;
    const std::string type = follow(group, callee).type;
    return type.empty() ? known.type : present_cxx_type(type);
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
  InferredType follow(const Group& group, std::string_view callee) {
    Request request;
    if (callee.starts_with("operator new")) {
      request.allocator = callee.starts_with("operator new[]") ? Request::Allocator::new_array
                                                               : Request::Allocator::new_object;
    }
    Sizes sizes;
    std::uint64_t bytes = 0;
    for (const Member& member : group) {
      sizes.add(member.site->allocated);
      bytes += member.site->allocated.bytes;
    }
    // Without debug information, only a vtable can tell.
    if (!has_own_debug_info_ &&
        (request.allocator != Request::Allocator::new_object || sizes.only_size() == 0)) {
      return {};
    }
    InferredType best;
    for (const FrameId frame : path_) {
      const Module& module = profile_.modules[profile_.frames[frame].module];
      if (module.names != NameSource::debug_info && bytes < least_large_bytes_) return {};
      const PointerUses* uses = facts_.uses_of(frame);
      if (uses == nullptr) return best;
      request.arguments.insert(request.arguments.end(), uses->arguments.begin(),
                               uses->arguments.end());
      const InferredType inferred = weigh(*uses, facts_.class_built_at(frame), request, sizes);
      // The type that a wrapper gives the block holds, unless its caller gives it another. But old
      // allocators return char* for anything.
      if (!inferred.type.empty() || !uses->pointers.empty() ||
          (best.is_bytes && gives_size(*uses, sizes))) {
        best = inferred;
      }
      request.was_kept = request.was_kept || uses->is_kept;
      if (inferred.is_final) return best;
    }
    needs_more_ = path_.size() <= kMostWrappers;
    return best;
  }

  Profile& profile_;
  FrameFacts facts_;
  bool has_own_debug_info_ = false;
  std::uint64_t least_large_bytes_ = 0;
  std::vector<FrameId> path_;  // Innermost first: the frames that the sites in hand share.
  bool needs_more_ = false;    // Whether a frame beyond them was asked for.
};

}  // namespace
}  // namespace cairn::types

void cairn::type_sites(Profile& profile, Symbolizer& symbolizer) {
  types::SiteTyper(profile, symbolizer).run();
  symbolizer.add_warnings(profile);  // Types are in parts of the files that naming did not read.
}
