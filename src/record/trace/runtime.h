#pragma once

#include <optional>
#include <vector>

#include "record/trace/loaded_objects.h"

namespace cairn {

// A process's glibc and loader, and what else decides where a call can safely be made in it.
class RemoteRuntime {
 public:
  // Throws an Error if it has no glibc.
  explicit RemoteRuntime(const RemoteProcess& process);

  const RemoteProcess& process() const { return process_; }
  const std::vector<RemoteObject>& objects() const { return objects_; }
  const RemoteObject& libc() const { return objects_[libc_]; }

  // Whether code there may hold a lock that dlopen takes, or be in the middle of a heap call.
  bool is_delicate(std::uint64_t address) const;
  // The threads that hold a lock of the loader's, by their ids in the process's own namespace. 0
  // stands for the only thread of a process that has not loaded libpthread.
  std::vector<std::uint32_t> loader_lock_owners() const;
  // The unused end of an executable page.
  std::uint64_t room_for_code(std::size_t bytes) const;

 private:
  const RemoteProcess& process_;
  std::vector<RemoteObject> objects_;
  std::size_t libc_ = 0;
  std::size_t loader_ = 0;
  RemoteRange loader_state_;
  std::vector<RemoteRange> delicate_;
};

}  // namespace cairn
