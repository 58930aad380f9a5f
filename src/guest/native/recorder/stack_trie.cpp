#include "guest/native/recorder/stack_trie.h"

#include <algorithm>

#include "guest/native/recorder/code_map.h"
#include "guest/native/recorder/recorder.h"
#include "guest/native/recorder/state.h"
#include "guest/session/session_link.h"
#include "guest/session/sibling_tree.h"

namespace cairn::guest {
namespace {

ledger::Node& node_row(std::uint32_t node) {
  return recorder.file.rows<ledger::Node>(ledger::kNodes)[node];
}

}  // namespace

FoundSite StackTrie::site_for(std::span<const std::uint32_t> innermost_first) {
  const std::uint64_t cap = recorder.settings().max_stacks;
  // Room for shortened stacks is kept, however many generations of forks have left sites behind.
  const std::uint64_t inherited = std::min<std::uint64_t>(
      recorder.file.header().inherited_sites, ledger::most_sites(cap) - ledger::most_stacks(cap));
  FoundSite found = whole_.find_or_add(innermost_first, inherited + cap + 1);
  if (found.site != 0) [[likely]] {
    return found;
  }

  // Each shorter length has a share of the remaining room to itself. The empty stack always fits.
  if (recorder.file.header().gaps.shortened_stacks == 0)
    recorder.file.header().gaps.shortened_stacks = 1;
  std::uint64_t spare = ledger::most_stacks(cap) - cap;
  for (const std::size_t length : kShortLengths) {
    spare = length == 0 ? 0 : spare / 2;
    found = shortened_.find_or_add(innermost_first.first(std::min(length, innermost_first.size())),
                                   inherited + ledger::most_stacks(cap) - spare);
    if (found.site != 0) break;
  }
  return found;
}

FoundSite TriePath::find_or_add(std::span<const std::uint32_t> innermost_first,
                                std::uint64_t most_sites) {
  const std::size_t most = std::min(length_, innermost_first.size());
  const std::uint32_t* frame = innermost_first.data() + innermost_first.size();
  std::size_t shared = 0;
  while (shared < most && path_[shared].frame == *--frame) ++shared;
  length_ = shared;

  const std::uint32_t site = follow(innermost_first);
  if (site != 0) return {site, false};
  if (recorder.file.count(ledger::kSites) >= most_sites) return {};
  const Locked locked(recorder.tables_mutex);
  return add(innermost_first, most_sites);
}

// Extends the path as far as the trie goes. Returns the stack's site, if it has one.
std::uint32_t TriePath::follow(std::span<const std::uint32_t> innermost_first) {
  std::size_t length = length_;
  std::uint32_t node = length == 0 ? 0 : path_[length - 1].node;
  for (; length < innermost_first.size(); ++length) {
    const std::uint32_t frame = innermost_first[innermost_first.size() - 1 - length];
    find_callee(recorder.file, node, frame, node);
    if (node == 0) break;
    path_[length] = {frame, node};
  }
  length_ = length;
  return length == innermost_first.size() ? ledger::load(node_row(node).site) : 0;
}

FoundSite TriePath::add(std::span<const std::uint32_t> innermost_first, std::uint64_t most_sites) {
  // Another thread may have got there first.
  if (const std::uint32_t site = is_single_threaded() ? 0 : follow(innermost_first)) {
    return {site, false};
  }
  const std::uint32_t site = recorder.file.count(ledger::kSites);
  const std::size_t nodes = recorder.file.count(ledger::kNodes) + innermost_first.size() - length_;
  if (site >= most_sites) return {};
  if (!recorder.file.reserve<ledger::Node>(ledger::kNodes, nodes) ||
      !recorder.file.reserve<ledger::SiteKey>(ledger::kSiteKeys, site + 1) ||
      !recorder.file.reserve<ledger::Site>(ledger::kSites, site + 1)) {
    recorder.stop_for_full_ledger();
    return {};
  }

  std::uint32_t node = length_ == 0 ? 0 : path_[length_ - 1].node;
  while (length_ < innermost_first.size()) {
    const std::uint32_t frame = innermost_first[innermost_first.size() - 1 - length_];
    node = intern_callee(recorder.file, node, frame);
    path_[length_++] = {frame, node};
  }
  recorder.file.append(ledger::kSiteKeys, ledger::SiteKey{node});
  ledger::publish(recorder.file.header().rows[ledger::kSites], site + 1);
  ledger::publish(node_row(node).site, site);
  return {site, true};
}

}  // namespace cairn::guest
