#pragma once

#include <jvmti.h>

#include <cstdint>
#include <optional>

namespace cairn::jvm {

// A virtual thread that has yielded gets only its innermost frames back. The rest stay frozen in
// the Java heap, where a FrameWalker cannot follow. While the thread stays mounted they can only
// become fewer, so their number tells whether they are still the same.
class FrozenFrames {
 public:
  // Two that are equal, on one carrier thread, stand for the same frames.
  struct State {
    std::uint64_t mount;
    std::uint64_t barrier;  // Where on the carrier's stack the thawed frames end.
    std::uint32_t chunks;
    jint top;  // Of the frames in the first chunk.

    bool operator==(const State&) const = default;
  };

  // Asks the JVM to report mounts, given the calling thread, which has frozen frames. Nothing if
  // that is no virtual thread, or is not as the agent knows them.
  static std::optional<FrozenFrames> watch(jvmtiEnv& jvmti, JNIEnv& jni, jthread thread);

  // Nothing unless the caller is a virtual thread.
  std::optional<State> state_of(JNIEnv& jni, jthread thread, std::uint64_t barrier) const;
  // False while a virtual thread runs a further continuation, whose mounts are not reported.
  bool is_in_own_continuation(JNIEnv& jni, jthread thread) const;

 private:
  jclass virtual_thread_ = nullptr;
  jfieldID own_continuation_ = nullptr;
  jfieldID carrier_ = nullptr;
  jfieldID running_continuation_ = nullptr;
  jfieldID first_chunk_ = nullptr;
  jfieldID next_chunk_ = nullptr;
  jfieldID chunk_top_ = nullptr;
};

}  // namespace cairn::jvm
