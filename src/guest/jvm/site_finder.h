#pragma once

#include <jvmti.h>

#include <atomic>
#include <span>
#include <vector>

#include "guest/jvm/catalog.h"
#include "guest/jvm/frame_trie.h"
#include "guest/jvm/frame_walker.h"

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
  std::uint32_t recall(const JNIEnv& jni, std::uint32_t root) const;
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
};

}  // namespace cairn::jvm
