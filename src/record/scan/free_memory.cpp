#include "record/scan/free_memory.h"

#include <algorithm>
#include <fstream>
#include <string>

#include "base/error.h"
#include "record/scan/heap_graph.h"

namespace cairn {
namespace {

// From a file of lines "NAME NUMBER"; 0 if it has no such line.
std::uint64_t number_named(const std::string& path, std::string_view name) {
  std::ifstream file(path);
  for (std::string word; file >> word;) {
    if (std::uint64_t number = 0; word == name && file >> number) return number;
  }
  return 0;
}

std::uint64_t free_bytes() {
  std::uint64_t bytes = number_named("/proc/meminfo", "MemAvailable:") * 1024;
  if (bytes == 0) bytes = UINT64_MAX;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::")) continue;
    const std::string folder = "/sys/fs/cgroup" + line.substr(3);
    if (std::uint64_t limit = 0; std::ifstream(folder + "/memory.max") >> limit) {
      const std::uint64_t used = number_named(folder + "/memory.stat", "anon") +
                                 number_named(folder + "/memory.stat", "shmem");
      bytes = std::min(bytes, limit - std::min(limit, used));
    }
  }
  return bytes;
}

}  // namespace

void require_memory_for_scan(std::uint64_t blocks) {
  constexpr std::uint64_t kBytesPerBlock = 100;
  if (blocks > kMostNodes / 2) throw Error("a scan is limited to {} blocks", kMostNodes / 2);
  if (const std::uint64_t free = free_bytes(); blocks * kBytesPerBlock > free) {
    throw Error("{} blocks need about {} MiB to scan, and only {} MiB are free", blocks,
                blocks * kBytesPerBlock >> 20, free >> 20);
  }
}

}  // namespace cairn
