#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/known_code.h"
#include "profile/profile.h"

namespace cairn {

// How much it tells a user that memory was allocated in some code. More is better.
enum class Relevance : std::uint8_t {
  none,               // Start-up code, the runtime's allocators, and addresses in no module.
  runtime,            // libc, and the standard libraries of C++ and Rust.
  library_allocator,  // A library's own wrapper of malloc.
  unnamed_library,
  library,  // Also the user's own code, if it is stripped.
  own,
};

// A line of source, a function without lines, or an address without a name.
struct CodePlace {
  Location location;
  ModuleId module = ModuleId::none;
  std::uint64_t offset = 0;  // In the module's file. Only if the function has no name.
  Language language = Language::native;

  bool operator==(const CodePlace&) const = default;
};

// Innermost first: the inlined calls, then the real function. There is at least one.
std::vector<CodePlace> places_of(const Profile& profile, const Frame& frame);

// The places of all its frames, innermost first.
std::vector<CodePlace> trace_of(const Profile& profile, StackId stack);

Relevance relevance_of(const Profile& profile, const CodePlace& place);

// The function's whole name, or else module+0xoffset.
std::string name_of(const Profile& profile, const CodePlace& place);

// The same for a narrow column: without a signature, template arguments or a Java package.
std::string brief_name_of(const Profile& profile, const CodePlace& place);

}  // namespace cairn
