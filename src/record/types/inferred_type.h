#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "profile/process.h"
#include "record/types/pointer_uses.h"

namespace cairn::types {

// What the totals of some sites tell of the sizes of their blocks.
class Sizes {
 public:
  void add(const Amount& allocated);

  // 0 unless they may all be of one size.
  std::uint64_t only_size() const { return least_ == most_ && is_even_ ? least_ : 0; }
  bool may_be_at_least(std::uint64_t size) const { return least_ >= size; }
  // Whether each may be a header and then whole elements.
  bool may_be_arrays(std::uint64_t element, std::uint64_t header = 0) const;

 private:
  std::uint64_t least_ = UINT64_MAX;  // Of the sites' means.
  std::uint64_t most_ = 0;
  bool is_even_ = true;
  std::vector<Amount> totals_;
};

// What is known of the call for memory, which may have come through wrappers.
struct Request {
  enum class Allocator : std::uint8_t { other, new_object, new_array };
  Allocator allocator = Allocator::other;
  std::vector<Value> arguments;  // Of every call on the way.
  // A wrapper stored the pointer, so it may be an arena that hands out only the block's
  // start.
  bool was_kept = false;
};

// The class that the vtable of some PointerUses belongs to.
struct BuiltClass {
  std::string name;
  std::optional<std::uint64_t> size;
};

struct InferredType {
  std::string type;      // Spelled; empty if it is unknown.
  bool is_final = true;  // If not, the function's caller may know better.
  bool is_bytes = false;
};

// Whether a call names the size of the block, or that of its elements.
bool gives_size(const PointerUses& uses, const Sizes& sizes);

InferredType weigh(const PointerUses& uses, const BuiltClass& built, const Request& request,
                   const Sizes& sizes);

}  // namespace cairn::types
