#include "guest/recorder/site_finder.h"

namespace cairn::guest {
namespace {

constexpr auto kPlaceOf = [](std::uintptr_t address) { return code_map.place_of(address); };

std::size_t check_count(std::uint32_t depth) {
  return Walker::steps_for(depth) * CheckList::kEntriesPerFrame;
}

}  // namespace

std::size_t SiteFinder::workspace_bytes(std::uint32_t depth) {
  return 2 * Walker::steps_for(depth) * sizeof(Walker::Step) + depth * sizeof(TriePath::Link) +
         (depth + 1) * sizeof(std::uint32_t) + check_count(depth) * sizeof(std::uint64_t);
}

void SiteFinder::start(std::uint32_t depth, void* workspace) {
  auto* steps = static_cast<Walker::Step*>(workspace);
  trie_path_ = reinterpret_cast<TriePath::Link*>(steps + 2 * Walker::steps_for(depth));
  auto* frames = reinterpret_cast<std::uint32_t*>(trie_path_ + depth);
  // Last, since only its beginning is ever likely to be touched.
  checks_ = reinterpret_cast<std::uint64_t*>(frames + depth + depth % 2);
  walker_.start(depth, steps, frames);
  forget();
}

void SiteFinder::forget() {
  generation_ = code_map.generation();
  paths_.clear();
  walker_.forget();
  trie_.start(trie_path_);
}

[[gnu::noinline]] std::uint32_t SiteFinder::walk(Anchor anchor) {
  NoChecks checks;
  return trie_.site_for(walker_.walk(anchor, checks, kPlaceOf)).site;
}

[[gnu::noinline]] std::uint32_t SiteFinder::walk_and_remember(Anchor anchor,
                                                              const PathCache::Miss& miss) {
  CheckList checks(checks_, anchor);
  const FoundSite found = trie_.site_for(walker_.walk(anchor, checks, kPlaceOf));
  // Many stacks occur only once, and would just push useful paths out.
  if (found.site != 0 && !found.is_new && checks.is_whole()) {
    paths_.remember(miss, checks.entries(), found.site);
  }
  paths_.count_miss();
  return found.site;
}

}  // namespace cairn::guest
