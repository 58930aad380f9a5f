#include <array>
#include <atomic>

#include "guest/jvm/frame_walker.h"

namespace cairn::jvm {
namespace {

// In words from the frame pointer.
constexpr int kReturnAddressSlot = 1;
constexpr int kCallerStackSlot = -1;
constexpr int kMethodSlot = -3;
constexpr int kBytecodeSlot = -8;
constexpr int kCallWrapperSlot = -6;  // Of the frame through which the JVM calls Java.

enum class BlobKind : std::uint8_t { other, method, allocation_stub, barrier };

[[gnu::noinline]] BlobKind kind_by_name(Address text) {
  const std::string_view name = text;
  if (name == "nmethod" || name == "native nmethod") return BlobKind::method;
  if (name.starts_with("StubRoutines") && name.find("ontinuation") != name.npos)
    return BlobKind::barrier;
  const bool allocates = name.find("new_") != name.npos || name.find("newarray") != name.npos;
  return allocates ? BlobKind::allocation_stub : BlobKind::other;
}

// The names that matter are never freed, so their addresses can stand for them.
inline BlobKind kind_of(Address name) {
  static std::array<std::atomic<std::uint64_t>, 256> known;
  const auto address = reinterpret_cast<std::uint64_t>(name);
  std::atomic<std::uint64_t>& slot = known[address * 0x9e3779b97f4a7c15 >> 56];
  const std::uint64_t entry = slot.load(std::memory_order_relaxed);
  if (entry >> 2 == address) return static_cast<BlobKind>(entry & 3);
  const BlobKind kind = kind_by_name(name);
  if (kind != BlobKind::other) {
    slot.store(address << 2 | static_cast<std::uint64_t>(kind), std::memory_order_relaxed);
  }
  return kind;
}

}  // namespace

FrameWalker::FrameWalker(const FrameLayout& layout, const JNIEnv& jni) : layout_(layout) {
  const Address thread = reinterpret_cast<Address>(&jni) - layout.thread_env;
  stack_base_ = read<Address>(thread + layout.thread_stack_base);
  start_at(thread + layout.thread_anchor);
}

// HotSpot's frame anchor records where a thread left Java code.
void FrameWalker::start_at(Address anchor) {
  sp_ = read<Word>(anchor + layout_.anchor_sp);
  fp_ = read<Word>(anchor + layout_.anchor_fp);
  pc_ = read<Address>(anchor + layout_.anchor_pc);
  if (sp_ != nullptr && pc_ == nullptr) pc_ = sp_[-1];
}

[[gnu::always_inline]] inline std::optional<PhysicalFrame> FrameWalker::next() {
  while (sp_ != nullptr) {
    if (pc_ >= layout_.interpreter_start && pc_ < layout_.interpreter_end) {
      return leave_interpreted();
    }
    if (pc_ == layout_.call_stub_return) {
      if (!is_on_stack(fp_) || !is_on_stack(fp_[kCallWrapperSlot])) return std::nullopt;
      start_at(fp_[kCallWrapperSlot] + layout_.wrapper_anchor);
      continue;
    }
    const Address pc = pc_;
    const Address blob = find_blob();
    const BlobKind kind =
        blob == nullptr ? BlobKind::other : kind_of(read<Address>(blob + layout_.blob_name));
    if (kind == BlobKind::barrier) return PhysicalFrame{reinterpret_cast<std::uint64_t>(sp_)};
    if (kind == BlobKind::other || !leave_blob(blob)) return std::nullopt;
    if (kind == BlobKind::allocation_stub) continue;
    // A deoptimized frame returns to a handler among the method's stubs.
    if (pc >= blob + read<int>(blob + layout_.nmethod_stubs)) return std::nullopt;
    return PhysicalFrame{reinterpret_cast<std::uint64_t>(pc),
                         read<std::uint32_t>(blob + layout_.nmethod_number),
                         read<Address>(blob + layout_.nmethod_method)};
  }
  return PhysicalFrame{};
}

// Each segment's entry in the map says how far to go back towards the start of its block.
inline Address FrameWalker::find_blob() const {
  constexpr std::uint8_t kFreeSegment = 0xff;
  for (const FrameLayout::CodeHeap& heap : layout_.code_heaps) {
    if (pc_ < heap.start || pc_ >= heap.end) continue;
    std::size_t segment = static_cast<std::size_t>(pc_ - heap.start) >> heap.segment_shift;
    if (heap.segment_map[segment] == kFreeSegment) return nullptr;
    while (const std::uint8_t back = heap.segment_map[segment]) segment -= back;
    return heap.start + (segment << heap.segment_shift) + layout_.block_header;
  }
  return nullptr;
}

inline std::optional<PhysicalFrame> FrameWalker::leave_interpreted() {
  const Word frame = fp_;
  if (!is_on_stack(frame) || !is_on_stack(frame[kCallerStackSlot])) return std::nullopt;
  sp_ = reinterpret_cast<Word>(frame[kCallerStackSlot]);
  fp_ = reinterpret_cast<Word>(frame[0]);
  pc_ = frame[kReturnAddressSlot];
  const Address method = frame[kMethodSlot];
  // A native method has no bytecodes.
  const Address place = frame[kBytecodeSlot] == nullptr ? method : frame[kBytecodeSlot];
  return PhysicalFrame{reinterpret_cast<std::uint64_t>(place),
                       reinterpret_cast<std::uint64_t>(layout_.id_of(method)), method};
}

inline bool FrameWalker::leave_blob(Address blob) {
  const int words = read<int>(blob + layout_.blob_frame_words);
  if (words < 2 || !is_on_stack(sp_ + words)) return false;
  sp_ += words;
  pc_ = sp_[-1];
  fp_ = reinterpret_cast<Word>(sp_[-2]);
  return true;
}

}  // namespace cairn::jvm
