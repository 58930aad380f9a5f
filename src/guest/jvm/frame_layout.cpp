#include "guest/jvm/frame_walker.h"

namespace cairn::jvm {
namespace {

// Notes whether anything that was asked for is missing.
class FactFinder {
 public:
  explicit FactFinder(const HotSpot& hotspot) : hotspot_(hotspot) {}

  template <class... Names>
  std::size_t operator()(Names... names) {
    const std::optional<std::size_t> fact = hotspot_.find({names...});
    has_all_ &= fact.has_value();
    return fact.value_or(0);
  }
  Address static_pointer(std::string_view name) {
    const std::size_t address = (*this)(name);
    return address == 0 ? nullptr : read<Address>(reinterpret_cast<Address>(address));
  }
  bool has_all() const { return has_all_; }

 private:
  const HotSpot& hotspot_;
  bool has_all_ = true;
};

void find_code(FactFinder& find, FrameLayout& layout) {
  layout.call_stub_return = find.static_pointer("StubRoutines::_call_stub_return_address");
  const Address interpreter = find.static_pointer("AbstractInterpreter::_code");
  const std::size_t buffer = find("StubQueue::_stub_buffer");
  const std::size_t buffer_bytes = find("StubQueue::_buffer_limit");
  const Address heaps = find.static_pointer("CodeCache::_heaps");
  const std::size_t length = find("GrowableArrayBase::_len", "GenericGrowableArray::_len");
  const std::size_t items = find("GrowableArray<int>::_data");
  const std::size_t memory = find("CodeHeap::_memory");
  const std::size_t map = find("CodeHeap::_segmap");
  const std::size_t shift = find("CodeHeap::_log2_segment_size");
  const std::size_t low = find("VirtualSpace::_low_boundary");
  const std::size_t high = find("VirtualSpace::_high_boundary");
  if (!find.has_all() || interpreter == nullptr || heaps == nullptr) return;

  layout.interpreter_start = read<Address>(interpreter + buffer);
  layout.interpreter_end = layout.interpreter_start + read<int>(interpreter + buffer_bytes);
  for (int index = 0; index < read<int>(heaps + length); ++index) {
    const Address heap = read<const Address*>(heaps + items)[index];
    layout.code_heaps.push_back(
        {read<Address>(heap + memory + low), read<Address>(heap + memory + high),
         read<const std::uint8_t*>(heap + map + low), read<int>(heap + shift)});
  }
}

// A thread's JNIEnv lies within HotSpot's record of it, to which java.lang.Thread points.
std::size_t offset_of_env(JNIEnv& jni, jobject thread) {
  jfieldID field = jni.GetFieldID(jni.GetObjectClass(thread), "eetop", "J");
  jni.ExceptionClear();
  return reinterpret_cast<std::size_t>(&jni) - (field ? jni.GetLongField(thread, field) : 0);
}

}  // namespace

std::optional<FrameLayout> FrameLayout::of(const HotSpot& hotspot, JNIEnv& jni, jobject thread) {
  // Graal puts a method's deoptimization handler among its ordinary code.
  if (!hotspot.is_known() || hotspot.has_flag("EnableJVMCI")) return std::nullopt;
  FactFinder find(hotspot);
  FrameLayout layout{
      .thread_env = offset_of_env(jni, thread),
      .thread_anchor = find("JavaThread::_anchor"),
      .thread_stack_base = find("JavaThread::_stack_base"),
      .wrapper_anchor = find("JavaCallWrapper::_anchor"),
      .anchor_sp = find("JavaFrameAnchor::_last_Java_sp"),
      .anchor_fp = find("JavaFrameAnchor::_last_Java_fp"),
      .anchor_pc = find("JavaFrameAnchor::_last_Java_pc"),
      .block_header = find("HeapBlock"),
      .blob_name = find("CodeBlob::_name"),
      .blob_frame_words = find("CodeBlob::_frame_size"),
      .nmethod_method = find("nmethod::_method", "CompiledMethod::_method"),
      .nmethod_number = find("nmethod::_compile_id"),
      .nmethod_stubs = find("nmethod::_stub_offset"),
      .method_constants = find("Method::_constMethod"),
      .constants_pool = find("ConstMethod::_constants"),
      .constants_number = find("ConstMethod::_method_idnum"),
      .pool_class = find("ConstantPool::_pool_holder"),
      .class_method_ids = find("InstanceKlass::_methods_jmethod_ids"),
  };
  find_code(find, layout);
  if (layout.code_heaps.empty() || layout.thread_env >= find("JavaThread")) return std::nullopt;
  return layout;
}

jmethodID FrameLayout::id_of(Address method) const {
  const auto constants = read<Address>(method + method_constants);
  const auto owner = read<Address>(read<Address>(constants + constants_pool) + pool_class);
  const auto* const ids = read<const jmethodID*>(owner + class_method_ids);
  const auto number = read<std::uint16_t>(constants + constants_number);
  // The first word is the length.
  return ids != nullptr && number < reinterpret_cast<std::size_t>(ids[0]) ? ids[number + 1]
                                                                          : nullptr;
}

}  // namespace cairn::jvm
