#include "analysis/python_code.h"

#include <algorithm>

#include "base/name_list.h"

namespace cairn {
namespace {

// The functions by which any call or allocation goes say nothing of this one.
bool tells_what_is_made(std::string_view function) {
  return !function.empty() &&
         !contains_any(function, {"call", "Call", "alloc", "Alloc", "_GC_", "Eval", "Object_New"});
}

}  // namespace

bool has_python_frames(const Profile& profile) {
  return std::ranges::count(profile.frames, Language::python, &Frame::language) != 0;
}

Table<StackId, std::uint8_t> stacks_with_python(const Profile& profile) {
  Table<StackId, std::uint8_t> has_python(profile.stacks.size());
  for (const StackId id : profile.stacks.ids()) {
    if (id == StackId::empty) continue;
    const auto& [caller, frame] = profile.stacks[id];
    has_python[id] = profile.frames[frame].language == Language::python ? 1 : has_python[caller];
  }
  return has_python;
}

bool is_installed_with_python(std::string_view path) {
  return contains_any(path,
                      {"/site-packages/", "/dist-packages/", "/lib/python3", "/lib64/python3"});
}

// The interpreter may also be linked into a program of the user's.
bool is_interpreter(const Profile& profile, const CodePlace& place) {
  const std::string_view path = profile.modules[place.module].path;
  const std::string_view module = file_name_of(path);
  const std::string_view function = profile.strings[place.location.function];
  return module == "python" || starts_with_any(module, {"python3", "libpython3"}) ||
         starts_with_any(function, {"Py_", "_Py", "PyObject_", "PyMem_"}) ||
         contains_any(profile.strings[place.location.file],
                      {"Objects/", "Python/ceval", "Include/", "/include/python3"});
}

Relevance relevance_beside_python(const Profile& profile, const CodePlace& place, Relevance usual,
                                  bool is_called_by_python) {
  if (is_interpreter(profile, place)) {
    return tells_what_is_made(profile.strings[place.location.function])
               ? std::min(usual, Relevance::runtime)
               : Relevance::none;
  }
  const bool is_own = usual == Relevance::own && place.location.line != 0 &&
                      !is_installed_with_python(profile.modules[place.module].path);
  if (is_own || !is_called_by_python) return usual;
  return std::min(usual, place.location.function == StringId::empty ? Relevance::library_allocator
                                                                    : Relevance::unnamed_library);
}

}  // namespace cairn
