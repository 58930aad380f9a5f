#pragma once

#include <cstring>

extern "C" void* __libc_stack_end;  // NOLINT(bugprone-dynamic-static-initializers)

// The arguments and environment as the kernel laid them out. The first allocation can come before
// libc has set `environ`.
namespace cairn::guest {

inline char** initial_arguments() { return static_cast<char**>(__libc_stack_end) + 1; }

inline char** initial_environment() {
  return initial_arguments() + *static_cast<const long*>(__libc_stack_end) + 1;
}

// The value in a NAME=VALUE entry, or null if the entry has another name.
inline char* value_in(char* entry, const char* name) {
  const std::size_t length = std::strlen(name);
  return std::strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1
                                                                        : nullptr;
}

inline char* find_variable(char* const* environment, const char* name) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (char* value = value_in(*environment, name)) return value;
  }
  return nullptr;
}

}  // namespace cairn::guest
