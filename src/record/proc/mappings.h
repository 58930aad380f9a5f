#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace cairn {

// Addresses of another process.
struct RemoteRange {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;

  std::uint64_t bytes() const { return end - begin; }
  bool contains(std::uint64_t address) const { return begin <= address && address < end; }
};

struct RemoteMapping : RemoteRange {
  std::string permissions;
  std::string path;
  // Only `detailed_mappings_in` fills the rest.
  std::string flags;
  std::uint64_t resident_bytes = 0;
  std::uint64_t private_bytes = 0;
  std::uint64_t swapped_bytes = 0;

  bool is_executable() const { return permissions.find('x') != std::string::npos; }
  bool is_inaccessible() const { return permissions.starts_with("---"); }
  bool has_flag(const char* flag) const { return flags.find(flag) != std::string::npos; }
  bool is_anonymous() const { return path.empty() || path.starts_with("[anon:"); }
  bool is_recorder() const { return path.find("/libcairn-recorder.so") != std::string::npos; }
  bool is_shared_memory() const {
    return path.starts_with("/dev/zero") || path.starts_with("/SYSV") ||
           path.starts_with("/memfd:") || path.starts_with("[anon_shmem:");
  }
};

// By rising address.
class RemoteMappings : public std::vector<RemoteMapping> {
 public:
  const RemoteMapping* around(std::uint64_t address) const;
};

// `folder` is a process's in /proc. Empty if it has ended, or cannot be read.
RemoteMappings mappings_in(const std::filesystem::path& folder);
// Slower, since the kernel walks the process's page tables for it.
RemoteMappings detailed_mappings_in(const std::filesystem::path& folder);

}  // namespace cairn
