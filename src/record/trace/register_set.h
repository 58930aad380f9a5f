#pragma once

#include <sys/ptrace.h>
#include <sys/uio.h>

#include <cstdint>
#include <span>

namespace cairn::trace {

// Returns how many bytes it read; 0 if the thread or the processor has no such set.
inline std::size_t read_register_set(std::uint32_t thread, long kind, std::span<std::byte> into) {
  iovec room{into.data(), into.size()};
  return ::ptrace(PTRACE_GETREGSET, thread, kind, &room) == 0 ? room.iov_len : 0;
}

inline bool write_register_set(std::uint32_t thread, long kind, std::span<const std::byte> bytes) {
  iovec content{const_cast<std::byte*>(bytes.data()), bytes.size()};
  return ::ptrace(PTRACE_SETREGSET, thread, kind, &content) == 0;
}

}  // namespace cairn::trace
