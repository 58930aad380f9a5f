#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

// The functions that allocators offer, and what their arguments mean.
namespace cairn::guest {

// A set of these says whose function a name is. A program may well have a `tc_new` or an `mi_free`
// that means something else, so a name counts only where its allocator is.
enum Family : std::uint8_t {
  kStandard = 1,
  kJemalloc = 2,
  kTcmalloc = 4,
  kMimalloc = 8,
  kSanitizer = 16,
  kGlibc = 32,
  kGoogle = 64,  // Google's TCMalloc, as against that of gperftools.
  // Other systems' functions, which count where one of the above exports them.
  kPortability = 128,
};

enum class Effect : std::uint8_t {
  allocate,
  allocate_into,  // Through its first argument, if it returns 0.
  copy_string,
  copy_string_into,
  copy_wide_string,
  copy_path,           // realpath: it allocates unless its `block` argument is a buffer.
  operator_new,        // It may call a new_handler, or throw.
  size_returning_new,  // Likewise. It returns the block and its capacity.
  release,
  operator_delete,
  resize,
  resize_or_release,  // If it fails, the old block is freed.
  resize_or_throw,
  resize_into,     // reallocarr: its first argument points to the block. It returns 0 or an error.
  expand,          // In place. Null is always a failure.
  resize_between,  // xallocx: in place, to the size plus up to the next argument.
  destroy_heap,
  destroy_heaps,
  control,  // mallctl, which can allocate a batch or free a whole arena.
  // Not hooked, but called to learn what destroy_heap frees.
  visit_heap,
};

struct Signature {
  static constexpr std::uint8_t kNone = 0xff;

  std::string_view stem;
  std::uint8_t families;
  Effect effect;
  // Indexes of arguments.
  std::uint8_t size = kNone;
  std::uint8_t count = kNone;
  std::uint8_t block = 0;

  // One of the replaceable forms of operator new or delete.
  bool is_operator() const { return (families & kStandard) != 0 && stem.starts_with("_Z"); }
  bool is_release() const { return effect == Effect::release || effect == Effect::operator_delete; }
  bool is_hooked() const { return effect != Effect::visit_heap; }
};

struct Prefix {
  std::string_view text;
  std::uint8_t families;
};

struct FunctionName {
  const Prefix* prefix = nullptr;
  const Signature* signature = nullptr;  // Null if the name is no allocator's.
  bool is_clone = false;  // The compiler's copy for some of the callers, with other arguments.

  // The families that have this function.
  std::uint8_t families() const { return prefix->families & signature->families; }
  // The family that must be there if this name is.
  std::uint8_t proves() const;
};

std::span<const Prefix> allocator_prefixes();
std::span<const Signature> allocator_signatures();

// Four bytes must be readable at `symbol`, even if it is shorter.
FunctionName parse_function_name(const char* symbol);

}  // namespace cairn::guest
