#pragma once

#include <jvmti.h>

#include <atomic>
#include <mutex>
#include <span>
#include <vector>

#include "guest/jvm/catalog.h"
#include "guest/jvm/frame_trie.h"
#include "guest/jvm/frame_walker.h"
#include "guest/jvm/frozen_frames.h"

namespace cairn::jvm {

// What all threads' finders share.
struct SiteContext {
  jvmtiEnv& jvmti;
  LedgerFile& file;
  Catalog& catalog;
  ledger::Settings settings;
  std::optional<FrameLayout> layout;  // Without one, JVMTI is asked for every stack.
  std::atomic<bool> is_walk_trusted = true;
  std::atomic<std::size_t> finders = 0;
  // Set up when the first frozen frames are met, so that other programs pay nothing.
  std::once_flag frozen_frames_once{};
  std::optional<FrozenFrames> frozen_frames{};
};

// Tells the site of an allocation, for one thread at a time.
//
// Asking JVMTI for a stack costs several times all the rest, so the answers are remembered in a
// trie of physical frames, innermost first. A path ends with the first frame that is known to reach
// the wanted depth.
class SiteFinder {
 public:
  explicit SiteFinder(SiteContext& context);

  std::uint32_t find(JNIEnv& jni, jclass type, std::uint32_t thread);
  void forget(JNIEnv& jni);

 private:
  // One trace can allocate several classes, whose leaves form a list.
  struct Leaf {
    jweak type;
    std::uint32_t site;
    TraceId trace;
    std::uint32_t next;
  };
  static constexpr std::uint32_t kNoLeaf = UINT32_MAX;

  std::span<const jvmtiFrameInfo> ask_for_stack();
  std::uint32_t root_for(std::uint32_t thread);
  std::uint32_t recall(JNIEnv& jni, std::uint32_t root);
  std::optional<FrozenFrames::State> frozen_state(JNIEnv& jni, const PhysicalFrame& barrier);
  bool identify_frozen_frames(JNIEnv& jni, std::uint32_t node, bool is_stack_whole, TraceId trace);
  std::uint32_t site_at(std::uint32_t first_leaf, JNIEnv& jni, jclass type);
  void remember(JNIEnv& jni, std::uint32_t root, std::span<const jvmtiFrameInfo> stack,
                TraceId trace, std::uint32_t site, jclass type);
  bool is_confirmed(JNIEnv& jni, TraceId trace, std::uint32_t thread);
  void forget_if_full(JNIEnv& jni);

  SiteContext& context_;
  std::vector<jvmtiFrameInfo> stack_;
  std::vector<PhysicalFrame> path_;
  FrameTrie trie_;
  std::vector<Leaf> leaves_;
  std::uint32_t hits_ = 0;
  jthread caller_ = nullptr;  // Only once frozen frames have been met in this call.
  // The latest frozen frames, and the number that stands for them in the trie.
  std::optional<FrozenFrames::State> frozen_;
  std::uint64_t frozen_identity_ = 0;
  std::uint64_t unique_identities_ = 0;
};

}  // namespace cairn::jvm
