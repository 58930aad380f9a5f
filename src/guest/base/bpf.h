#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#include <cstdint>
#include <span>

namespace cairn::guest {

// What a seccomp filter returns for a system call. A malformed filter kills.
std::uint32_t run_seccomp_filter(std::span<const sock_filter> filter, const seccomp_data& call);

}  // namespace cairn::guest
