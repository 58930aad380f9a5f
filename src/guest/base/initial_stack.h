#pragma once

#include <cstring>

extern "C" void* __libc_stack_end;  // NOLINT(bugprone-dynamic-static-initializers)

// The arguments and environment as the kernel laid them out. The first allocation can come before
// libc has set `environ`.
namespace cairn::guest {

inline char** initial_environment() {
  return static_cast<char**>(__libc_stack_end) + *static_cast<const long*>(__libc_stack_end) + 2;
}

// If the loader was run as a program, before glibc 2.36 it leaves its own arguments in place, with
// the new count written over the last of them.
inline char** initial_arguments() {
  const auto count = *static_cast<const unsigned long*>(__libc_stack_end);
  char** const first = static_cast<char**>(__libc_stack_end) + 1;
  for (char** word = first; word < first + count && *word != nullptr; ++word) {
    if (reinterpret_cast<unsigned long>(*word) < count) return word + 1;
  }
  return first;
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
