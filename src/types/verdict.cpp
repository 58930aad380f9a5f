#include "types/verdict.h"

#include <algorithm>

#include "types/names/spelling.h"

namespace cairn::types {
namespace {

using Kind = DataType::Kind;
using Candidates = std::vector<const DataType*>;

// Fewer records than this may as well be one larger record that starts with the first.
constexpr std::uint64_t kLeastFixedCount = 8;
constexpr std::size_t kMostTotals = 64;

template <class Wanted>
Candidates targets_of(const std::vector<Pointer>& pointers, std::uint64_t offset, Wanted wanted) {
  Candidates types;
  for (const Pointer& pointer : pointers) {
    if (pointer.offset == offset && wanted(*pointer.target)) types.push_back(pointer.target);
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

class Scales {
 public:
  Scales(const Trail& trail, const BuiltClass& built, const Request& request, const Sizes& sizes)
      : trail_(trail), built_(built), request_(request), sizes_(sizes), all_(trail.pointers) {
    all_.insert(all_.end(), trail.callees_pointers.begin(), trail.callees_pointers.end());
  }

  Verdict weigh() const {
    if (trail_.has_several_classes) return {};
    if (request_.allocator != Request::Allocator::new_array) {
      if (auto verdict = as_one_object()) return *verdict;
    }
    const bool may_go_on = trail_.is_returned && !trail_.is_kept && !trail_.is_returned_moved;
    if (request_.allocator == Request::Allocator::new_object && is_size_fixed()) {
      return {as_one_scalar(), !may_go_on};
    }
    if (auto type = as_records()) return {*type, !may_go_on || !type->empty()};
    if (trail_.is_returned_untyped || trail_.is_returned_moved) return {"", !may_go_on};
    return {as_scalars(), !may_go_on};
  }

 private:
  bool is_size_fixed() const {
    return sizes_.only_size() != 0 &&
           std::ranges::count(request_.arguments, Value{} + sizes_.only_size()) != 0;
  }

  std::optional<Verdict> as_one_object() const {
    const Candidates fitting = targets_of(all_, 0, [&](const DataType& type) {
      return type.kind == Kind::record && type.size != 0 && type.size == sizes_.only_size();
    });
    const DataType* type = outermost(fitting);
    if (type == nullptr && !fitting.empty()) return Verdict{};
    if (type != nullptr && !type->is_polymorphic) {
      // What has a vtable and is not declared so must start with it.
      if (built_.name.empty() || std::ranges::count(type->leading, built_.name) != 0) {
        return Verdict{is_counted(type->size) ? array_of(type->name) : type->name};
      }
    }
    if (!built_.name.empty()) return as_built_class(type);
    if (type == nullptr) return std::nullopt;
    // A pointer to a base class says nothing of what it points to.
    return Verdict{std::ranges::count(all_, Pointer{type, 0, true}) != 0 ? type->name : ""};
  }

  std::optional<Verdict> as_built_class(const DataType* fitting) const {
    std::optional<std::uint64_t> size = built_.size;
    for (const Pointer& pointer : all_) {
      const DataType& type = *pointer.target;
      if (type.name == built_.name && type.size != 0) size = type.size;
    }
    // Its own vtable was missed.
    if (fitting != nullptr && std::ranges::count(fitting->leading, built_.name) != 0) {
      return Verdict{fitting->name};
    }
    if (!is_size_fixed() || (size && size != sizes_.only_size())) return std::nullopt;
    return Verdict{.type = built_.name, .is_unproven = !size && fitting == nullptr};
  }

  // Whether the size was computed as some number of elements.
  bool is_counted(std::uint64_t element) const {
    return !is_size_fixed() && std::ranges::any_of(request_.arguments, [&](const Value& size) {
      return !size.is_constant() && size.factor > 1 && size.factor % element == 0 &&
             size.offset == 0;
    });
  }

  // A record may also be followed by something else, as a header is, or a base class in C.
  bool is_array_of(const DataType& record) const {
    if (request_.allocator == Request::Allocator::new_array || is_counted(record.size) ||
        std::ranges::count(request_.arguments, Value{} + record.size) != 0) {
      return true;
    }
    // A header before a round number of bytes would make an odd count.
    const std::uint64_t count = sizes_.only_size() / record.size;
    return is_size_fixed() && count >= kLeastFixedCount && count % 2 == 0 && !record.is_linked &&
           !record.is_polymorphic;
  }

  // Nothing if no record is in question.
  std::optional<std::string> as_records() const {
    const auto is_record = [](const DataType& type) { return type.kind == Kind::record; };
    const bool is_new_array = request_.allocator == Request::Allocator::new_array;
    // new[] puts the count first, if the elements have destructors.
    for (const std::uint64_t header : {0, 8, 16}) {
      const Candidates records =
          targets_of(is_new_array ? all_ : trail_.pointers, header, is_record);
      if (records.empty()) continue;
      const DataType* type = outermost(records);
      if (type == nullptr || type->name.empty() || (header != 0 && !is_new_array)) return "";
      if (type->is_open_ended) return sizes_.may_be_at_least(type->size / 2) ? type->name : "";
      const bool fits = sizes_.may_be_arrays(type->size, header) && is_array_of(*type);
      return fits ? array_of(type->name) : "";
    }
    if (!targets_of(all_, 0, is_record).empty()) return "";
    return std::nullopt;
  }

  const DataType* scalar_of(Kind kind) const {
    return outermost(
        targets_of(trail_.pointers, 0, [&](const DataType& type) { return type.kind == kind; }));
  }

  std::string as_one_scalar() const {
    const DataType* type = scalar_of(Kind::scalar);
    return type != nullptr && type->size == sizes_.only_size() ? type->name : "";
  }

  // Any memory may be handled as bytes, so they count only if nothing else is said of it.
  std::string as_scalars() const {
    if (std::ranges::all_of(trail_.pointers, [](const Pointer& pointer) {
          return pointer.target->kind == Kind::byte;
        })) {
      const DataType* type = scalar_of(Kind::byte);
      return type != nullptr ? array_of(type->name) : "";
    }
    const DataType* type = scalar_of(Kind::scalar);
    if (type == nullptr || type->name.empty() || !sizes_.may_be_arrays(type->size)) return "";
    const bool is_one = is_size_fixed() && sizes_.only_size() == type->size &&
                        request_.allocator != Request::Allocator::new_array;
    return is_one ? type->name : array_of(type->name);
  }

  const Trail& trail_;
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

Verdict weigh(const Trail& trail, const BuiltClass& built, const Request& request,
              const Sizes& sizes) {
  return Scales(trail, built, request, sizes).weigh();
}

}  // namespace cairn::types
