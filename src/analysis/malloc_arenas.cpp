#include "analysis/malloc_arenas.h"

#include <algorithm>
#include <map>

#include "analysis/code_place.h"
#include "analysis/stack_rewriting.h"
#include "base/name_list.h"
#include "ledger/rows.h"

namespace cairn {
namespace {

// By the library, or in a program that has the allocator linked in, by the function that maps.
std::string_view allocator_label_of(const Profile& profile, const Frame& frame) {
  const Library library = library_at(profile.modules[frame.module].path);
  const auto is_in = [&](NameList functions) {
    return std::ranges::any_of(frame.locations, [&](const Location& location) {
      return starts_with_any(profile.strings[location.function], functions);
    });
  };
  if (library == Library::jemalloc || is_in({"je_pages_map", "_rjem_je_pages_map"})) {
    return "[jemalloc's arenas]";
  }
  if (library == Library::tcmalloc || is_in({"TCMalloc_SystemAlloc"})) {
    return "[TCMalloc's arenas]";
  }
  if (library == Library::mimalloc || is_in({"_mi_os_alloc", "_mi_prim_alloc"})) {
    return "[mimalloc's arenas]";
  }
  return "";
}

// Empty unless the stack maps an arena.
std::string_view arena_label_of(const Profile& profile, StackId stack) {
  if (stack == StackId::empty) return "";
  const Frame& first = profile.frames[profile.stacks[stack].frame];
  if (first.module == ModuleId::none && first.address == ledger::kThreadArenaFrame) {
    return "[malloc's thread arenas]";
  }
  const bool is_brk =
      !first.locations.empty() && profile.strings[first.locations.back().function].ends_with("brk");
  // An allocator's mapping function is this close to the system call.
  constexpr int kMaxDepth = 6;
  for (int depth = 0; stack != StackId::empty && depth < kMaxDepth; ++depth) {
    const Frame& frame = profile.frames[profile.stacks[stack].frame];
    if (const std::string_view label = allocator_label_of(profile, frame); !label.empty()) {
      return label;
    }
    // Within glibc only malloc calls sbrk, which calls brk. Its own frames may have no names.
    if (is_brk && depth == 2 && library_at(profile.modules[frame.module].path) == Library::libc) {
      return "[malloc's main arena]";
    }
    stack = profile.stacks[stack].caller;
  }
  return "";
}

}  // namespace

void label_malloc_arenas(Profile& profile) {
  std::map<std::string_view, StackId> labelled;
  restack_sites(profile, [&](StackId stack) {
    const std::string_view label = arena_label_of(profile, stack);
    if (label.empty()) return stack;
    const auto [entry, is_new] = labelled.try_emplace(label);
    if (is_new) {
      // Massif's format tells frames apart by their addresses.
      const Frame frame{ledger::kThreadArenaFrame + labelled.size(),
                        ModuleId::none,
                        {{profile.strings.intern(label)}}};
      entry->second = profile.stacks.add({StackId::empty, profile.frames.add(frame)});
    }
    return entry->second;
  });
}

}  // namespace cairn
