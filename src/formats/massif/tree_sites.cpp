#include "formats/massif/tree_sites.h"

#include <algorithm>
#include <map>

#include "base/error.h"
#include "formats/massif/frame_label.h"
#include "formats/massif/import.h"
#include "formats/massif/text_limits.h"
#include "profile/stack_interner.h"

namespace cairn {
namespace {

// Sequences of labels. Each is a row that adds one label to a shorter one, and row 0 is empty.
// That is the shape of a stack, so the interner of stacks serves.
class LabelSequences {
 public:
  using Id = StackId;

  Id extend(Id shorter, StringId label) {
    return interner_.intern(shorter, static_cast<FrameId>(label));
  }
  Id shorter(Id id) const { return rows_[id].caller; }
  StringId last(Id id) const { return static_cast<StringId>(rows_[id].frame); }

 private:
  Table<Id, Stack> rows_{1};
  StackInterner interner_{rows_};
};

// Makes frames of the labels, joining the lines of an inlined chain.
class FrameMaker {
 public:
  explicit FrameMaker(Profile& profile) : profile_(profile) {}

  LabelSequences::Id extend(LabelSequences::Id chain, StringId label) {
    return chains_.extend(chain, label);
  }

  FrameId frame_of(LabelSequences::Id chain) {
    if (index_of(chain) >= frames_.size()) frames_.resize(index_of(chain) + 1);
    std::optional<FrameId>& frame = frames_[chain];
    if (!frame) frame = profile_.frames.add(make_frame(chain));
    return *frame;
  }

 private:
  Frame make_frame(LabelSequences::Id chain) {
    Frame frame;
    for (; chain != LabelSequences::Id::empty; chain = chains_.shorter(chain)) {
      const ParsedLabel label = parse_frame_label(profile_.strings[chains_.last(chain)]);
      frame.address = label.address;
      if (!label.module.empty()) frame.module = module_of(label);
      frame.locations.push_back({profile_.strings.intern(label.function),
                                 profile_.strings.intern(label.file), label.line});
    }
    std::ranges::reverse(frame.locations);
    if (frame.locations.size() == 1 && frame.locations[0] == Location{}) frame.locations.clear();
    return frame;
  }

  ModuleId module_of(const ParsedLabel& label) {
    ModuleId& id = modules_[label.module];
    if (id == ModuleId::none) id = profile_.modules.add({.path = std::string(label.module)});
    if (label.module_offset) profile_.modules[id].load_bias = label.address - *label.module_offset;
    return id;
  }

  Profile& profile_;
  LabelSequences chains_;
  Table<LabelSequences::Id, std::optional<FrameId>> frames_;
  std::map<std::string_view, ModuleId> modules_;
};

class SiteDeriver {
 public:
  SiteDeriver(Profile& profile, Process& process)
      : profile_(profile), process_(process), frames_(profile) {}

  // False if the tree's children exceed their parent somewhere.
  bool add_breakdown(Snapshot& snapshot) {
    const bool adds_up = charge_tree(snapshot);
    for (const SiteId site : charged_before_) {
      if (site_states_[site].before != 0 && !site_states_[site].charged)
        snapshot.changes.push_back({site, {}});
    }
    for (const SiteId site : charged_) {
      if (site_states_[site].before != site_states_[site].now) {
        snapshot.changes.push_back({site, {.bytes = site_states_[site].now}});
      }
    }
    for (const SiteId site : charged_before_) site_states_[site].before = 0;
    for (const SiteId site : charged_)
      site_states_[site] = {site_states_[site].path, site_states_[site].now};
    charged_before_ = std::exchange(charged_, {});
    std::ranges::sort(snapshot.changes, {}, &Holding::site);
    snapshot.has_breakdown = true;
    return adds_up;
  }

  // Left to the end, so that a file past the limit is refused before the work is done.
  void add_stacks() {
    StackInterner interner(profile_.stacks);
    for (const SiteId site : site_states_.ids()) {
      StackId stack = StackId::empty;
      for (PathId path = site_states_[site].path; path != PathId::empty;
           path = paths_[path].callee) {
        stack = interner.intern(stack, frames_.frame_of(paths_[path].chain));
      }
      process_.sites[site].stack = stack;
    }
  }

 private:
  using PathId = LabelSequences::Id;
  // The labels from the root to a node, which are the same in every tree that has that node.
  struct Path {
    PathId callee{};             // The path before the last frame's first label.
    LabelSequences::Id chain{};  // The last frame's labels.
    StringId chain_start{};
    std::uint32_t length = 0;
    std::uint64_t address = 0;
    std::optional<SiteId> site;
  };
  struct SiteState {
    PathId path{};
    std::optional<std::uint64_t> before;  // None until the site is first listed.
    std::uint64_t now = 0;
    bool charged = false;
  };
  struct OpenNode {
    std::optional<PathId> path;  // None for a summary, whose bytes stay with its parent.
    std::uint64_t own_bytes = 0;
    std::uint32_t children_left = 0;
    bool is_leaf = false;
  };

  bool charge_tree(const Snapshot& snapshot) {
    const WrittenTree& tree = snapshot.written_tree;
    bool adds_up = true;
    std::vector<OpenNode> open = {{PathId::empty, snapshot.heap_bytes, tree.front().children}};
    for (std::size_t next = 1; !open.empty();) {
      OpenNode& parent = open.back();
      if (parent.children_left == 0) {
        if (parent.path && (parent.own_bytes > 0 || parent.is_leaf)) {
          charge(*parent.path, parent.own_bytes, !parent.is_leaf);
        }
        open.pop_back();
        continue;
      }
      --parent.children_left;
      const WrittenNode& node = tree[next++];
      OpenNode child{.children_left = node.children, .is_leaf = node.children == 0};
      if (parent.path && !is_summary_label(profile_.strings[node.label])) {
        child.path = extend(*parent.path, node.label);
        child.own_bytes = std::min(node.bytes, parent.own_bytes);
        parent.own_bytes -= child.own_bytes;
        adds_up &= child.own_bytes == node.bytes;
      }
      open.push_back(child);
    }
    return adds_up;
  }

  PathId extend(PathId parent_id, StringId label) {
    const PathId id = path_labels_.extend(parent_id, label);
    if (index_of(id) < paths_.size()) return id;
    const Path& parent = paths_[parent_id];
    const std::uint64_t address = parse_frame_label(profile_.strings[label]).address;
    // Lines with one address are one frame, until they start again: that is recursion.
    const bool same_frame =
        address != 0 && address == parent.address && label != parent.chain_start;
    return paths_.add({same_frame ? parent.callee : parent_id,
                       frames_.extend(same_frame ? parent.chain : PathId::empty, label),
                       same_frame ? parent.chain_start : label, parent.length + 1, address});
  }

  void charge(PathId id, std::uint64_t bytes, bool has_callers) {
    Path& path = paths_[id];
    if (!path.site) {
      stack_frames_ += path.length;
      if (stack_frames_ > kMostStackFrames) {
        throw Error("its distinct stacks have more frames in all than the limit of {}",
                    kMostStackFrames);
      }
      process_.sites.add({});
      path.site = site_states_.add({id});
    }
    process_.sites[*path.site].is_stack_cut |= has_callers;
    SiteState& state = site_states_[*path.site];
    if (!std::exchange(state.charged, true)) charged_.push_back(*path.site);
    state.now += bytes;
  }

  Profile& profile_;
  Process& process_;
  FrameMaker frames_;
  LabelSequences path_labels_;
  Table<PathId, Path> paths_{1};
  Table<SiteId, SiteState> site_states_;
  std::vector<SiteId> charged_;
  std::vector<SiteId> charged_before_;
  std::uint64_t stack_frames_ = 0;
};

}  // namespace

void derive_sites(Profile& profile) {
  Process& process = profile.processes.front();
  SiteDeriver deriver(profile, process);
  Tally overfull;
  for (std::size_t index = 0; index < process.timeline.size(); ++index) {
    Snapshot& snapshot = process.timeline[index];
    if (!snapshot.written_tree.empty() && !deriver.add_breakdown(snapshot)) overfull.add(index);
  }
  deriver.add_stacks();
  report_doubt(profile, overfull, "snapshot",
               "the tree has parts larger than their whole; the excess is charged to no stack");
}

}  // namespace cairn
