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

// A node's own site is for the first thread that reached it. Each further name has a callee with a
// frame that no code has, which leads to its site. Those sites have a limit of their own, so that
// threads never cause stacks to be shortened.
[[gnu::noinline]] FoundSite further_thread_site(std::uint32_t node, std::uint32_t thread) {
  constexpr std::uint32_t kThreadFrame = 1U << 31;
  LedgerFile& file = recorder.file;
  std::uint32_t& further_sites = file.header().further_thread_sites;
  for (;;) {
    std::uint32_t callee = 0;
    std::uint32_t& link = find_callee(file, node, kThreadFrame | thread, callee);
    if (callee != 0) return {node_row(callee).site, false};
    if (thread != ledger::kOtherThreads &&
        ledger::load(further_sites) >= ledger::most_stacks(recorder.inheritance.max_stacks())) {
      thread = ledger::kOtherThreads;
      continue;
    }
    ledger::increment(further_sites);
    const std::uint32_t site = recorder.inheritance.add_own_site(node, thread);
    if (site == 0 || !file.claim<ledger::Node>(ledger::kNodes, 1, callee)) {
      recorder.stop_for_full_ledger();
      return {};
    }
    node_row(callee) = {node, kThreadFrame | thread, site};
    if (std::uint32_t none = 0; ledger::replace(link, none, callee)) return {site, true};
  }
}

FoundSite site_for_thread(std::uint32_t node, std::uint32_t own_site, std::uint32_t thread) {
  // While all threads have one name, this spares a miss in the cache.
  if (thread <= 1 && recorder.file.header().thread_names[1].length == 0) return {own_site, false};
  const auto* keys = recorder.file.rows<ledger::SiteKey>(ledger::kSiteKeys);
  if (keys[recorder.inheritance.row_of(own_site)].thread == thread) return {own_site, false};
  return further_thread_site(node, thread);
}

// How many of the ledger's sites count towards the cap on stacks.
std::uint64_t count_stacks() {
  const std::uint32_t sites = recorder.file.count(ledger::kSites);
  return sites - std::min(sites, ledger::load(recorder.file.header().further_thread_sites));
}

}  // namespace

FoundSite StackTrie::site_for(std::span<const std::uint32_t> innermost_first) {
  const std::uint64_t inherited = ledger::load(recorder.file.header().inherited_sites);
  const std::uint64_t cap = recorder.inheritance.max_stacks();
  FoundSite found = whole_.find_or_add(innermost_first, thread_, inherited + cap + 1);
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
                                   thread_, inherited + ledger::most_stacks(cap) - spare);
    if (found.site != 0) break;
  }
  return found;
}

FoundSite TriePath::find_or_add(std::span<const std::uint32_t> innermost_first,
                                std::uint32_t thread, std::uint64_t most_sites) {
  const std::size_t most = std::min(length_, innermost_first.size());
  const std::uint32_t* frame = innermost_first.data() + innermost_first.size();
  std::size_t shared = 0;
  while (shared < most && path_[shared].frame == *--frame) ++shared;
  length_ = shared;

  // Another thread may add a part of the same stack meanwhile. Rows that lose the race stay unused.
  for (;;) {
    std::uint32_t* const link = follow(innermost_first);
    if (link == nullptr) {
      const std::uint32_t site = ledger::load(node_row(last_node()).site);
      if (site != 0) return site_for_thread(last_node(), site, thread);
    }
    if (count_stacks() >= most_sites) return {};
    if (link == nullptr) return add_site(thread);
    if (!add_nodes(innermost_first, *link)) {
      recorder.stop_for_full_ledger();
      return {};
    }
  }
}

// Extends the path as far as the trie goes. If the stack goes on, returns the link that is missing.
std::uint32_t* TriePath::follow(std::span<const std::uint32_t> innermost_first) {
  std::uint32_t node = last_node();
  for (std::size_t length = length_; length < innermost_first.size(); length_ = ++length) {
    const std::uint32_t frame = innermost_first[innermost_first.size() - 1 - length];
    std::uint32_t& link = find_callee(recorder.file, node, frame, node);
    if (node == 0) return &link;
    path_[length] = {frame, node};
  }
  return nullptr;
}

// Writes the rest of the stack as a chain, and then links that in at once. False if there is no
// room.
bool TriePath::add_nodes(std::span<const std::uint32_t> innermost_first, std::uint32_t& link) {
  const std::size_t count = innermost_first.size() - length_;
  std::uint32_t first = 0;
  if (!recorder.file.claim<ledger::Node>(ledger::kNodes, count, first)) return false;
  auto* const nodes = recorder.file.rows<ledger::Node>(ledger::kNodes);
  for (std::uint32_t index = 0, caller = last_node(); index < count; caller = first + index++) {
    const std::uint32_t frame = innermost_first[count - 1 - index];
    nodes[first + index] = {caller, frame, 0, index + 1 == count ? 0 : first + index + 1};
    path_[length_ + index] = {frame, first + index};
  }
  if (std::uint32_t none = 0; ledger::replace(link, none, first)) length_ += count;
  return true;
}

FoundSite TriePath::add_site(std::uint32_t thread) {
  const std::uint32_t site = recorder.inheritance.add_own_site(last_node(), thread);
  std::uint32_t earlier = 0;
  if (site == 0 || ledger::replace(node_row(last_node()).site, earlier, site)) {
    return {site, site != 0};
  }
  return site_for_thread(last_node(), earlier, thread);
}

}  // namespace cairn::guest
