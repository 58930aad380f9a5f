#pragma once

// What cairn knows by name of the native code that most programs contain: libc, the standard
// libraries, allocators and their wrappers.

#include <cstdint>
#include <string_view>

namespace cairn {

enum class Library : std::uint8_t {
  other,
  libc,
  loader,
  name_service,  // A plug-in of libc's.
  gnu_cxx,       // libstdc++ and libgcc.
  other_standard_library,
  jemalloc,
  tcmalloc,
  mimalloc,
  profiler,  // What Valgrind or heaptrack preloads.
};

Library library_at(std::string_view path);

// Whether the system's packages own this executable or library.
bool is_system_module(std::string_view path);

std::string_view file_name_of(std::string_view path);

// Whether a source file or a function belongs to libc, or to the standard library of C++ or Rust.
// A function with `has_own_source` is in a file of the user's, and so counts only if its name is
// reserved.
bool is_runtime_source(std::string_view path);
bool is_runtime_function(std::string_view name, bool has_own_source);

// The functions that lead to main, or to a thread's first function.
bool is_start_up(std::string_view name);

// Whether this names a form of the global operator new, or a function of the malloc family.
bool is_allocator_function(std::string_view function);

// How strongly a function's name suggests that it only passes allocations on.
enum class WrapperName : std::uint8_t {
  no,
  possibly,  // Enough in a library. In the user's code, `node_alloc` is as often a constructor.
  surely,    // As `xmalloc`, `safe_calloc` and `Py_Realloc` do.
};
WrapperName wrapper_name_of(std::string_view function);

}  // namespace cairn
