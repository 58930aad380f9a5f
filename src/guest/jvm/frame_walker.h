#pragma once

#include <jni.h>

#include <cstdint>
#include <optional>
#include <vector>

#include "guest/jvm/hotspot.h"

namespace cairn::jvm {

// A frame on the machine's stack. Compiled, it stands for a method and all that were inlined there.
// Two frames with the same place and identity stand for the same methods and lines, for ever.
struct PhysicalFrame {
  std::uint64_t place = 0;     // A return address, or the address of a bytecode.
  std::uint64_t identity = 0;  // A compilation's number, or a method's id. Addresses get reused.
  Address method = nullptr;    // HotSpot's own record of the outermost method.

  // It stands for a continuation's frozen frames, and its place is an address on the stack.
  bool is_barrier() const { return method == nullptr && place != 0; }
};

// Where HotSpot keeps what a walk reads.
struct FrameLayout {
  // Nothing if the JVM is unknown, or lacks any of it. The thread is the caller's.
  static std::optional<FrameLayout> of(const HotSpot& hotspot, JNIEnv& jni, jobject thread);

  // Null until JVMTI has had to name the method.
  jmethodID id_of(Address method) const;

  struct CodeHeap {
    Address start;
    Address end;
    const std::uint8_t* segment_map;
    int segment_shift;
  };
  std::vector<CodeHeap> code_heaps;
  Address interpreter_start, interpreter_end, call_stub_return;

  // Offsets of fields, by the structure that has them.
  std::size_t thread_env, thread_anchor, thread_stack_base, wrapper_anchor;
  std::size_t anchor_sp, anchor_fp, anchor_pc;
  std::size_t block_header, blob_name, blob_frame_words;
  std::size_t nmethod_method, nmethod_number, nmethod_stubs;
  std::size_t method_constants, constants_pool, constants_number, pool_class, class_method_ids;
};

// Walks the calling thread's Java frames, from within an event.
class FrameWalker {
 public:
  FrameWalker(const FrameLayout& layout, const JNIEnv& jni);

  // Past the outermost frame it gives an empty one. It gives nothing for a frame that it cannot
  // vouch for: one that is being deoptimized, or an unusual stub.
  std::optional<PhysicalFrame> next();

 private:
  using Word = const Address*;

  void start_at(Address anchor);
  bool is_on_stack(const void* address) const { return address >= sp_ && address < stack_base_; }
  Address find_blob() const;
  std::optional<PhysicalFrame> leave_interpreted();
  bool leave_blob(Address blob);

  const FrameLayout& layout_;
  const void* stack_base_;
  Word sp_ = nullptr;
  Word fp_ = nullptr;
  Address pc_ = nullptr;
};

}  // namespace cairn::jvm
