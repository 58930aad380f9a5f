#pragma once

// What cairn knows by name of a Python installation, and how native code ranks beside its lines.

#include <cstdint>
#include <string_view>

#include "analysis/code_place.h"

namespace cairn {

bool has_python_frames(const Profile& profile);

// Nonzero for each stack that has a frame of Python.
Table<StackId, std::uint8_t> stacks_with_python(const Profile& profile);

// Whether a file belongs to the standard library, or to an installed package.
bool is_installed_with_python(std::string_view path);

bool is_interpreter(const Profile& profile, const CodePlace& place);

// For a native place of a profile with Python frames, given its `usual` relevance. Only the user's
// own extension, with its lines, says more than the Python that calls it.
Relevance relevance_beside_python(const Profile& profile, const CodePlace& place, Relevance usual,
                                  bool is_called_by_python);

}  // namespace cairn
