#include "guest/native/recorder/site_finder.h"

#include <linux/prctl.h>

#include <bit>

#include "guest/native/recorder/recorder.h"
#include "guest/native/recorder/source_frames.h"
#include "guest/session/ledger_file.h"
#include "guest/session/thread_names.h"
#include "profile/unknown_callers.h"

namespace cairn::guest {
namespace {

constexpr auto kPlaceOf = [](std::uintptr_t address) { return recorder.code.place_of(address); };

std::size_t check_count(std::uint32_t depth) {
  return Walker::steps_for(depth) * CheckList::kEntriesPerFrame;
}

// Notes a stack that ended for lack of unwind information. A coroutine's first frame often has
// none, but its callee is then in the same module.
void note_if_cut(std::span<const std::uint32_t> stack) {
  if (stack.empty()) return;
  const auto* frames = recorder.file.rows<ledger::Frame>(ledger::kFrames);
  const ledger::Frame& last = frames[stack.back()];
  if (std::bit_cast<Rule>(last.rule).kind() == Rule::unknown &&
      (stack.size() == 1 || frames[stack[stack.size() - 2]].module != last.module)) {
    recorder.file.header().gaps.cut_stacks = 1;
  }
}

// 0 for `cairn massif`, which has no threads, and if a sandbox forbids asking.
std::uint32_t read_own_thread_name() {
  std::array<char, 17> name{};
  if (recorder.settings().journal || sys(SYS_prctl, PR_GET_NAME, name.data()) != 0) return 0;
  return intern_thread_name(recorder.file, name.data());
}

}  // namespace

std::size_t SiteFinder::workspace_bytes(std::uint32_t depth) {
  return PathCache::first_bytes() + 2 * Walker::steps_for(depth) * sizeof(Walker::Step) +
         (depth + 1) * sizeof(TriePath::Link) + (depth + 1) * sizeof(std::uint32_t) +
         check_count(depth) * sizeof(std::uint64_t);
}

void SiteFinder::start(std::uint32_t depth, void* workspace) {
  auto* const first_paths = static_cast<char*>(workspace);
  paths_.start(first_paths);
  auto* steps = reinterpret_cast<Walker::Step*>(first_paths + PathCache::first_bytes());
  trie_path_ = reinterpret_cast<TriePath::Link*>(steps + 2 * Walker::steps_for(depth));
  auto* frames = reinterpret_cast<std::uint32_t*>(trie_path_ + depth + 1);
  // This buffer comes last, since only its beginning is likely to be touched.
  checks_ = reinterpret_cast<std::uint64_t*>(frames + depth + depth % 2);
  walker_.start(depth, steps, frames);
  forget();
}

void SiteFinder::forget() {
  generation_ = recorder.code.generation();
  paths_.clear();
  walker_.forget();
  unknown_callers_ = 0;
  python_.forget();
  trie_.start(trie_path_);
}

// A last address that is in no module is generated code or junk, and the mark takes its place.
std::span<const std::uint32_t> SiteFinder::marked_if_cut(std::span<std::uint32_t> stack) {
  if (stack.empty()) return stack;
  const bool is_nowhere =
      recorder.file.rows<ledger::Frame>(ledger::kFrames)[stack.back()].module == 0;
  if (walker_.is_whole() && !is_nowhere) [[likely]] {
    return stack;
  }
  note_if_cut(stack);
  const ledger::Settings& settings = recorder.settings();
  const std::size_t kept = stack.size() - (is_nowhere ? 1 : 0);
  if (settings.journal || settings.check_stacks || kept == settings.depth) return stack;
  // With --pages, one such address alone is a label, such as kThreadArenaFrame.
  if (settings.pages && kept == 0) return stack;
  if (unknown_callers_ == 0)
    unknown_callers_ = intern_source_frame(Language::native, kUnknownCallers, "", 0);
  stack = {stack.data(), kept + 1};
  stack.back() = unknown_callers_;
  return stack;
}

// The name is read after the store, so that no other thread's `check_name_again` is lost.
[[gnu::noinline]] void SiteFinder::refresh() {
  const std::uint32_t generation = recorder.code.generation();
  std::atomic_ref(checked_generation_).store(generation);
  const std::uint32_t name = read_own_thread_name();
  const bool is_renamed = name != 0 && name != trie_.thread();
  if (is_renamed) trie_.set_thread(name);
  if (is_renamed || generation != generation_) forget();
}

[[gnu::noinline]] std::uint32_t SiteFinder::walk(Anchor anchor) {
  NoChecks checks;
  return trie_.site_for(marked_if_cut(walker_.walk(anchor, checks, kPlaceOf))).site;
}

[[gnu::noinline]] std::span<const std::uint32_t> SiteFinder::frames_below(std::uintptr_t address,
                                                                          Anchor anchor) {
  NoChecks checks;
  // The call may have come from another stack, such as a coroutine's.
  const bool is_inside = address_of(cpu::stack_of(anchor)) <= address;
  return marked_if_cut(walker_.walk(anchor, checks, kPlaceOf, is_inside ? address : UINTPTR_MAX));
}

[[gnu::noinline]] std::uint32_t SiteFinder::walk_and_remember(Anchor anchor,
                                                              const PathCache::Miss& miss) {
  CheckList checks(checks_, anchor);
  const std::span<const std::uint32_t> stack =
      marked_if_cut(walker_.walk(anchor, checks, kPlaceOf));
  const FoundSite found = trie_.site_for(stack);
  // Many stacks occur only once, and caching them would push useful paths out.
  if (found.site != 0 && !found.is_new && checks.is_whole()) {
    paths_.remember(miss, checks.entries(), found.site);
  }
  paths_.count_miss();
  return found.site;
}

}  // namespace cairn::guest
