#include "guest/jvm/frame_walker.h"

// On arm64 every stack comes from JVMTI, so this vouches for no frame.
namespace cairn::jvm {

FrameWalker::FrameWalker(const FrameLayout& layout, const JNIEnv& /*jni*/)
    : layout_(layout), stack_base_(nullptr) {}

std::optional<PhysicalFrame> FrameWalker::next() { return std::nullopt; }

}  // namespace cairn::jvm
