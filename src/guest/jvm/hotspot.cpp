#include "guest/jvm/hotspot.h"

#include <dlfcn.h>

#include <cstdint>

namespace cairn::jvm {
namespace {

// One of the exported tables, whose own layout is exported beside it.
class ExportedTable {
 public:
  ExportedTable(void* library, const std::string& name)
      : library_(library),
        prefix_("gHotSpotVM" + name + "Entry"),
        first_(reinterpret_cast<Address>(word("gHotSpotVM" + name + "s"))) {}

  std::uint64_t column(const std::string& name) const { return word(prefix_ + name + "Offset"); }

  template <class Visit>
  void for_each_entry(const Visit& visit) const {
    const std::uint64_t stride = word(prefix_ + "ArrayStride");
    const std::uint64_t type = column("TypeName");
    if (first_ == nullptr || stride == 0) return;
    for (Address entry = first_; read<Address>(entry + type) != nullptr; entry += stride) {
      visit(entry, std::string(read<Address>(entry + type)));
    }
  }

 private:
  std::uint64_t word(const std::string& symbol) const {
    const void* const address = ::dlsym(library_, symbol.c_str());
    return address == nullptr ? 0 : read<std::uint64_t>(static_cast<Address>(address));
  }

  void* library_;
  std::string prefix_;
  Address first_;
};

}  // namespace

int jdk_version(jvmtiEnv& jvmti) {
  jint number = 0;
  if (jvmti.GetVersionNumber(&number) != JVMTI_ERROR_NONE) return 0;  // As no known JDK has.
  return (number & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
}

HotSpot::HotSpot(jvmtiEnv& jvmti) : version_(jdk_version(jvmti)) {
  // A program that embeds a JVM may have loaded it privately.
  Dl_info owner{};
  if (::dladdr(reinterpret_cast<void*>(jvmti.functions->GetVersionNumber), &owner) == 0) return;
  void* const library = ::dlopen(owner.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) return;

  const ExportedTable fields(library, "Struct");
  const std::uint64_t name = fields.column("FieldName");
  const std::uint64_t is_static = fields.column("IsStatic");
  const std::uint64_t address = fields.column("Address");
  const std::uint64_t offset = fields.column("Offset");
  fields.for_each_entry([&](Address entry, const std::string& type) {
    facts_[type + "::" + read<Address>(entry + name)] =
        read<std::size_t>(entry + (read<std::int32_t>(entry + is_static) != 0 ? address : offset));
  });
  const ExportedTable types(library, "Type");
  const std::uint64_t size = types.column("Size");
  types.for_each_entry([&](Address entry, const std::string& type) {
    facts_[type] = read<std::size_t>(entry + size);
  });
  read_flags();
}

std::span<const char> HotSpot::heap() const {
  const auto owner = find({"Universe::_collectedHeap"});
  const auto reserved = find({"CollectedHeap::_reserved"});
  const auto start = find({"MemRegion::_start"});
  const auto words = find({"MemRegion::_word_size"});
  if (!owner || !reserved || !start || !words) return {};
  const Address region = read<Address>(reinterpret_cast<Address>(*owner)) + *reserved;
  return {read<Address>(region + *start), read<std::size_t>(region + *words) * sizeof(Address)};
}

void HotSpot::read_flags() {
  const auto table = find({"JVMFlag::flags"});
  const auto count = find({"JVMFlag::numFlags"});
  const auto size = find({"JVMFlag"});
  const auto name = find({"JVMFlag::_name"});
  const auto value = find({"JVMFlag::_addr"});
  if (!table || !count || !size || !name || !value) return;
  auto flag = read<Address>(reinterpret_cast<Address>(*table));
  for (auto left = read<std::size_t>(reinterpret_cast<Address>(*count)); left > 0; --left) {
    if (read<Address>(flag + *name) == nullptr) break;
    flags_[read<Address>(flag + *name)] = read<Address>(flag + *value);
    flag += *size;
  }
}

bool HotSpot::is_known() const {
  return !flags_.empty() && version_ >= kOldestKnownJdk && version_ <= kNewestKnownJdk;
}

bool HotSpot::has_flag(std::string_view name) const {
  const Address flag = flag_address(name);
  return flag != nullptr && *flag != 0;
}

Address HotSpot::flag_address(std::string_view name) const {
  const auto flag = flags_.find(name);
  return flag == flags_.end() ? nullptr : flag->second;
}

std::optional<std::size_t> HotSpot::find(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (const auto fact = facts_.find(name); fact != facts_.end()) return fact->second;
  }
  return std::nullopt;
}

const volatile CollectionCounts* HotSpot::plain_collections() const {
  const auto heap = find({"Universe::_collectedHeap"});
  const auto count = find({"CollectedHeap::_total_collections"});
  const bool is_plain = has_flag("UseG1GC") || has_flag("UseParallelGC") || has_flag("UseSerialGC");
  if (!is_known() || !is_plain || !heap || !count) return nullptr;
  return reinterpret_cast<const CollectionCounts*>(read<Address>(reinterpret_cast<Address>(*heap)) +
                                                   *count);
}

// ZGC's young collections spare weakly held objects. Shenandoah's, since JDK 24, do not.
bool HotSpot::clears_only_in_full_cycles() const {
  if (!is_known()) return false;
  if (!has_flag("UseShenandoahGC")) return has_flag("UseZGC");
  const Address mode = flag_address("ShenandoahGCMode");
  return mode != nullptr && std::string_view(read<Address>(mode)) != "generational";
}

}  // namespace cairn::jvm
