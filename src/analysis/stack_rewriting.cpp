#include "analysis/stack_rewriting.h"

#include <algorithm>
#include <array>
#include <limits>

#include "analysis/known_code.h"
#include "profile/breakdown.h"
#include "profile/stack_interner.h"

namespace cairn {
namespace {

constexpr auto kNoSite = static_cast<SiteId>(std::numeric_limits<std::uint32_t>::max());

// The standard hash of a number is that number, whose low bits here are mostly the same.
using KeyAndThread = std::pair<std::uint64_t, StringId>;
struct SiteKeyHash {
  std::size_t operator()(const KeyAndThread& both) const {
    return (both.first >> 32) + both.first * 0x9e3779b1 + index_of(both.second) * 0x85ebca6b;
  }
};

void renumber_changes(Process& process, const Table<SiteId, SiteId>& new_ids) {
  Breakdown old_live(new_ids.size());
  Breakdown new_live(process.sites.size());
  std::vector<SiteId> touched;
  for (Snapshot& snapshot : process.timeline) {
    touched.clear();
    for (const auto& [site, live] : snapshot.changes) {
      if (new_ids[site] == kNoSite) continue;
      (new_live[new_ids[site]] -= old_live[site]) += live;
      old_live[site] = live;
      touched.push_back(new_ids[site]);
    }
    std::sort(touched.begin(), touched.end());
    touched.erase(std::unique(touched.begin(), touched.end()), touched.end());
    snapshot.changes.clear();
    for (const SiteId site : touched) snapshot.changes.push_back({site, new_live[site]});
  }
}

void restack_scan(Scan& scan, const Restack& restack) {
  for (ScannedSite& site : scan.sites) {
    const std::optional<StackId> stack = restack(site.stack);
    site.stack = stack.value_or(site.stack);
    if (!stack) site = {.stack = site.stack};
  }
  for (Owner& owner : scan.owners) {
    std::erase_if(owner.held,
                  [&](const Holding& held) { return scan.sites[held.site].live == Amount(); });
  }
}

void renumber_samples(Process& process, const Table<SiteId, SiteId>& new_ids) {
  for (BlockSample& sample : process.samples) sample.site = new_ids[sample.site];
  std::erase_if(process.samples, [](const BlockSample& sample) { return sample.site == kNoSite; });
}

}  // namespace

AllocFnStripper::AllocFnStripper(Profile& profile, Predicate is_alloc_fn, Inlined inlined)
    : profile_(profile), is_alloc_fn_(std::move(is_alloc_fn)), inlined_(inlined) {}

StackId AllocFnStripper::strip(StackId stack) {
  // Usually a frame or two go, and walking them again is cheaper than remembering the result.
  constexpr std::size_t kShortWalk = 4;
  path_.clear();
  while (stack != StackId::empty) {
    const Stack node = profile_.stacks[stack];
    const std::optional<FrameId> left = what_is_left(node.frame);
    if (left == node.frame) break;
    if (const auto known = known_.find(stack); known != known_.end()) {
      stack = known->second;
      break;
    }
    if (left) {
      stack = known_[stack] = profile_.stacks.add({node.caller, *left});
      break;
    }
    path_.push_back(stack);
    stack = node.caller;
  }
  if (path_.size() > kShortWalk) {
    for (const StackId walked : path_) known_[walked] = stack;
  }
  return stack;
}

std::optional<FrameId> AllocFnStripper::what_is_left(FrameId id) {
  if (index_of(id) >= frames_.size()) frames_.resize(profile_.frames.size());
  std::optional<std::optional<FrameId>>& known = frames_[id];
  if (known) return *known;

  const Frame& frame = profile_.frames[id];
  const std::size_t size = frame.locations.size();
  std::size_t stripped = 0;
  for (std::size_t index = 0; index < size; ++index) {
    const bool may_go = index + 1 == size || inlined_ == Inlined::stripped;
    if (may_go && is_alloc_fn_(frame.locations[index].function)) stripped = index + 1;
  }
  if (stripped == 0) return known.emplace(id);
  if (stripped == size) return known.emplace(std::nullopt);
  const auto rest = frame.locations.begin() + static_cast<std::ptrdiff_t>(stripped);
  return known.emplace(profile_.frames.add(
      {frame.address, frame.module, {rest, frame.locations.end()}, frame.language}));
}

void rewrite_sites(Process& process, const std::function<bool(Site&)>& rewrite) {
  // The program's new sites, the runtime's, and the same two of those inherited by fork.
  std::array<tsl::robin_map<KeyAndThread, SiteId, SiteKeyHash>, 4> by_key;
  Table<SiteId, SiteId> new_ids(process.sites.size(), kNoSite);
  std::size_t count = 0;
  for (const SiteId id : process.sites.ids()) {
    Site site = process.sites[id];
    if (!rewrite(site)) continue;
    const std::size_t kind = (site.kept_by_runtime ? 1 : 0) + (site.allocated.blocks == 0 ? 2 : 0);
    const auto [entry, is_new] =
        by_key[kind].try_emplace({site.key(), site.thread}, static_cast<SiteId>(count));
    const SiteId merged = entry->second;
    if (is_new) {
      ++count;
      process.sites[merged] = site;
    } else {
      process.sites[merged].allocated += site.allocated;
      process.sites[merged].short_lived_blocks += site.short_lived_blocks;
    }
    new_ids[id] = merged;
  }
  process.sites.resize(count);
  if (count == new_ids.size()) return;
  renumber_changes(process, new_ids);
  renumber_samples(process, new_ids);
}

void restack_sites(Process& process, const Restack& restack) {
  rewrite_sites(process, [&](Site& site) {
    const std::optional<StackId> stack = restack(site.stack);
    site.stack = stack.value_or(site.stack);
    return stack.has_value();
  });
}

void restack_sites(Profile& profile, const Restack& restack) {
  for (Process& process : profile.processes) {
    restack_sites(process, [&](StackId stack) {
      return profile.is_stand_in(stack) ? stack : restack(stack);
    });
    for (Scan& scan : process.scans) restack_scan(scan, restack);
  }
  // Processes refer to these sites by their ids, so none is merged or removed.
  for (SharedHoldings& shared : profile.shared_holdings) {
    for (const SiteId id : shared.sites.ids()) {
      const std::optional<StackId> stack = restack(shared.sites[id].stack);
      shared.sites[id].stack = stack.value_or(shared.sites[id].stack);
      if (!stack) shared.live[id] = {};
    }
  }
}

void strip_allocator_frames(Profile& profile) {
  const auto is_allocator = [&](StringId name) {
    return is_allocator_function(profile.strings[name]);
  };
  const bool any =
      std::any_of(profile.frames.begin(), profile.frames.end(), [&](const Frame& frame) {
        return !frame.locations.empty() && is_allocator(frame.locations.back().function);
      });
  if (!any) return;
  AllocFnStripper stripper(profile, is_allocator, AllocFnStripper::Inlined::kept);
  restack_sites(profile, [&](StackId stack) { return stripper.strip(stack); });
}

void cut_to_depth(Profile& profile, std::size_t depth) {
  StackInterner interner(profile.stacks);
  std::vector<FrameId> frames;
  restack_sites(profile, [&](StackId stack) {
    frames.clear();
    for (; stack != StackId::empty && frames.size() < depth; stack = profile.stacks[stack].caller) {
      frames.push_back(profile.stacks[stack].frame);
    }
    return interner.intern(frames);
  });
}

}  // namespace cairn
