#pragma once

#include <cstddef>
#include <span>

// The recording passes to a new program through variables: the recorder's entry in LD_PRELOAD, the
// name of the recording's folder, and the seccomp filters if there are any.
namespace cairn::guest {

enum class Recording : bool { left_out, carried };

// The room that `rewrite_environment` needs.
std::size_t rewritten_environment_bytes(char* const* environment);

// A copy of an environment, built in `room`, that does or does not carry the recording. One that
// belongs to another recording, as when cairn itself is profiled, is left as it is.
char* const* rewrite_environment(char* const* environment, Recording recording,
                                 std::span<char> room);

// Takes the recording out of this process's own environment.
void clean_own_environment();

}  // namespace cairn::guest
