#include "record/trace/runtime.h"

#include <link.h>
#include <pthread.h>

#include <algorithm>
#include <cstring>

namespace cairn {

RemoteRuntime::RemoteRuntime(const RemoteProcess& process)
    : process_(process), objects_(loaded_objects_of(process, process.mappings())) {
  const auto index_if = [&](const auto& test) {
    return static_cast<std::size_t>(std::ranges::find_if(objects_, test) - objects_.begin());
  };
  loader_ = index_if([](const RemoteObject& object) { return object.defines("_rtld_global"); });
  libc_ = objects_.size();
  // dlmopen loads another libc, which this list does not have.
  auto* next = loader_ == objects_.size()
                   ? nullptr
                   : process.read<r_debug>(objects_[loader_].find("_r_debug").begin).r_map;
  for (std::size_t left = objects_.size() + 1;
       next != nullptr && left > 0 && libc_ == objects_.size(); --left) {
    const auto map = process.read<link_map>(reinterpret_cast<std::uint64_t>(next));
    libc_ = index_if([&](const RemoteObject& object) {
      return object.load_bias() == map.l_addr && object.defines("gnu_get_libc_version");
    });
    next = map.l_next;
  }
  if (libc_ == objects_.size()) {
    throw Error(
        "process {} has not loaded glibc, which cairn needs; if it is just starting, try again",
        process.pid());
  }
  loader_state_ = objects_[loader_].find("_rtld_global");
  for (const RemoteObject& object : objects_) {
    // The loader, libc, an allocator or the recorder, libpthread, and libdl.
    const auto defines = [&](const char* name) { return object.defines(name); };
    if (std::ranges::any_of(
            std::array{"_rtld_global", "malloc", "__pthread_initialize_minimal", "dlinfo"},
            defines)) {
      delicate_.push_back(object.range());
    }
  }
}

bool RemoteRuntime::is_delicate(std::uint64_t address) const {
  const auto has_it = [&](RemoteRange range) { return range.contains(address); };
  // An allocator may call the vDSO, and code in no file may be a part of a hook.
  return std::ranges::any_of(delicate_, has_it) ||
         std::ranges::none_of(objects_, has_it, &RemoteObject::range);
}

// The locks are the recursive mutexes in the loader's state, whose layout is private.
std::vector<std::uint32_t> RemoteRuntime::loader_lock_owners() const {
  constexpr std::uint64_t kMostBytes = 1 << 16;
  std::vector<std::byte> state(std::min(loader_state_.end - loader_state_.begin, kMostBytes));
  process_.read_bytes(loader_state_.begin, state);
  std::vector<std::uint32_t> owners;
  for (std::size_t at = 0; at + sizeof(pthread_mutex_t) <= state.size(); at += 8) {
    pthread_mutex_t mutex;
    std::memcpy(&mutex, &state[at], sizeof mutex);
    const auto& lock = mutex.__data;
    const bool is_plausible =
        lock.__kind == PTHREAD_MUTEX_RECURSIVE && lock.__list.__prev == nullptr &&
        lock.__list.__next == nullptr && lock.__spins == 0 && lock.__nusers <= 1 &&
        (lock.__owner == 0 ? lock.__lock == 0 : lock.__lock == 1 || lock.__lock == 2);
    if (is_plausible && lock.__count > 0 && lock.__count < 100)
      owners.push_back(static_cast<std::uint32_t>(lock.__owner));
  }
  return owners;
}

std::uint64_t RemoteRuntime::room_for_code(std::size_t bytes) const {
  const auto page = static_cast<std::uint64_t>(::getpagesize());
  // These are never unloaded. The executable comes first in memory.
  for (const std::size_t index : {loader_, libc_, std::size_t{0}}) {
    for (const Elf64_Phdr& segment : objects_[index].segments()) {
      const std::uint64_t end = objects_[index].range_of(segment).end;
      const std::uint64_t start = ((end + page - 1) / page * page - bytes) / 16 * 16;
      if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 && start >= end) return start;
    }
  }
  throw Error("process {} has no room for {} bytes of cairn's code", process_.pid(), bytes);
}

}  // namespace cairn
