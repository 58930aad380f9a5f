#pragma once

#include <linux/filter.h>

#include <cstddef>
#include <span>

// A seccomp filter may kill the program for a system call that only the recorder makes. So the
// recorder keeps a copy of each filter that the program installs, and tries its calls on those
// first. A filter of any one thread is taken to hold for all.
namespace cairn::guest {

// Filters outlive an exec. This variable hands their copies on to the next program.
inline constexpr const char* kSeccompVariable = "CAIRN_SECCOMP";

// Call it before the recorder's first system call.
void adopt_inherited_seccomp_filters();
// For `cairn attach`, which reads the filters from the kernel and writes them here.
std::span<sock_filter> room_for_seccomp_filters();
void adopt_seccomp_filters(std::size_t words);
// False if libc cannot be patched.
bool install_seccomp_hooks();

// Whether one of the recorder's calls has been held back.
bool has_seccomp_refused();

// The length of the variable's value, which is 0 without a filter, and its text.
std::size_t seccomp_text_length();
char* write_seccomp_text(char* text, std::size_t room);

}  // namespace cairn::guest
