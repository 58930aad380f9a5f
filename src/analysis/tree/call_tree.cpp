#include "analysis/tree/call_tree.h"

#include <algorithm>

namespace cairn {

CallTree::CallTree(const FoldedStacks& stacks, SiteValues values)
    : stacks_(stacks),
      selves_(stacks.calls().size()),
      totals_(stacks.calls().size()),
      has_values_below_(stacks.calls().size()) {
  set_values(std::move(values));
}

void CallTree::set_values(SiteValues values) {
  values_ = std::move(values);
  std::ranges::fill(selves_, 0);
  std::ranges::fill(has_values_below_, 0);
  for (const SiteId site : values_.ids()) selves_[stacks_.leaves()[site]] += values_[site];
  totals_ = selves_;
  for (std::size_t index = totals_.size() - 1; index > 0; --index) {
    const auto call = static_cast<CallId>(index);
    if (selves_[call] == 0 && has_values_below_[call] == 0) continue;
    const CallId caller = stacks_.calls()[call].caller;
    totals_[caller] += totals_[call];
    has_values_below_[caller] = 1;
  }
  for (std::size_t index = nodes_.size(); index > 0; --index) {
    evaluate(static_cast<NodeId>(index - 1));
  }
}

void CallTree::start(TreeDirection direction, const Table<PlaceId, std::uint8_t>& starts) {
  direction_ = direction;
  nodes_ = Table<NodeId, Node>(1);
  contents_ = Table<NodeId, Contents>(1);
  newest_by_key_ = Table<PlaceId, NodeId>(stacks_.blame().places().size());
  add_children(NodeId::root, is_top_down() ? outermost_starts(starts) : innermost_starts(starts));
  evaluate(NodeId::root);
}

std::vector<CallTree::Cursor> CallTree::outermost_starts(
    const Table<PlaceId, std::uint8_t>& starts) const {
  const auto& calls = stacks_.calls();
  std::vector<Cursor> cursors;
  Table<CallId, std::uint8_t> has_started(calls.size());
  for (const CallId id : calls.ids()) {
    if (id == CallId::none) continue;
    has_started[id] = has_started[calls[id].caller];
    if (has_started[id] == 0 && (starts.empty() || starts[calls[id].place] != 0)) {
      has_started[id] = 1;
      cursors.push_back({id, id});
    }
  }
  return cursors;
}

std::vector<CallTree::Cursor> CallTree::innermost_starts(
    const Table<PlaceId, std::uint8_t>& starts) const {
  const auto& calls = stacks_.calls();
  Table<CallId, CallId> innermost(calls.size());
  for (const CallId id : calls.ids()) {
    if (id == CallId::none) continue;
    const bool is_start = starts.empty() ? !stacks_.is_folded(id) : starts[calls[id].place] != 0;
    innermost[id] = is_start ? id : innermost[calls[id].caller];
  }
  std::vector<Cursor> cursors;
  cursors.reserve(stacks_.leaves().size());
  for (const CallId leaf : stacks_.leaves()) {
    // Several sites can have one leaf, which needs one cursor.
    const CallId call = std::exchange(innermost[leaf], CallId::none);
    if (call != CallId::none) cursors.push_back({call, leaf});
  }
  return cursors;
}

void CallTree::open(NodeId id) {
  const auto& calls = stacks_.calls();
  std::vector<Cursor> next;
  std::vector<Cursor>& cursors = contents_[id].cursors;
  if (is_top_down()) {
    for (const Cursor& cursor : cursors) {
      for (CallId callee = calls[cursor.call].first_callee; callee != CallId::none;
           callee = calls[callee].next_sibling) {
        next.push_back({callee, callee});
      }
    }
  } else {
    next.reserve(cursors.size());
    std::vector<Cursor> ended;
    for (const Cursor& cursor : cursors) {
      const CallId caller = calls[cursor.call].caller;
      caller == CallId::none ? ended.push_back(cursor) : next.push_back({caller, cursor.leaf});
    }
    cursors = std::move(ended);
  }
  add_children(id, next);
}

void CallTree::add_children(NodeId parent, const std::vector<Cursor>& cursors) {
  const auto first = static_cast<NodeId>(nodes_.size());
  for (const Cursor& cursor : cursors) {
    const PlaceId place = stacks_.calls()[cursor.call].place;
    NodeId& child = newest_by_key_[key_of(place)];
    if (child < first) {
      child = nodes_.add({.parent = parent, .place = place, .is_folded = true});
      contents_.add({});
    }
    nodes_[child].is_folded &= stacks_.is_folded(cursor.call);
    contents_[child].cursors.push_back(cursor);
  }
  contents_[parent].first_child = static_cast<std::uint32_t>(first);
  contents_[parent].child_count = static_cast<std::uint32_t>(nodes_.size() - index_of(first));
  for (std::size_t index = index_of(first); index < nodes_.size(); ++index) {
    evaluate(static_cast<NodeId>(index));
  }
}

// Its children have been evaluated.
void CallTree::evaluate(NodeId id) {
  Node& node = nodes_[id];
  const Contents& contents = contents_[id];
  node.value = node.self = 0;
  node.has_children = false;
  if (is_top_down() && id != NodeId::root) return evaluate_function(node, contents.cursors);
  for (const auto& [call, leaf] : contents.cursors) {
    const std::int64_t value = selves_[leaf];
    if (value == 0) continue;
    node.value += value;
    if (stacks_.calls()[call].caller == CallId::none) {
      node.self += value;
    } else {
      node.has_children = true;
    }
  }
  for (std::uint32_t index = 0; index < contents.child_count; ++index) {
    const Node& child = nodes_[static_cast<NodeId>(contents.first_child + index)];
    node.value += child.value;
    node.has_children |= !child.is_empty();
  }
}

void CallTree::evaluate_function(Node& node, const std::vector<Cursor>& cursors) const {
  std::int64_t largest = -1;
  node.has_other_lines = false;
  for (const Cursor& cursor : cursors) {
    const CallId call = cursor.call;
    if (selves_[call] == 0 && has_values_below_[call] == 0) continue;
    node.value += totals_[call];
    node.self += selves_[call];
    node.has_children |= has_values_below_[call] != 0;
    const PlaceId place = stacks_.calls()[call].place;
    node.has_other_lines |= largest >= 0 && place != node.place;
    if (std::abs(totals_[call]) > largest) {
      largest = std::abs(totals_[call]);
      node.place = place;
    }
  }
}

std::vector<NodeId> CallTree::children(NodeId node) {
  if (!nodes_[node].has_children) return {};
  if (contents_[node].first_child == 0) open(node);
  std::vector<NodeId> children;
  for (std::uint32_t index = 0; index < contents_[node].child_count; ++index) {
    const auto child = static_cast<NodeId>(contents_[node].first_child + index);
    if (!nodes_[child].is_empty()) children.push_back(child);
  }
  std::ranges::sort(children, {}, [&](NodeId child) {
    return std::pair(-nodes_[child].magnitude(), key_of(child));
  });
  return children;
}

std::size_t CallTree::cost_of_opening(NodeId node) const {
  return contents_[node].first_child == 0 ? contents_[node].cursors.size() : 0;
}

std::vector<SiteId> CallTree::sites_of(NodeId node) const {
  const auto& calls = stacks_.calls();
  Table<CallId, std::uint8_t> is_inside(calls.size());
  for (std::vector<NodeId> left = {node}; !left.empty();) {
    const Contents& contents = contents_[left.back()];
    left.pop_back();
    for (const Cursor& cursor : contents.cursors) is_inside[cursor.leaf] = 1;
    if (is_top_down() && !contents.cursors.empty()) continue;
    for (std::uint32_t index = 0; index < contents.child_count; ++index) {
      left.push_back(static_cast<NodeId>(contents.first_child + index));
    }
  }
  if (is_top_down()) {
    for (const CallId id : calls.ids()) is_inside[id] |= is_inside[calls[id].caller];
  }
  std::vector<SiteId> sites;
  for (const SiteId site : values_.ids()) {
    if (values_[site] != 0 && is_inside[stacks_.leaves()[site]] != 0) sites.push_back(site);
  }
  return sites;
}

}  // namespace cairn
