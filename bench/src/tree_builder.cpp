// Worst case for a table of stacks: every allocation has a call stack of its own.
//
// Usage: tree-builder DEPTH ROUNDS
//
// Builds and frees a full binary tree of 2^DEPTH - 1 nodes, ROUNDS times. The left and the right
// child come from different calls, so each node's stack spells its path from the root.

#include <cstdio>
#include <cstdlib>

namespace {

struct Node {
  Node* left;
  Node* right;
  long value;
};

[[gnu::noipa]] Node* build(long depth) {
  auto* node = static_cast<Node*>(std::malloc(sizeof(Node)));
  if (node == nullptr) std::abort();
  node->value = depth;
  node->left = depth > 1 ? build(depth - 1) : nullptr;
  node->right = depth > 1 ? build(depth - 1) : nullptr;
  return node;
}

[[gnu::noipa]] long sum_and_free(Node* node) {
  if (node == nullptr) return 0;
  const long sum = node->value + sum_and_free(node->left) + sum_and_free(node->right);
  std::free(node);
  return sum;
}

}  // namespace

int main(int argc, char** argv) {
  const long depth = argc == 3 ? std::atol(argv[1]) : 0;
  const long rounds = argc == 3 ? std::atol(argv[2]) : 0;
  if (depth < 1 || depth > 30 || rounds < 1) {
    std::fputs("usage: tree-builder DEPTH ROUNDS\n", stderr);
    return 2;
  }
  long sum = 0;
  for (long round = 0; round < rounds; ++round) sum += sum_and_free(build(depth));
  std::printf("%ld\n", sum);
}
