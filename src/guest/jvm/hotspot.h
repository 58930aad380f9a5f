#pragma once

#include <jvmti.h>

#include <cstddef>
#include <cstring>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace cairn::jvm {

inline constexpr int kOldestKnownJdk = 11;
inline constexpr int kNewestKnownJdk = 25;

int jdk_version(jvmtiEnv& jvmti);

using Address = const char*;

template <class Value>
Value read(Address address) {
  Value value;
  std::memcpy(&value, address, sizeof value);  // NOLINT(bugprone-sizeof-expression)
  return value;
}

// HotSpot exports where the first is. The second follows it in every known version.
struct CollectionCounts {
  unsigned all;
  unsigned full;
};

// What HotSpot tells debuggers about its own structures, in gHotSpotVMStructs and gHotSpotVMTypes.
// Another JVM tells nothing.
class HotSpot {
 public:
  explicit HotSpot(jvmtiEnv& jvmti);

  int version() const { return version_; }
  // Whether the agent has been tested on JVMs of this kind and version.
  bool is_known() const;
  // False if there is no such flag.
  bool has_flag(std::string_view name) const;
  // Where its value is, or null.
  Address flag_address(std::string_view name) const;

  // Of the first of these that it has: "Type::field" gives an offset or, if the field is static, an
  // address; "Type" gives a size.
  std::optional<std::size_t> find(std::initializer_list<std::string_view> names) const;

  // The counts of collections, if they happen within a pause and a weak reference is then a plain
  // pointer that is null if its object is dead. Otherwise null.
  const volatile CollectionCounts* plain_collections() const;

  // The addresses that are reserved for the Java heap; empty if they are not known.
  std::span<const char> heap() const;

  // Whether a collection that clears a weak reference has been over the whole heap.
  bool clears_only_in_full_cycles() const;

 private:
  void read_flags();

  int version_;
  std::map<std::string, std::size_t, std::less<>> facts_;
  std::map<std::string_view, Address> flags_;
};

}  // namespace cairn::jvm
