#pragma once

#include <link.h>

#include <cstddef>
#include <cstdint>

// See call_new_x86_64.S.
extern "C" void* cairn_call_new(std::size_t size, std::uintptr_t second, std::uintptr_t third,
                                std::uintptr_t function);

namespace cairn::guest {

// libstdc++ or libc++, whose operators call malloc and free.
bool is_cxx_runtime(const link_map& map);

// Without a C++ runtime there are no hooks. One that a plug-in loads is seen through malloc.
void install_operator_hooks(bool is_malloc_hooked, bool has_own_operators);

}  // namespace cairn::guest
