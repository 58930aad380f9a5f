#include "analysis/allocator_frames.h"

#include "analysis/function_name.h"
#include "analysis/name_list.h"
#include "analysis/stack_rewriting.h"

namespace cairn {

bool is_allocator_function(std::string_view function) {
  // The form decides: `operator new(unsigned long, Arena&)` is some program's own.
  if (function.starts_with("operator new")) {
    std::string_view rest = without_suffixes(function);
    for (const std::string_view part : {"operator new", "[]", "(unsigned long", "(unsigned int",
                                        ", std::align_val_t", ", std::nothrow_t const&", ")"}) {
      if (rest.starts_with(part)) rest.remove_prefix(part.size());
    }
    return rest.empty();
  }
  if (function.starts_with("__libc_")) function.remove_prefix(std::string_view("__libc_").size());
  // No name here is longer, and most are turned away before they are searched for a suffix.
  constexpr std::size_t kLongest = 20;
  return is_any(function.substr(0, function.substr(0, kLongest).find_first_of("@.")),
                {"malloc", "calloc", "realloc", "reallocarray", "memalign", "posix_memalign",
                 "aligned_alloc", "valloc", "pvalloc", "__builtin_new", "__builtin_vec_new"});
}

void strip_allocator_frames(Profile& profile) {
  const auto is_allocator = [&](StringId name) {
    return is_allocator_function(profile.strings[name]);
  };
  const bool any =
      std::any_of(profile.frames.begin(), profile.frames.end(), [&](const Frame& frame) {
        return !frame.locations.empty() && is_allocator(frame.locations.back().function);
      });
  if (!any) return;
  AllocFnStripper stripper(profile, is_allocator, AllocFnStripper::Inlined::kept);
  restack_sites(profile, [&](StackId stack) { return stripper.strip(stack); });
}

}  // namespace cairn
