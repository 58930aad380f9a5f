#include "record/types/inferred_type.h"

#include <algorithm>
#include <bit>

#include "record/types/names/cxx_library.h"
#include "record/types/names/spelling.h"

namespace cairn::types {
namespace {

using Kind = DataType::Kind;
using Candidates = std::vector<const DataType*>;

constexpr std::size_t kMostTotals = 64;

template <class Wanted>
Candidates targets_of(const std::vector<Pointer>& pointers, std::uint64_t offset, Wanted wanted) {
  Candidates types;
  for (const Pointer& pointer : pointers) {
    if (pointer.offset == offset && wanted(pointer)) types.push_back(pointer.target);
  }
  return types;
}

// The one that starts with all the others, as with a base class or a first member; or null.
const DataType* outermost(const Candidates& types) {
  const auto found = std::ranges::find_if(types, [&](const DataType* outer) {
    return outer->size != 0 && std::ranges::all_of(types, [&](const DataType* inner) {
             return inner->name == outer->name ||
                    std::ranges::count(outer->leading, inner->name) != 0;
           });
  });
  return found == types.end() ? nullptr : *found;
}

// Whether a count looks chosen by a person, as 100 or 64 do. A header and its payload seldom add up
// to such a count of records, but a page that starts with a header does.
bool is_round_count(std::uint64_t bytes, std::uint64_t element) {
  const std::uint64_t count = bytes / element;
  return count % 10 == 0 || (count % 16 == 0 && !std::has_single_bit(bytes));
}

class Scales {
 public:
  Scales(const PointerUses& uses, const BuiltClass& built, const Request& request,
         const Sizes& sizes)
      : uses_(uses), built_(built), request_(request), sizes_(sizes), all_(uses.pointers) {
    all_.insert(all_.end(), uses.callees_pointers.begin(), uses.callees_pointers.end());
  }

  InferredType weigh() const {
    if (uses_.has_several_classes) return {};
    if (!is_new_array() && (!request_.was_kept || is_size_fixed())) {
      if (auto inferred = as_one_object()) return *inferred;
    }
    InferredType inferred = request_.was_kept ? InferredType{} : as_anything_else();
    const bool may_go_on = uses_.is_returned && !uses_.is_carved && !uses_.is_returned_moved;
    inferred.is_final =
        !may_go_on || (!inferred.type.empty() && (inferred.is_final || uses_.is_kept));
    return inferred;
  }

 private:
  bool is_new_array() const { return request_.allocator == Request::Allocator::new_array; }

  bool has_argument(std::uint64_t number) const {
    return std::ranges::count(request_.arguments, Value{} + number) != 0;
  }

  bool is_size_fixed() const { return sizes_.only_size() != 0 && has_argument(sizes_.only_size()); }

  // Whether the size was computed as a header and some number of elements.
  bool is_counted(std::uint64_t element, std::uint64_t header = 0) const {
    return !is_size_fixed() && std::ranges::any_of(request_.arguments, [&](const Value& size) {
      return !size.is_constant() && size.factor == element && size.offset == header;
    });
  }

  template <class Wanted>
  bool has_own_pointer(Wanted wanted) const {
    return std::ranges::any_of(
        uses_.pointers, [&](const Pointer& pointer) { return pointer.is_own && wanted(pointer); });
  }

  std::optional<InferredType> as_one_object() const {
    const Candidates fitting = targets_of(all_, 0, [&](const Pointer& pointer) {
      const DataType& type = *pointer.target;
      return type.kind == Kind::record && type.size != 0 && type.size == sizes_.only_size();
    });
    const DataType* type = outermost(fitting);
    if (type == nullptr && !fitting.empty()) return InferredType{};
    if (type != nullptr && !type->is_polymorphic) {
      if (has_vanished_rival(*type)) return InferredType{};
      // What has a vtable and is not declared so must start with it.
      if (built_.name.empty() || std::ranges::count(type->leading, built_.name) != 0) {
        return InferredType{is_counted(type->size) ? array_of(type->name) : type->name};
      }
    }
    if (!built_.name.empty()) return as_built_class(type);
    if (type == nullptr) return std::nullopt;
    // A pointer to a base class says nothing of what it points to.
    const bool is_constructed = std::ranges::any_of(all_, [&](const Pointer& pointer) {
      return pointer.is_constructors && pointer.offset == 0 && pointer.target->name == type->name;
    });
    return InferredType{is_constructed ? type->name : ""};
  }

  bool has_vanished_rival(const DataType& type) const {
    return std::ranges::any_of(uses_.vanished, [&](const DataType* rival) {
      return rival->kind == Kind::record && rival->size == type.size && rival->name != type.name &&
             std::ranges::count(type.leading, rival->name) == 0;
    });
  }

  std::optional<InferredType> as_built_class(const DataType* fitting) const {
    std::optional<std::uint64_t> size = built_.size;
    for (const Pointer& pointer : all_) {
      const DataType& type = *pointer.target;
      if (type.name == built_.name && type.size != 0) size = type.size;
    }
    // The object's own vtable was not seen.
    if (fitting != nullptr && std::ranges::count(fitting->leading, built_.name) != 0) {
      return InferredType{fitting->name};
    }
    // Unless it is known to fill the block, it may be only the first member of something.
    const bool fills = size ? size == sizes_.only_size()
                            : fitting != nullptr || present_cxx_type(built_.name) != built_.name;
    return is_size_fixed() && fills ? std::optional(InferredType{built_.name}) : std::nullopt;
  }

  InferredType as_anything_else() const {
    if (request_.allocator == Request::Allocator::new_object && is_size_fixed()) {
      return {as_one_scalar(), false};
    }
    if (auto type = as_records()) return {*type};
    if (uses_.is_returned_untyped || uses_.is_returned_moved) return {};
    // Any memory may be handled as bytes, so they count only if nothing else is said of it.
    if (std::ranges::all_of(uses_.pointers, [](const Pointer& pointer) {
          return pointer.target->kind == Kind::byte;
        })) {
      const DataType* type = scalar_of(Kind::byte);
      return {type != nullptr ? array_of(type->name) : "", false, true};
    }
    return {as_scalars(), false};
  }

  // A record may also be followed by something else, as a header or a first member is.
  bool is_array_of(const DataType& record, std::uint64_t header) const {
    if (!sizes_.may_be_arrays(record.size, header) || (header == 0 && uses_.is_carved))
      return false;
    if (is_counted(record.size, header)) return true;
    if (!is_size_fixed()) {
      if (!is_new_array() && has_argument(record.size)) return true;  // As calloc does.
    } else if (header != 0) {
      return true;
    }
    const bool is_declared =
        has_own_pointer([&](const Pointer& pointer) {
          return pointer.offset == header && pointer.target->name == record.name;
        }) &&
        !has_own_pointer([&](const Pointer& pointer) {
          return pointer.target->kind == Kind::byte ||
                 (pointer.offset >= header + record.size && pointer.target->name != record.name &&
                  (pointer.offset - header) % record.size == 0);
        });
    if (std::ranges::any_of(uses_.strides, [&](const Stride& stride) {
          return stride.first - header < record.size &&
                 (stride.bytes == record.size || (is_declared && stride.bytes % record.size == 0));
        })) {
      return true;
    }
    // Growing arrays often double their capacity.
    if (!is_size_fixed()) return is_declared && is_counted(2 * record.size, header);
    return is_declared && !record.is_linked && !record.is_polymorphic &&
           is_round_count(sizes_.only_size(), record.size);
  }

  // Nothing if no record is in question.
  std::optional<std::string> as_records() const {
    const auto is_record = [](const Pointer& pointer) {
      return pointer.target->kind == Kind::record;
    };
    // new[] puts the count first, if the elements have destructors.
    for (const std::uint64_t header : {0, 8, 16}) {
      const Candidates records =
          targets_of(is_new_array() ? all_ : uses_.pointers, header, is_record);
      if (records.empty()) continue;
      const DataType* type = outermost(records);
      if (type == nullptr || (header != 0 && !has_count_first(*type, header))) return "";
      if (type->is_open_ended && !is_counted(type->size)) {
        return header == 0 && sizes_.may_be_at_least(type->size / 2) ? type->name : "";
      }
      return is_array_of(*type, header) ? array_of(type->name) : "";
    }
    if (!targets_of(all_, 0, is_record).empty()) return "";
    return std::nullopt;
  }

  bool has_count_first(const DataType& element, std::uint64_t header) const {
    return is_new_array() && element.size != 0 &&
           (!is_size_fixed() ||
            (sizes_.only_size() - header) / element.size == uses_.leading_count);
  }

  // The result of new[] is seldom cast to another type.
  const DataType* scalar_of(Kind kind) const {
    return outermost(targets_of(uses_.pointers, 0, [&](const Pointer& pointer) {
      return pointer.target->kind == kind &&
             (pointer.is_own || is_new_array() ||
              (kind == Kind::scalar &&
               (is_counted(pointer.target->size) || pointer.target->size == sizes_.only_size())));
    }));
  }

  std::string as_one_scalar() const {
    const DataType* type = scalar_of(Kind::scalar);
    return type != nullptr && type->size == sizes_.only_size() ? type->name : "";
  }

  // Whether they are only a header, such as a length or a table of the rows that follow.
  bool is_followed_by_more(const DataType& scalar) const {
    return uses_.points_into_itself || has_own_pointer([&](const Pointer& pointer) {
             return pointer.offset != 0 && pointer.target->name != scalar.name;
           }) ||
           (!is_size_fixed() && std::ranges::any_of(request_.arguments, [&](const Value& size) {
             return !size.is_constant() && size.unknown != Unknown::stack && size.offset != 0 &&
                    (size.factor == 0 || size.factor % scalar.size != 0 ||
                     size.offset % size.factor != 0);
           }));
  }

  std::string as_scalars() const {
    const DataType* type = scalar_of(Kind::scalar);
    if (type == nullptr || !sizes_.may_be_arrays(type->size) || is_followed_by_more(*type)) {
      return "";
    }
    const bool is_one = is_size_fixed() && sizes_.only_size() == type->size && !is_new_array();
    return is_one ? type->name : array_of(type->name);
  }

  const PointerUses& uses_;
  const BuiltClass& built_;
  const Request& request_;
  const Sizes& sizes_;
  std::vector<Pointer> all_;
};

}  // namespace

void Sizes::add(const Amount& allocated) {
  // A forked child only inherited them.
  if (allocated.blocks == 0) return;
  least_ = std::min(least_, allocated.bytes / allocated.blocks);
  most_ = std::max(most_, allocated.bytes / allocated.blocks);
  is_even_ = is_even_ && allocated.bytes % allocated.blocks == 0;
  if (totals_.size() < kMostTotals) totals_.push_back(allocated);
}

bool Sizes::may_be_arrays(std::uint64_t element, std::uint64_t header) const {
  return std::ranges::all_of(totals_, [&](const Amount& total) {
    return total.bytes >= total.blocks * header &&
           (total.bytes - total.blocks * header) % element == 0;
  });
}

bool gives_size(const PointerUses& uses, const Sizes& sizes) {
  return std::ranges::any_of(uses.arguments, [&](const Value& size) {
    return size.is_constant() ? size.offset != 0 && size.offset == sizes.only_size()
                              : size.factor > 1;
  });
}

InferredType weigh(const PointerUses& uses, const BuiltClass& built, const Request& request,
                   const Sizes& sizes) {
  return Scales(uses, built, request, sizes).weigh();
}

}  // namespace cairn::types
