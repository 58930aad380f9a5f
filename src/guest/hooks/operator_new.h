#pragma once

namespace cairn::guest {

enum class NewOwner {
  nobody,     // No C++ runtime yet. One that a plug-in loads is seen through malloc.
  runtime,    // libstdc++ or libc++, which call malloc.
  allocator,  // A library such as tcmalloc, which does not.
  program,    // The executable defines some of the forms.
};

NewOwner install_operator_hooks(bool is_malloc_hooked);

}  // namespace cairn::guest
