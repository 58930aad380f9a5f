#include "guest/native/allocators/signatures.h"

#include <algorithm>
#include <cstring>

namespace cairn::guest {
namespace {

constexpr std::uint8_t kEveryFamily = 0xff & ~kPortability;
constexpr std::uint8_t kNo = Signature::kNone;

// Of several names for one address, the one with the earliest prefix decides.
constexpr auto kPrefixes = std::to_array<Prefix>({
    {"tc_", kTcmalloc},
    {"TCMallocInternal", kGoogle},
    {"mi_", kMimalloc},
    {"je_", kJemalloc},
    {"_rjem_", kJemalloc},
    {"je_arrow_", kJemalloc},
    {"__interceptor_", kSanitizer},
    {"", kStandard | kJemalloc | kGoogle | kPortability},
    {"__alloc_token_0_", kGoogle},  // For Clang's -fsanitize=alloc-token.
    {"__alloc_token_1_", kGoogle},
    {"__libc_", kGlibc | kTcmalloc | kMimalloc | kGoogle},
});

constexpr auto kSignatures = [] {
  using enum Effect;
  constexpr std::uint8_t kMi = kMimalloc;
  constexpr std::uint8_t kTc = kTcmalloc;
  constexpr std::uint8_t kCxx = kStandard | kGoogle;
  // Without one of these allocators, such a function is a stand-in that calls operator new.
  constexpr std::uint8_t kHints = kGoogle | kJemalloc;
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
      {"cfree", kTc | kMi | kGoogle | kPortability, release},
      {"vfree", kPortability, release},
      {"_aligned_malloc", kPortability, allocate, 0},
      {"__aligned_alloc", kPortability, allocate, 1},
      {"__posix_memalign", kPortability, allocate_into, 2},
      {"strdup", kMi | kSanitizer, copy_string},
      {"strndup", kMi | kSanitizer, copy_string},
      {"__strdup", kSanitizer, copy_string},
      {"__strndup", kSanitizer, copy_string},

      {"mallocx", kJemalloc, allocate, 0},
      {"rallocx", kJemalloc, resize, 1},
      {"xallocx", kJemalloc, resize_between, 1},
      {"dallocx", kJemalloc, release},
      {"sdallocx", kJemalloc, release},
      {"mallctl", kJemalloc, control},
      {"mallctlnametomib", kJemalloc, control},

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
      {"reallocf", kMi | kPortability, resize_or_release, 1},
      {"new_realloc", kMi, resize_or_throw, 1},
      {"new_reallocn", kMi, resize_or_throw, 2, 1},
      {"expand", kMi, expand, 1},
      {"_expand", kMi, expand, 1},
      {"reallocarr", kMi | kPortability, resize_into, 2, 1},
      {"aligned_recalloc", kMi, resize, 2, 1},
      {"aligned_offset_recalloc", kMi, resize, 2, 1},
      {"umalloc", kMi, allocate, 0},
      {"umalloc_small", kMi, allocate, 0},
      {"umalloc_aligned", kMi, allocate, 0},
      {"uzalloc_small", kMi, allocate, 0},
      {"uzalloc_aligned", kMi, allocate, 0},
      {"ucalloc", kMi, allocate, 1, 0},
      {"urealloc", kMi, resize, 1},
      {"mbsdup", kMi, copy_string},
      {"wcsdup", kMi, copy_wide_string},
      {"dupenv_s", kMi, copy_string_into},
      {"realpath", kMi, copy_path, kNo, kNo, 1},
      {"ufree", kMi, release},
      {"free_small", kMi, release},
      {"free_size", kMi, release},
      {"free_aligned", kMi, release},
      {"free_size_aligned", kMi, release},
      {"heap_malloc", kMi, allocate, 1},
      {"heap_malloc_small", kMi, allocate, 1},
      {"heap_malloc_aligned", kMi, allocate, 1},
      {"heap_malloc_aligned_at", kMi, allocate, 1},
      {"heap_zalloc", kMi, allocate, 1},
      {"heap_zalloc_small", kMi, allocate, 1},
      {"heap_zalloc_aligned", kMi, allocate, 1},
      {"heap_zalloc_aligned_at", kMi, allocate, 1},
      {"heap_mallocn", kMi, allocate, 2, 1},
      {"heap_calloc", kMi, allocate, 2, 1},
      {"heap_calloc_aligned", kMi, allocate, 2, 1},
      {"heap_calloc_aligned_at", kMi, allocate, 2, 1},
      {"heap_strdup", kMi, copy_string},
      {"heap_strndup", kMi, copy_string},
      {"heap_realpath", kMi, copy_path, kNo, kNo, 2},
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
      {"subproc_destroy", kMi, destroy_heaps},
      {"theap_malloc", kMi, allocate, 1},
      {"theap_malloc_small", kMi, allocate, 1},
      {"theap_malloc_aligned", kMi, allocate, 1},
      {"theap_zalloc", kMi, allocate, 1},
      {"theap_zalloc_small", kMi, allocate, 1},
      {"theap_zalloc_aligned", kMi, allocate, 1},
      {"theap_calloc", kMi, allocate, 2, 1},
      {"theap_realloc", kMi, resize, 2, kNo, 1},
      {"theap_rezalloc", kMi, resize, 2, kNo, 1},

      {"Malloc", kGoogle, allocate, 0},
      {"Valloc", kGoogle, allocate, 0},
      {"Pvalloc", kGoogle, allocate, 0},
      {"Calloc", kGoogle, allocate, 1, 0},
      {"Memalign", kGoogle, allocate, 1},
      {"AlignedAlloc", kGoogle, allocate, 1},
      {"PosixMemalign", kGoogle, allocate_into, 2},
      {"Realloc", kGoogle, resize, 1},
      {"ReallocArray", kGoogle, resize, 2, 1},
      {"New", kGoogle, operator_new, 0},
      {"NewNothrow", kGoogle, operator_new, 0},
      {"NewAligned", kGoogle, operator_new, 0},
      {"NewAlignedNothrow", kGoogle, operator_new, 0},
      {"NewArray", kGoogle, operator_new, 0},
      {"NewArrayNothrow", kGoogle, operator_new, 0},
      {"NewArrayAligned", kGoogle, operator_new, 0},
      {"NewArrayAlignedNothrow", kGoogle, operator_new, 0},
      {"Free", kGoogle, release},
      {"Cfree", kGoogle, release},
      {"FreeSized", kGoogle, release},
      {"FreeAlignedSized", kGoogle, release},
      {"Sdallocx", kGoogle, release},
      {"Delete", kGoogle, release},
      {"DeleteSized", kGoogle, release},
      {"DeleteNothrow", kGoogle, release},
      {"DeleteAligned", kGoogle, release},
      {"DeleteSizedAligned", kGoogle, release},
      {"DeleteAlignedNothrow", kGoogle, release},
      {"DeleteArray", kGoogle, release},
      {"DeleteArraySized", kGoogle, release},
      {"DeleteArrayNothrow", kGoogle, release},
      {"DeleteArrayAligned", kGoogle, release},
      {"DeleteArraySizedAligned", kGoogle, release},
      {"DeleteArrayAlignedNothrow", kGoogle, release},
      // The forms with four arguments cannot throw, and only `allocate` passes on so many.
      {"NewHotCold", kGoogle, operator_new, 0},
      {"NewHotColdNothrow", kGoogle, operator_new, 0},
      {"NewAlignedHotCold", kGoogle, operator_new, 0},
      {"NewAlignedHotColdNothrow", kGoogle, allocate, 0},
      {"NewArrayHotCold", kGoogle, operator_new, 0},
      {"NewArrayHotColdNothrow", kGoogle, operator_new, 0},
      {"NewArrayAlignedHotCold", kGoogle, operator_new, 0},
      {"NewArrayAlignedHotColdNothrow", kGoogle, allocate, 0},
      {"_Znwm12__hot_cold_t", kHints, operator_new, 0},
      {"_ZnwmRKSt9nothrow_t12__hot_cold_t", kHints, operator_new, 0},
      {"_ZnwmSt11align_val_t12__hot_cold_t", kHints, operator_new, 0},
      {"_ZnwmSt11align_val_tRKSt9nothrow_t12__hot_cold_t", kHints, allocate, 0},
      {"_Znam12__hot_cold_t", kHints, operator_new, 0},
      {"_ZnamRKSt9nothrow_t12__hot_cold_t", kHints, operator_new, 0},
      {"_ZnamSt11align_val_t12__hot_cold_t", kHints, operator_new, 0},
      {"_ZnamSt11align_val_tRKSt9nothrow_t12__hot_cold_t", kHints, allocate, 0},
      {"_ZnwmN8tcmalloc10hot_cold_tE", kHints, operator_new, 0},
      {"_ZnwmRKSt9nothrow_tN8tcmalloc10hot_cold_tE", kHints, operator_new, 0},
      {"_ZnwmSt11align_val_tN8tcmalloc10hot_cold_tE", kHints, operator_new, 0},
      {"_ZnwmSt11align_val_tRKSt9nothrow_tN8tcmalloc10hot_cold_tE", kHints, allocate, 0},
      {"_ZnamN8tcmalloc10hot_cold_tE", kHints, operator_new, 0},
      {"_ZnamRKSt9nothrow_tN8tcmalloc10hot_cold_tE", kHints, operator_new, 0},
      {"_ZnamSt11align_val_tN8tcmalloc10hot_cold_tE", kHints, operator_new, 0},
      {"_ZnamSt11align_val_tRKSt9nothrow_tN8tcmalloc10hot_cold_tE", kHints, allocate, 0},
      {"SizeReturningNew", kGoogle, size_returning_new, 0},
      {"SizeReturningNewAligned", kGoogle, size_returning_new, 0},
      {"AllocAtLeast", kGoogle, size_returning_new, 0},
      {"AlignedAllocAtLeast", kGoogle, size_returning_new, 1},
      {"alloc_at_least", kHints, size_returning_new, 0},
      {"aligned_alloc_at_least", kHints, size_returning_new, 1},
      {"__size_returning_new", kHints, size_returning_new, 0},
      {"__size_returning_new_aligned", kHints, size_returning_new, 0},
      {"__size_returning_new_hot_cold", kHints, size_returning_new, 0},
      {"__size_returning_new_aligned_hot_cold", kHints, size_returning_new, 0},
      {"tcmalloc_size_returning_operator_new", kHints, size_returning_new, 0},
      {"tcmalloc_size_returning_operator_new_nothrow", kHints, size_returning_new, 0},
      {"tcmalloc_size_returning_operator_new_aligned", kHints, size_returning_new, 0},
      {"tcmalloc_size_returning_operator_new_aligned_nothrow", kHints, size_returning_new, 0},
      {"tcmalloc_size_returning_operator_new_hot_cold", kHints, size_returning_new, 0},
      {"tcmalloc_size_returning_operator_new_hot_cold_nothrow", kHints, size_returning_new, 0},
      {"tcmalloc_size_returning_operator_new_aligned_hot_cold", kHints, size_returning_new, 0},
      {"tcmalloc_size_returning_operator_new_aligned_hot_cold_nothrow", kHints, size_returning_new,
       0},

      {"_Znwm", kCxx, operator_new, 0},
      {"_ZnwmRKSt9nothrow_t", kCxx, operator_new, 0},
      {"_ZnwmSt11align_val_t", kCxx, operator_new, 0},
      {"_ZnwmSt11align_val_tRKSt9nothrow_t", kCxx, operator_new, 0},
      {"_Znam", kCxx, operator_new, 0},
      {"_ZnamRKSt9nothrow_t", kCxx, operator_new, 0},
      {"_ZnamSt11align_val_t", kCxx, operator_new, 0},
      {"_ZnamSt11align_val_tRKSt9nothrow_t", kCxx, operator_new, 0},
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
      std::array<char, 4> name{};  // A name of three letters ends in its NUL.
      const std::size_t split = prefix.text.size();
      for (std::size_t at = 0; at < std::min(name.size(), split + signature.stem.size()); ++at) {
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
  if (prefix->text == "TCMallocInternal") return kGoogle;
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
