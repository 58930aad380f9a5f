#include "guest/jvm/heap_walk.h"

#include <bit>
#include <map>
#include <memory>
#include <unordered_map>
#include <utility>

#include "guest/jvm/failed_call.h"
#include "guest/jvm/field_names.h"
#include "guest/jvm/java_names.h"

namespace cairn::jvm {
namespace {

using ledger::GraphRoot;

struct Tag {
  std::uint64_t node : 32;  // From 1, once the walk has reached it.
  std::uint64_t site_or_class : 31;
  std::uint64_t is_class : 1;
};

// Disposing of an environment drops its tags.
struct Disposer {
  void operator()(jvmtiEnv* jvmti) const { jvmti->DisposeEnvironment(); }
};

std::unique_ptr<jvmtiEnv, Disposer> environment_for_tags(JNIEnv& jni) {
  JavaVM* jvm = nullptr;
  jvmtiEnv* made = nullptr;
  if (jni.GetJavaVM(&jvm) != JNI_OK ||
      jvm->GetEnv(reinterpret_cast<void**>(&made), JVMTI_VERSION_11) != JNI_OK) {
    throw FailedCall{"GetEnv", JVMTI_ERROR_INTERNAL};
  }
  std::unique_ptr<jvmtiEnv, Disposer> jvmti(made);
  jvmtiCapabilities wanted{};
  wanted.can_tag_objects = 1;
  require(jvmti->AddCapabilities(&wanted), "AddCapabilities");
  return jvmti;
}

const char* name_of_root_kind(jvmtiHeapReferenceKind kind) {
  switch (kind) {
    case JVMTI_HEAP_REFERENCE_JNI_GLOBAL: return "global references of JNI";
    case JVMTI_HEAP_REFERENCE_THREAD: return "threads";
    case JVMTI_HEAP_REFERENCE_SYSTEM_CLASS: return "loaded classes";
    default: return "the JVM itself";
  }
}

// Nothing may call the JVM during the walk, so fields and methods get their names afterwards.
class HeapWalk {
 public:
  HeapWalk(jvmtiEnv& jvmti, JNIEnv& jni) : jvmti_(jvmti), jni_(jni) {}

  ObjectGraph run(std::span<const Tracked> tracked) && {
    for (const Tracked& each : tracked) set_tag(each.object, {0, each.site & kMostNumber, 0});
    tag_classes();
    jvmtiHeapCallbacks callbacks{};
    callbacks.heap_reference_callback = on_reference;
    require(tags_->FollowReferences(0, nullptr, nullptr, &callbacks, this), "FollowReferences");
    if (has_failed_) throw std::bad_alloc();
    tags_.reset();
    add_names();
    for (ledger::GraphEdge& edge : graph_.edges) {
      if (edge.from > kMostNumber)
        edge.from += static_cast<std::uint32_t>(graph_.objects.size()) - kFirstRoot;
      edge.is_incidental |= graph_.names[edge.field] == "referent" ? 1 : 0;
    }
    return std::move(graph_);
  }

 private:
  static constexpr std::uint32_t kFirstRoot = 1U << 31;
  static constexpr std::uint32_t kMostNumber = kFirstRoot - 1;

  struct Field {
    std::uint32_t name;
    std::uint32_t root = 0;  // Of a static one.
  };

  void set_tag(jobject object, Tag tag) {
    const jvmtiError error = tags_->SetTag(object, std::bit_cast<jlong>(tag));
    if (error != JVMTI_ERROR_INVALID_OBJECT) require(error, "SetTag");  // It has been collected.
  }

  void tag_classes() {
    jint count = 0;
    require(jvmti_.GetLoadedClasses(&count, classes_.address()), "GetLoadedClasses");
    // This only keeps -Xcheck:jni from warning of so many references.
    if (jni_.EnsureLocalCapacity(count) != JNI_OK) jni_.ExceptionClear();
    for (std::uint32_t index = 0; std::cmp_less(index, count); ++index) {
      jlong before = 0;
      require(tags_->GetTag(classes_.get()[index], &before), "GetTag");
      class_sites_.push_back(static_cast<std::uint32_t>(std::bit_cast<Tag>(before).site_or_class));
      set_tag(classes_.get()[index], {0, index & kMostNumber, 1});
    }
  }

  static jint JNICALL on_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* info,
                                   jlong /*class_tag*/, jlong referrer_class_tag, jlong size,
                                   jlong* tag, jlong* referrer_tag,  // NOLINT: JVMTI's signature.
                                   jint /*length*/, void* self) {
    auto& walk = *static_cast<HeapWalk*>(self);
    try {
      const std::uint32_t to = walk.node_of(*tag, size);
      if (referrer_tag == nullptr) {
        walk.add_root_reference(kind, info, to);
      } else {
        walk.add_reference(kind, info, std::bit_cast<Tag>(*referrer_tag),
                           std::bit_cast<Tag>(referrer_class_tag), to);
      }
      return JVMTI_VISIT_OBJECTS;
    } catch (const std::bad_alloc&) {
      walk.has_failed_ = true;
      return JVMTI_VISIT_ABORT;
    }
  }

  std::uint32_t node_of(jlong& stored, jlong size) {
    auto tag = std::bit_cast<Tag>(stored);
    if (tag.node != 0) return static_cast<std::uint32_t>(tag.node - 1);
    const auto node = static_cast<std::uint32_t>(graph_.objects.size());
    const std::uint64_t site =
        tag.is_class != 0 ? class_sites_[tag.site_or_class] : tag.site_or_class;
    graph_.objects.push_back(
        {0, 0, static_cast<std::uint64_t>(size) & 0xff'ffff'ffff, site & 0xff'ffff});
    tag.node = node + 1;
    stored = std::bit_cast<jlong>(tag);
    // This stands in for the reference that each object has to its class.
    if (tag.is_class != 0) add_root_reference(JVMTI_HEAP_REFERENCE_SYSTEM_CLASS, nullptr, node);
    return node;
  }

  std::uint32_t add_name(std::string name = "") {
    graph_.names.push_back(std::move(name));
    return static_cast<std::uint32_t>(graph_.names.size() - 1);
  }

  std::uint32_t add_root(GraphRoot::Kind kind, std::uint32_t name) {
    graph_.roots.push_back({kind, name});
    return kFirstRoot + static_cast<std::uint32_t>(graph_.roots.size() - 1);
  }

  void add_root_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* info,
                          std::uint32_t to) {
    jmethodID method = kind == JVMTI_HEAP_REFERENCE_STACK_LOCAL ? info->stack_local.method
                       : kind == JVMTI_HEAP_REFERENCE_JNI_LOCAL ? info->jni_local.method
                                                                : nullptr;
    std::uint32_t& root =
        method != nullptr ? method_roots_[method] : runtime_roots_[name_of_root_kind(kind)];
    if (root == 0) {
      root = method != nullptr ? add_root(GraphRoot::stack, add_name())
                               : add_root(GraphRoot::runtime, add_name(name_of_root_kind(kind)));
    }
    const bool is_chosen = kind == JVMTI_HEAP_REFERENCE_STACK_LOCAL ||
                           kind == JVMTI_HEAP_REFERENCE_THREAD ||
                           kind == JVMTI_HEAP_REFERENCE_JNI_GLOBAL;
    graph_.edges.push_back({root, to, 0, is_chosen ? 0U : 1U});
  }

  void add_reference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* info, Tag from,
                     Tag froms_class, std::uint32_t to) {
    const auto node = static_cast<std::uint32_t>(from.node - 1);
    const bool is_static = kind == JVMTI_HEAP_REFERENCE_STATIC_FIELD;
    const Tag type = is_static ? from : froms_class;
    if ((is_static || kind == JVMTI_HEAP_REFERENCE_FIELD) && type.is_class != 0) {
      const auto [entry, is_new] = fields_.try_emplace(
          std::uint64_t{type.site_or_class} << 32 | static_cast<std::uint32_t>(info->field.index));
      Field& field = entry->second;
      if (is_new) field.name = add_name();
      if (is_new && is_static) field.root = add_root(GraphRoot::static_field, field.name);
      graph_.edges.push_back(
          {is_static ? field.root : node, to, is_static ? 0 : field.name & kMostNumber, 0});
    } else if (kind != JVMTI_HEAP_REFERENCE_CLASS || is_late_class(to)) {
      const bool is_own =
          kind == JVMTI_HEAP_REFERENCE_ARRAY_ELEMENT || kind == JVMTI_HEAP_REFERENCE_FIELD;
      graph_.edges.push_back({node, to, 0, is_own ? 0U : 1U});
    }
  }

  // A class that was loaded after the others were tagged has no root, and has only just been added.
  bool is_late_class(std::uint32_t node) const { return node + 1 == graph_.objects.size(); }

  void add_names() {
    std::unordered_map<std::uint64_t, std::vector<std::string>> by_class;
    for (const auto& [key, field] : fields_) {
      jclass type = classes_.get()[key >> 32];
      const auto [entry, is_new] = by_class.try_emplace(key >> 32);
      if (is_new) entry->second = field_names_of(jvmti_, jni_, type);
      const std::size_t index = key & UINT32_MAX;
      std::string& name = graph_.names[field.name];
      if (field.root != 0) name = name_of_class(jvmti_, type) + ".";
      if (index < entry->second.size()) name += entry->second[index];
    }
    for (const auto& [method, root] : method_roots_) {
      graph_.names[graph_.roots[root - kFirstRoot].name] =
          name_of_frame(jvmti_, jni_, {method, 0}).function;
    }
  }

  jvmtiEnv& jvmti_;
  JNIEnv& jni_;
  LocalReferences references_{jni_};  // Those to the classes keep them from being unloaded.
  std::unique_ptr<jvmtiEnv, Disposer> tags_ = environment_for_tags(jni_);
  Answer<jclass> classes_{jvmti_};
  std::vector<std::uint32_t> class_sites_;
  std::unordered_map<std::uint64_t, Field> fields_;  // By class and index.
  std::unordered_map<jmethodID, std::uint32_t> method_roots_;
  std::map<std::string_view, std::uint32_t> runtime_roots_;
  ObjectGraph graph_;
  bool has_failed_ = false;
};

}  // namespace

ObjectGraph walk_heap(jvmtiEnv& jvmti, JNIEnv& jni, std::span<const Tracked> tracked) {
  return HeapWalk(jvmti, jni).run(tracked);
}

}  // namespace cairn::jvm
