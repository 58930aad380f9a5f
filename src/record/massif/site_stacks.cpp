#include "record/massif/site_stacks.h"

#include <algorithm>

#include "analysis/stack_rewriting.h"
#include "base/name_list.h"

namespace cairn::massif {
namespace {

bool is_listed(const std::vector<std::string>& names, std::string_view function) {
  return !function.empty() && std::ranges::find(names, function) != names.end();
}

bool is_built_in(std::string_view function) {
  return is_allocator_function(function) ||
         is_any(function, {"_Znwm", "_Znam", "_ZnwmRKSt9nothrow_t", "_ZnamRKSt9nothrow_t"});
}

}  // namespace

SiteStacks::SiteStacks(LedgerReader& ledger, Symbolizer& symbolizer, const Options& options)
    : symbolizer_(symbolizer),
      options_(options),
      importer_(ledger, code_),
      // The loader has inline functions named malloc and calloc, which Massif shows.
      built_in_(
          profile_, [this](StringId name) { return is_built_in(profile_.strings[name]); },
          AllocFnStripper::Inlined::kept),
      users_(profile_, [this](StringId name) {
        return is_listed(options_.alloc_fns, profile_.strings[name]);
      }) {
  profile_.subject = options.rules.subject;
}

StackId SiteStacks::named_stack(std::uint32_t site) {
  const StackId stack = importer_.stack_of_site(site);
  for (; frames_named_ < profile_.frames.size(); ++frames_named_) {
    symbolizer_.name_frame(profile_, static_cast<FrameId>(frames_named_));
  }
  return stack;
}

StackId SiteStacks::stack_of(std::uint32_t site) {
  StackId stack = named_stack(site);
  for (StackId before = StackId::empty; stack != before;) {
    before = stack;
    stack = users_.strip(built_in_.strip(stack));
  }
  return stack == StackId::empty ? unknown_stack() : stack;
}

bool SiteStacks::is_ignored(std::uint32_t site) {
  if (options_.ignore_fns.empty()) return false;
  const auto name_of = [&](const Location& location) {
    return profile_.strings[location.function];
  };
  for (StackId stack = stack_of(site); stack != StackId::empty;
       stack = profile_.stacks[stack].caller) {
    const std::vector<Location>& locations =
        profile_.frames[profile_.stacks[stack].frame].locations;
    if (locations.empty() || name_of(locations.back()).empty()) continue;
    return std::ranges::any_of(locations, [&](const Location& location) {
      return is_listed(options_.ignore_fns, name_of(location));
    });
  }
  return false;
}

bool SiteStacks::is_tls_table(std::uint32_t site) {
  const StackId stack = importer_.stack_of_site(site);
  return profile_.subject == Subject::heap_blocks && is_in_module(stack, Library::loader) &&
         is_any(function_of(stack), {"allocate_dtv", "_dl_allocate_tls", "_dl_resize_dtv"});
}

// It is the one block that libstdc++ allocates while the loader runs its constructors.
bool SiteStacks::is_libcxx_pool(std::uint32_t site) {
  const StackId stack = importer_.stack_of_site(site);
  return is_in_module(stack, Library::gnu_cxx) &&
         is_in_module(profile_.stacks[stack].caller, Library::loader);
}

bool SiteStacks::is_stream_buffer(std::uint32_t site) {
  const StackId stack = importer_.stack_of_site(site);
  return is_in_module(stack, Library::libc) && function_of(stack) == "_IO_file_doallocate";
}

bool SiteStacks::is_in_module(StackId stack, Library library) const {
  if (stack == StackId::empty) return false;
  const Module& module = profile_.modules[profile_.frames[profile_.stacks[stack].frame].module];
  return library_at(module.path) == library;
}

std::string_view SiteStacks::function_of(StackId stack) {
  const FrameId frame = profile_.stacks[stack].frame;
  symbolizer_.name_frame(profile_, frame);
  const std::vector<Location>& locations = profile_.frames[frame].locations;
  return profile_.strings[locations.empty() ? StringId::empty : locations.back().function];
}

StackId SiteStacks::unknown_stack() {
  if (unknown_stack_ == StackId::empty) {
    unknown_stack_ = code_.stack(StackId::empty, code_.frame(ModuleId::none, 0));
  }
  return unknown_stack_;
}

}  // namespace cairn::massif
