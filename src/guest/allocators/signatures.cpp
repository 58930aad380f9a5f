#include "guest/allocators/signatures.h"

#include <algorithm>
#include <cstring>

namespace cairn::guest {
namespace {

constexpr std::uint8_t kEveryFamily = 0xff;
constexpr std::uint8_t kNo = Signature::kNone;

// Of several names for one address, the one with the earliest prefix decides.
constexpr auto kPrefixes = std::to_array<Prefix>({
    {"tc_", kTcmalloc},
    {"mi_", kMimalloc},
    {"je_", kJemalloc},
    {"_rjem_", kJemalloc},
    {"je_arrow_", kJemalloc},
    {"__interceptor_", kSanitizer},
    {"", kStandard | kJemalloc},
    {"__libc_", kGlibc | kTcmalloc | kMimalloc},
});

constexpr auto kSignatures = [] {
  using enum Effect;
  constexpr std::uint8_t kMi = kMimalloc;
  constexpr std::uint8_t kTc = kTcmalloc;
  return std::to_array<Signature>({
      {"malloc", kEveryFamily, allocate, 0},
      {"calloc", kEveryFamily, allocate, 1, 0},
      {"memalign", kEveryFamily, allocate, 1},
      {"aligned_alloc", kEveryFamily, allocate, 1},
      {"posix_memalign", kEveryFamily, allocate_into, 2},
      {"valloc", kEveryFamily, allocate, 0},
      {"pvalloc", kEveryFamily, allocate, 0},
      {"realloc", kEveryFamily, resize, 1},
      {"reallocarray", kEveryFamily, resize, 2, 1},
      {"free", kEveryFamily, release},
      {"free_sized", kEveryFamily, release},
      {"free_aligned_sized", kEveryFamily, release},
      {"cfree", kTc | kMi, release},
      {"strdup", kMi | kSanitizer, copy_string},
      {"strndup", kMi | kSanitizer, copy_string},
      {"__strdup", kSanitizer, copy_string},
      {"__strndup", kSanitizer, copy_string},

      {"mallocx", kJemalloc, allocate, 0},
      {"rallocx", kJemalloc, resize, 1},
      {"xallocx", kJemalloc, resize_between, 1},
      {"dallocx", kJemalloc, release},
      {"sdallocx", kJemalloc, release},

      {"malloc_skip_new_handler", kTc, allocate, 0},
      {"new", kTc | kMi, operator_new, 0},
      {"new_nothrow", kTc | kMi, operator_new, 0},
      {"new_aligned", kTc | kMi, operator_new, 0},
      {"new_aligned_nothrow", kTc | kMi, operator_new, 0},
      {"newarray", kTc, operator_new, 0},
      {"newarray_nothrow", kTc, operator_new, 0},
      {"newarray_aligned", kTc, operator_new, 0},
      {"newarray_aligned_nothrow", kTc, operator_new, 0},
      {"delete", kTc, release},
      {"delete_sized", kTc, release},
      {"delete_nothrow", kTc, release},
      {"delete_aligned", kTc, release},
      {"delete_sized_aligned", kTc, release},
      {"delete_aligned_nothrow", kTc, release},
      {"deletearray", kTc, release},
      {"deletearray_sized", kTc, release},
      {"deletearray_nothrow", kTc, release},
      {"deletearray_aligned", kTc, release},
      {"deletearray_sized_aligned", kTc, release},
      {"deletearray_aligned_nothrow", kTc, release},

      {"malloc_small", kMi, allocate, 0},
      {"malloc_aligned", kMi, allocate, 0},
      {"malloc_aligned_at", kMi, allocate, 0},
      {"zalloc", kMi, allocate, 0},
      {"zalloc_small", kMi, allocate, 0},
      {"zalloc_aligned", kMi, allocate, 0},
      {"zalloc_aligned_at", kMi, allocate, 0},
      {"mallocn", kMi, allocate, 1, 0},
      {"calloc_aligned", kMi, allocate, 1, 0},
      {"calloc_aligned_at", kMi, allocate, 1, 0},
      {"new_n", kMi, operator_new, 1, 0},
      {"realloc_aligned", kMi, resize, 1},
      {"realloc_aligned_at", kMi, resize, 1},
      {"rezalloc", kMi, resize, 1},
      {"rezalloc_aligned", kMi, resize, 1},
      {"rezalloc_aligned_at", kMi, resize, 1},
      {"reallocn", kMi, resize, 2, 1},
      {"recalloc", kMi, resize, 2, 1},
      {"recalloc_aligned", kMi, resize, 2, 1},
      {"recalloc_aligned_at", kMi, resize, 2, 1},
      {"reallocf", kMi, resize_or_release, 1},
      {"new_realloc", kMi, resize_or_throw, 1},
      {"new_reallocn", kMi, resize_or_throw, 2, 1},
      {"expand", kMi, expand, 1},
      {"free_size", kMi, release},
      {"free_aligned", kMi, release},
      {"free_size_aligned", kMi, release},
      {"heap_malloc", kMi, allocate, 1},
      {"heap_malloc_small", kMi, allocate, 1},
      {"heap_malloc_aligned", kMi, allocate, 1},
      {"heap_malloc_aligned_at", kMi, allocate, 1},
      {"heap_zalloc", kMi, allocate, 1},
      {"heap_zalloc_aligned", kMi, allocate, 1},
      {"heap_zalloc_aligned_at", kMi, allocate, 1},
      {"heap_mallocn", kMi, allocate, 2, 1},
      {"heap_calloc", kMi, allocate, 2, 1},
      {"heap_calloc_aligned", kMi, allocate, 2, 1},
      {"heap_calloc_aligned_at", kMi, allocate, 2, 1},
      {"heap_strdup", kMi, copy_string},
      {"heap_strndup", kMi, copy_string},
      {"heap_alloc_new", kMi, operator_new, 1},
      {"heap_alloc_new_n", kMi, operator_new, 2, 1},
      {"heap_realloc", kMi, resize, 2, kNo, 1},
      {"heap_realloc_aligned", kMi, resize, 2, kNo, 1},
      {"heap_realloc_aligned_at", kMi, resize, 2, kNo, 1},
      {"heap_rezalloc", kMi, resize, 2, kNo, 1},
      {"heap_rezalloc_aligned", kMi, resize, 2, kNo, 1},
      {"heap_rezalloc_aligned_at", kMi, resize, 2, kNo, 1},
      {"heap_reallocn", kMi, resize, 3, 2, 1},
      {"heap_recalloc", kMi, resize, 3, 2, 1},
      {"heap_recalloc_aligned", kMi, resize, 3, 2, 1},
      {"heap_recalloc_aligned_at", kMi, resize, 3, 2, 1},
      {"heap_reallocf", kMi, resize_or_release, 2, kNo, 1},
      {"heap_destroy", kMi, destroy_heap},
      {"heap_visit_blocks", kMi, visit_heap},

      {"_Znwm", kStandard, operator_new, 0},
      {"_ZnwmRKSt9nothrow_t", kStandard, operator_new, 0},
      {"_ZnwmSt11align_val_t", kStandard, operator_new, 0},
      {"_ZnwmSt11align_val_tRKSt9nothrow_t", kStandard, operator_new, 0},
      {"_Znam", kStandard, operator_new, 0},
      {"_ZnamRKSt9nothrow_t", kStandard, operator_new, 0},
      {"_ZnamSt11align_val_t", kStandard, operator_new, 0},
      {"_ZnamSt11align_val_tRKSt9nothrow_t", kStandard, operator_new, 0},
      {"_ZdlPv", kStandard, operator_delete},
      {"_ZdlPvm", kStandard, operator_delete},
      {"_ZdlPvRKSt9nothrow_t", kStandard, operator_delete},
      {"_ZdlPvSt11align_val_t", kStandard, operator_delete},
      {"_ZdlPvmSt11align_val_t", kStandard, operator_delete},
      {"_ZdlPvSt11align_val_tRKSt9nothrow_t", kStandard, operator_delete},
      {"_ZdaPv", kStandard, operator_delete},
      {"_ZdaPvm", kStandard, operator_delete},
      {"_ZdaPvRKSt9nothrow_t", kStandard, operator_delete},
      {"_ZdaPvSt11align_val_t", kStandard, operator_delete},
      {"_ZdaPvmSt11align_val_t", kStandard, operator_delete},
      {"_ZdaPvSt11align_val_tRKSt9nothrow_t", kStandard, operator_delete},
  });
}();

// A filter on the first four letters, which turns away nearly all of a large symbol table.
constexpr std::size_t kOpeningBits = 13;

constexpr std::uint32_t opening_hash(const char* name) {
  std::uint32_t letters = 0;
  for (int at = 0; at < 4; ++at) letters |= std::uint32_t{std::uint8_t(name[at])} << 8 * at;
  return letters * 0x9e3779b1 >> (32 - kOpeningBits);
}

constexpr auto kOpenings = [] {
  std::array<std::uint8_t, (1 << kOpeningBits) / 8> bits{};
  for (const Prefix& prefix : kPrefixes) {
    for (const Signature& signature : kSignatures) {
      if ((prefix.families & signature.families) == 0) continue;
      std::array<char, 4> name{};
      for (std::size_t at = 0, split = prefix.text.size(); at < name.size(); ++at) {
        name[at] = at < split ? prefix.text[at] : signature.stem[at - split];
      }
      const std::uint32_t hash = opening_hash(name.data());
      bits[hash / 8] |= 1 << hash % 8;
    }
  }
  return bits;
}();

}  // namespace

std::uint8_t FunctionName::proves() const {
  const std::string_view stem = signature->stem;
  if (prefix->families == kMimalloc) {
    return stem.find("malloc_") != std::string_view::npos || stem == "malloc" || stem == "zalloc"
               ? kMimalloc
               : 0;
  }
  if (prefix->families == kTcmalloc) {
    return stem == "malloc" || stem.starts_with("newarray") ? kTcmalloc : 0;
  }
  return families() == kJemalloc || families() == kSanitizer ? families() : 0;
}

std::span<const Prefix> allocator_prefixes() { return kPrefixes; }
std::span<const Signature> allocator_signatures() { return kSignatures; }

FunctionName parse_function_name(const char* symbol) {
  const std::uint32_t hash = opening_hash(symbol);
  if ((kOpenings[hash / 8] >> hash % 8 & 1) == 0) return {};
  const std::string_view name(symbol, std::strcspn(symbol, "."));
  const std::string_view suffix = name.end();
  const bool is_clone = suffix.starts_with(".constprop") || suffix.starts_with(".isra");
  const bool is_renamed = suffix.starts_with(".lto_priv") || suffix.starts_with(".llvm.");
  if (!suffix.empty() && !is_clone && !(is_renamed && !suffix.ends_with(".cold"))) return {};

  for (const Prefix& prefix : kPrefixes) {
    if (!name.starts_with(prefix.text)) continue;
    const std::string_view stem(name.begin() + prefix.text.size(), name.end());
    const auto* signature = std::ranges::find(kSignatures, stem, &Signature::stem);
    if (signature != kSignatures.end() && (signature->families & prefix.families) != 0) {
      return {&prefix, signature, is_clone};
    }
  }
  return {};
}

}  // namespace cairn::guest
