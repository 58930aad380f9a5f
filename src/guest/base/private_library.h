#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace cairn::guest {

inline constexpr std::string_view kZydisFileName = "libZydis.so";

// Unless empty, where such libraries lie. A process in a container cannot reach cairn's own files.
inline constinit std::string_view private_library_folder;

// A simple library, loaded for as long as this lives and without the loader. dlopen cannot be used
// where allocators are found: before libc's constructor, or in the middle of another dlopen. It
// would also call the program's malloc.
//
// The library may depend on libc alone. It gets no thread-local storage and no constructors.
class PrivateLibrary {
 public:
  // The file lies beside the recorder, or in the folder above.
  explicit PrivateLibrary(std::string_view file_name);
  PrivateLibrary(const PrivateLibrary&) = delete;
  PrivateLibrary& operator=(const PrivateLibrary&) = delete;
  ~PrivateLibrary();

  // 0 if there is no such symbol, or the library could not be loaded.
  std::uintptr_t address(const char* name) const;

 private:
  bool map_segments(const char* path);
  bool relocate() const;

  link_map map_{};
  std::size_t bytes_ = 0;
  bool is_loaded_ = false;
};

}  // namespace cairn::guest
