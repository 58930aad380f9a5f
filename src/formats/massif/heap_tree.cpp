#include "formats/massif/heap_tree.h"

#include <algorithm>
#include <tuple>

namespace cairn {
namespace {

// How many frames of each stack are shown: down to the outermost main or, without one, to the
// innermost of libc's start-up functions.
Table<StackId, std::uint32_t> count_shown_frames(const Profile& profile, bool show_below_main) {
  enum class Role : std::uint8_t { ordinary, main, below_main };
  Table<FrameId, Role> roles(profile.frames.size(), Role::ordinary);
  for (const FrameId id : profile.frames.ids()) {
    const std::vector<Location>& locations = profile.frames[id].locations;
    if (show_below_main || locations.empty()) continue;
    const std::string_view function = profile.strings[locations.back().function];
    if (function == "main") roles[id] = Role::main;
    if (is_below_main(function)) roles[id] = Role::below_main;
  }

  Table<StackId, std::uint32_t> shown(profile.stacks.size());
  std::vector<bool> has_main(profile.stacks.size());
  for (const StackId id : profile.stacks.ids()) {
    if (id == StackId::empty) continue;
    const auto [caller, frame] = profile.stacks[id];
    const bool under_main = has_main[index_of(caller)];
    shown[id] = under_main || roles[frame] == Role::ordinary ? shown[caller] + 1 : 1;
    has_main[index_of(id)] = under_main || roles[frame] == Role::main;
  }
  return shown;
}

std::uint64_t least_significant_bytes(const Snapshot& snapshot, double threshold_percent) {
  if (threshold_percent == 0) return 0;
  if (snapshot.heap_bytes == 0) return 1;
  const double bytes = static_cast<double>(snapshot.total_bytes()) * threshold_percent / 100;
  return bytes < 0x1p64 ? static_cast<std::uint64_t>(bytes) : UINT64_MAX;
}

}  // namespace

bool is_below_main(std::string_view function) {
  return function == "__libc_start_call_main" || function == "__libc_start_main" ||
         function == "generic_start_main" || function == "_start";
}

HeapTreeBuilder::HeapTreeBuilder(const Profile& profile, const Process& process,
                                 const HeapTreeOptions& options)
    : profile_(profile),
      process_(process),
      options_(options),
      shown_frames_(count_shown_frames(profile, options.show_below_main)),
      live_bytes_(process.sites.size()),
      seen_(process.sites.size()),
      group_of_(profile.frames.size()) {}

HeapTree HeapTreeBuilder::tree_at(std::size_t snapshot) {
  advance_to(snapshot);
  walkers_.clear();
  for (const SiteId id : process_.sites.ids()) {
    if (!seen_[index_of(id)]) continue;
    const StackId stack = process_.sites[id].stack;
    walkers_.push_back({stack, std::min(shown_frames_[stack], options_.depth), live_bytes_[id]});
  }
  moved_.resize(walkers_.size());

  const Snapshot& heap = process_.timeline[snapshot];
  const std::uint64_t significant_bytes = least_significant_bytes(heap, options_.threshold_percent);
  HeapTree tree;
  std::vector<Branch> pending = {{{.bytes = heap.heap_bytes}, 0, walkers_.size()}};
  while (!pending.empty()) {
    Branch branch = pending.back();
    pending.pop_back();
    std::vector<Branch> children = split(branch, significant_bytes);
    sort_siblings(children);
    branch.node.children = static_cast<std::uint32_t>(children.size());
    tree.push_back(branch.node);
    pending.insert(pending.end(), children.rbegin(), children.rend());
  }
  return tree;
}

void HeapTreeBuilder::advance_to(std::size_t snapshot) {
  for (; next_snapshot_ <= snapshot; ++next_snapshot_) {
    for (const Holding& holding : process_.timeline[next_snapshot_].changes) {
      live_bytes_[holding.site] = holding.live.bytes;
      seen_[index_of(holding.site)] = true;
    }
  }
}

// Groups the parent's walkers by their next frame, and takes those of the significant groups one
// step further. So the work follows the part of the tree that is shown.
std::vector<HeapTreeBuilder::Branch> HeapTreeBuilder::split(const Branch& parent,
                                                            std::uint64_t significant_bytes) {
  std::vector<Branch> groups;  // Until they are placed, `end` counts their walkers.
  std::uint64_t ended_bytes = 0;
  std::size_t going_on = 0;
  for (std::size_t index = parent.begin; index < parent.end; ++index) {
    const Walker& walker = walkers_[index];
    if (walker.frames_left == 0) {
      ended_bytes += walker.bytes;
      continue;
    }
    const FrameId frame = profile_.stacks[walker.stack].frame;
    if (group_of_[frame] == 0) {
      groups.push_back({{.kind = HeapNode::Kind::frame, .frame = frame}});
      group_of_[frame] = static_cast<std::uint32_t>(groups.size());
    }
    Branch& group = groups[group_of_[frame] - 1];
    group.node.bytes += walker.bytes;
    ++group.end;
    moved_[going_on++] = walker;
  }

  std::size_t next = parent.begin;
  for (Branch& group : groups) {
    group.begin = next;
    next += std::exchange(group.end, next);
  }
  for (std::size_t index = 0; index < going_on; ++index) {
    const Walker& walker = moved_[index];
    const Stack& stack = profile_.stacks[walker.stack];
    Branch& group = groups[group_of_[stack.frame] - 1];
    walkers_[group.end++] = {stack.caller, walker.frames_left - 1, walker.bytes};
  }
  for (const Branch& group : groups) group_of_[group.node.frame] = 0;

  if (ended_bytes > 0 && (!groups.empty() || parent.node.kind == HeapNode::Kind::root)) {
    groups.push_back({{.kind = HeapNode::Kind::no_callers, .bytes = ended_bytes}});
  }
  HeapNode summary{.kind = HeapNode::Kind::summary};
  std::erase_if(groups, [&](const Branch& group) {
    if (group.node.bytes >= significant_bytes) return false;
    summary.bytes += group.node.bytes;
    ++summary.places;
    return true;
  });
  if (summary.places > 0) groups.push_back({summary});
  return groups;
}

void HeapTreeBuilder::sort_siblings(std::vector<Branch>& siblings) const {
  const auto rank = [&](const HeapNode& node) {
    const bool is_frame = node.kind == HeapNode::Kind::frame;
    return std::tuple(~node.bytes, is_frame, is_frame ? profile_.frames[node.frame].address : 0,
                      node.frame, node.kind);
  };
  std::sort(siblings.begin(), siblings.end(),
            [&](const Branch& a, const Branch& b) { return rank(a.node) < rank(b.node); });
}

}  // namespace cairn
