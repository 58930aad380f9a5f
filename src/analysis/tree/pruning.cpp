#include "analysis/tree/pruning.h"

#include <queue>

namespace cairn {
namespace {

class Pruner {
 public:
  Pruner(CallTree& tree, std::size_t most_rows) : tree_(tree), most_rows_(most_rows) {
    for (const NodeId top : tree.children(NodeId::root)) whole_ += tree[top].magnitude();
  }

  std::vector<PrunedRow> rows() && {
    items_.push_back({});
    offer_children(0);
    while (!candidates_.empty()) {
      const auto [magnitude, parent] = candidates_.top();
      candidates_.pop();
      // Half a screen of larger rows makes those of under 1% noise.
      if (most_rows_ != 0 && magnitude < whole_ / 100 && used_rows_ >= most_rows_ / 2) break;
      show_next_child(parent);
    }
    return in_order();
  }

 private:
  struct Item {
    PrunedRow row;
    std::vector<std::size_t> shown;  // Items.
    std::vector<NodeId> children;    // The first are those that are shown.
    std::int64_t hidden_magnitude = 0;
  };

  bool needs_rest_row(std::int64_t hidden_magnitude) const {
    return hidden_magnitude != 0 && hidden_magnitude >= whole_ / 100;
  }
  bool has_rest_row(const Item& item) const {
    return !item.shown.empty() && needs_rest_row(item.hidden_magnitude);
  }

  void offer_children(std::size_t index) {
    Item& item = items_[index];
    item.children = tree_.children(item.row.node);
    for (const NodeId child : item.children) item.hidden_magnitude += tree_[child].magnitude();
    if (!item.children.empty()) candidates_.emplace(tree_[item.children[0]].magnitude(), index);
  }

  // The node, and the calls after it that each have 99% of its value.
  std::vector<NodeId> chain_from(NodeId node) {
    std::vector<NodeId> chain = {node};
    const std::int64_t least = tree_[node].magnitude() - tree_[node].magnitude() / 100;
    while (most_rows_ != 0) {
      const std::vector<NodeId> children = tree_.children(chain.back());
      if (children.empty() || tree_[children[0]].magnitude() < least ||
          (children.size() > 1 && tree_[children[1]].magnitude() > tree_[node].magnitude() / 100)) {
        break;
      }
      chain.push_back(children[0]);
    }
    return chain;
  }

  void show_next_child(std::size_t parent) {
    const Item& outer = items_[parent];
    const std::size_t next = outer.shown.size();
    const std::vector<NodeId> chain = chain_from(outer.children[next]);
    const std::int64_t hidden = outer.hidden_magnitude - tree_[chain[0]].magnitude();
    // A long chain keeps more of the end that is nearer to the allocation.
    const bool is_top_down = tree_.direction() == TreeDirection::top_down;
    const std::size_t head = is_top_down ? 1 : 3;
    const std::size_t tail = is_top_down ? 2 : tree_[chain.back()].has_children ? 1 : 0;
    const std::size_t skipped = chain.size() > head + tail + 1 ? chain.size() - head - tail : 0;
    const std::size_t rows = used_rows_ + chain.size() - (skipped == 0 ? 0 : skipped - 1) +
                             (needs_rest_row(hidden) ? 1 : 0) - (has_rest_row(outer) ? 1 : 0);
    if (most_rows_ != 0 && rows > most_rows_ && used_rows_ != 0) return;
    used_rows_ = rows;
    items_[parent].hidden_magnitude = hidden;
    if (next + 1 < outer.children.size()) {
      candidates_.emplace(tree_[outer.children[next + 1]].magnitude(), parent);
    }
    const std::size_t depth = parent == 0 ? 0 : outer.row.depth + 1;
    for (std::size_t link = 0; link < chain.size(); ++link) {
      PrunedRow row{.node = chain[link], .value = tree_[chain[link]].value, .depth = depth + link};
      if (skipped != 0 && link == head) {
        row.kind = PrunedRow::Kind::skipped;
        row.count = skipped;
        link += skipped - 1;
      }
      items_[parent].shown.push_back(items_.size());
      parent = items_.size();
      items_.push_back({row});
    }
    if (items_[parent].row.kind == PrunedRow::Kind::node) offer_children(parent);
  }

  void add_rest_row(std::size_t index) {
    const Item& item = items_[index];
    PrunedRow rest{.kind = PrunedRow::Kind::rest,
                   .node = item.row.node,
                   .count = item.children.size() - item.shown.size(),
                   .depth = items_[item.shown[0]].row.depth};
    for (std::size_t child = item.shown.size(); child < item.children.size(); ++child) {
      rest.value += tree_[item.children[child]].value;
    }
    if (rest.count == 1) {
      rest.kind = PrunedRow::Kind::node;
      rest.node = item.children.back();
      rest.hides_children = tree_[rest.node].has_children;
    }
    items_[index].shown.push_back(items_.size());
    items_.push_back({rest});
  }

  std::vector<PrunedRow> in_order() {
    std::vector<PrunedRow> rows;
    for (std::vector<std::size_t> left = {0}; !left.empty();) {
      const std::size_t index = left.back();
      left.pop_back();
      if (has_rest_row(items_[index])) add_rest_row(index);
      Item& item = items_[index];
      item.row.hides_children |= item.shown.empty() && !item.children.empty();
      if (index != 0) rows.push_back(item.row);
      for (auto child = item.shown.rbegin(); child != item.shown.rend(); ++child) {
        PrunedRow& row = items_[*child].row;
        row.level = index == 0 ? 0 : item.row.level + 1;
        row.is_only_child = item.shown.size() == 1;
        row.is_last_child = child == item.shown.rbegin();
        left.push_back(*child);
      }
    }
    return rows;
  }

  CallTree& tree_;
  std::size_t most_rows_;
  std::size_t used_rows_ = 0;
  std::int64_t whole_ = 0;
  std::vector<Item> items_;
  // For each item, the magnitude of its largest child that is not shown.
  std::priority_queue<std::pair<std::int64_t, std::size_t>> candidates_;
};

}  // namespace

std::vector<PrunedRow> prune(CallTree& tree, std::size_t most_rows) {
  return Pruner(tree, most_rows).rows();
}

std::vector<NodeId> skipped_nodes(CallTree& tree, const PrunedRow& row) {
  std::vector<NodeId> nodes = {row.node};
  while (nodes.size() < row.count) nodes.push_back(tree.children(nodes.back()).front());
  return nodes;
}

}  // namespace cairn
