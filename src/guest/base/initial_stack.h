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

// The value in a NAME=VALUE entry, or null if the entry has another name. It calls no string
// function, since a sanitizer's may not have been initialized yet.
inline char* value_in(char* entry, const char* name) {
  while (*name != '\0' && *entry == *name) ++entry, ++name;
  return *name == '\0' && *entry == '=' ? entry + 1 : nullptr;
}

inline char* find_variable(char* const* environment, const char* name) {
  for (; environment != nullptr && *environment != nullptr; ++environment) {
    if (char* value = value_in(*environment, name)) return value;
  }
  return nullptr;
}

}  // namespace cairn::guest
