#include "guest/jvm/site_finder.h"

#include <algorithm>

#include "guest/jvm/failed_call.h"

namespace cairn::jvm {

namespace {

// Places in the trie that no frame has.
constexpr std::uint64_t kFrozenPlace = 1;
constexpr std::uint64_t kTracePlace = 2;

}  // namespace

SiteFinder::SiteFinder(SiteContext& context) : context_(context), stack_(context.settings.depth) {
  ++context.finders;
}

std::uint32_t SiteFinder::find(JNIEnv& jni, jclass type, std::uint32_t thread) {
  // Even without --check-stacks, one stack in so many is compared with JVMTI's, in case this JVM's
  // frames differ from those that the walker knows.
  constexpr std::uint32_t kHitsPerCheck = 4096;
  const bool remembers =
      context_.layout && context_.is_walk_trusted.load(std::memory_order_relaxed);
  if (const std::uint32_t leaf = remembers ? recall(jni, root_for(thread)) : kNoLeaf;
      leaf != kNoLeaf) {
    const bool is_due = context_.settings.check_stacks || ++hits_ % kHitsPerCheck == 0;
    if (!is_due || is_confirmed(jni, leaves_[leaf].trace, thread)) return site_at(leaf, jni, type);
  }
  const std::span<const jvmtiFrameInfo> stack = ask_for_stack();
  const TraceId trace = context_.catalog.trace_of(jni, stack, thread);
  const std::uint32_t site = context_.catalog.site_of(trace, type);
  if (remembers) {
    forget_if_full(jni);
    remember(jni, root_for(thread), stack, trace, site, type);
  }
  return site;
}

std::span<const jvmtiFrameInfo> SiteFinder::ask_for_stack() {
  jint count = 0;
  if (stack_.empty()) return {};
  const jvmtiError error = context_.jvmti.GetStackTrace(
      nullptr, 0, static_cast<jint>(stack_.size()), stack_.data(), &count);
  if (is_thread_missing(error)) return {};
  require(error, "GetStackTrace");
  return std::span(stack_).first(count);
}

std::uint32_t SiteFinder::root_for(std::uint32_t thread) {
  return thread == 0 ? FrameTrie::kRoot : trie_.extend(FrameTrie::kRoot, {0, thread});
}

std::uint32_t SiteFinder::recall(JNIEnv& jni, std::uint32_t root) {
  FrameWalker walker(*context_.layout, jni);
  for (std::uint32_t node = root;;) {
    std::optional<PhysicalFrame> frame = walker.next();
    if (!frame) return kNoLeaf;
    if (frame->is_barrier()) [[unlikely]] {
      if (!frozen_ || frozen_ != frozen_state(jni, *frame)) return kNoLeaf;
      frame = {kFrozenPlace, frozen_identity_};
    }
    node = trie_.follow(node, {frame->place, frame->identity});
    if (node == FrameTrie::kNowhere) return kNoLeaf;
    if ((node & FrameTrie::kLeafBit) != 0) return node & ~FrameTrie::kLeafBit;
  }
}

std::uint32_t SiteFinder::site_at(std::uint32_t first_leaf, JNIEnv& jni, jclass type) {
  constexpr int kMostTypes = 6;
  std::uint32_t last = first_leaf;
  int count = 0;
  for (std::uint32_t leaf = first_leaf; leaf != kNoLeaf; leaf = leaves_[leaf].next, ++count) {
    if (jni.IsSameObject(leaves_[leaf].type, type) == JNI_TRUE) return leaves_[leaf].site;
    last = leaf;
  }
  const TraceId trace = leaves_[last].trace;
  const Leaf added{weak_reference_to(jni, type), context_.catalog.site_of(trace, type), trace,
                   kNoLeaf};
  if (count == kMostTypes) {
    jni.DeleteWeakGlobalRef(std::exchange(leaves_[last], added).type);
  } else {
    leaves_.push_back(added);
    leaves_[last].next = static_cast<std::uint32_t>(leaves_.size() - 1);
  }
  return added.site;
}

// A physical frame's own method is the last of those that it stands for. So the first place in the
// stack where that method next occurs is no deeper than the frame reaches, and if there is no such
// place, the frame reaches beyond the stack.
void SiteFinder::remember(JNIEnv& jni, std::uint32_t root, std::span<const jvmtiFrameInfo> stack,
                          TraceId trace, std::uint32_t site, jclass type) {
  const FrameLayout& layout = *context_.layout;
  FrameWalker walker(layout, jni);
  path_.clear();
  for (auto rest = stack.begin();;) {
    const std::optional<PhysicalFrame> frame = walker.next();
    if (!frame) return;
    path_.push_back(*frame);
    if (frame->method == nullptr) break;
    rest =
        std::ranges::find(rest, stack.end(), layout.id_of(frame->method), &jvmtiFrameInfo::method);
    if (rest == stack.end() || ++rest - stack.begin() == std::ssize(stack_)) break;
  }

  std::uint32_t node = root;
  for (const PhysicalFrame& frame : std::span(path_).first(path_.size() - 1)) {
    node = trie_.extend(node, {frame.place, frame.identity});
    if ((node & FrameTrie::kLeafBit) != 0) return;
  }
  if (path_.back().is_barrier()) {
    if (!identify_frozen_frames(jni, node, stack.size() < stack_.size(), trace)) return;
    path_.back() = {kFrozenPlace, frozen_identity_};
    if (trie_.follow(node, {kFrozenPlace, frozen_identity_}) != FrameTrie::kNowhere) return;
  }
  leaves_.push_back({weak_reference_to(jni, type), site, trace, kNoLeaf});
  trie_.link(node, {path_.back().place, path_.back().identity},
             FrameTrie::kLeafBit | static_cast<std::uint32_t>(leaves_.size() - 1));
}

std::optional<FrozenFrames::State> SiteFinder::frozen_state(JNIEnv& jni,
                                                            const PhysicalFrame& barrier) {
  if (context_.jvmti.GetCurrentThread(&caller_) != JVMTI_ERROR_NONE || caller_ == nullptr)
    return std::nullopt;
  std::call_once(context_.frozen_frames_once, [&] {
    context_.frozen_frames = FrozenFrames::watch(context_.jvmti, jni, caller_);
  });
  if (!context_.frozen_frames) return std::nullopt;
  return context_.frozen_frames->state_of(jni, caller_, barrier.place);
}

// `node` is that of the thawed frames. They and the whole trace together determine the frozen ones,
// which so get the same number after each mount at the same place.
bool SiteFinder::identify_frozen_frames(JNIEnv& jni, std::uint32_t node, bool is_stack_whole,
                                        TraceId trace) {
  const std::optional<FrozenFrames::State> state = frozen_state(jni, path_.back());
  if (!state) return false;
  if (state == frozen_) return true;
  if (!context_.frozen_frames->is_in_own_continuation(jni, caller_)) return false;
  frozen_ = state;
  frozen_identity_ = is_stack_whole && context_.file.header().gaps.shortened_stacks == 0
                         ? trie_.extend(node, {kTracePlace, trace.node})
                         : ++unique_identities_ << 32;
  return true;
}

bool SiteFinder::is_confirmed(JNIEnv& jni, TraceId trace, std::uint32_t thread) {
  const TraceId actual = context_.catalog.trace_of(jni, ask_for_stack(), thread);
  ledger::Header& header = context_.file.header();
  // Past the cap on traces, the same stack may be cut shorter than it was.
  if (header.gaps.shortened_stacks != 0) return true;
  ledger::increment(header.stacks_checked);
  if (actual == trace) return true;
  ledger::increment(header.stacks_wrong);
  if (!context_.settings.check_stacks) context_.is_walk_trusted = false;
  return false;
}

void SiteFinder::forget_if_full(JNIEnv& jni) {
  constexpr std::size_t kEdgesInAll = 1 << 24;
  constexpr std::size_t kLeastEdges = 1 << 12;
  constexpr std::size_t kMostEdges = 1 << 21;
  if (trie_.size() >= std::clamp(kEdgesInAll / context_.finders, kLeastEdges, kMostEdges))
    forget(jni);
}

void SiteFinder::forget(JNIEnv& jni) {
  for (const Leaf& leaf : leaves_) jni.DeleteWeakGlobalRef(leaf.type);
  leaves_.clear();
  trie_ = {};
  frozen_.reset();
}

}  // namespace cairn::jvm
