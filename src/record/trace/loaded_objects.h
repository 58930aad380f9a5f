#pragma once

#include <elf.h>

#include <optional>
#include <string>
#include <vector>

#include "record/proc/remote_process.h"

namespace cairn {

// An ELF object that another process has loaded. It is read from memory, since the file may have
// been replaced, as by an upgrade.
class RemoteObject {
 public:
  // Nothing, unless an object that has dynamic symbols begins there.
  static std::optional<RemoteObject> at(const RemoteProcess& process, const RemoteMapping& first);

  const std::string& path() const { return path_; }
  std::uint64_t load_bias() const { return load_bias_; }
  const std::vector<Elf64_Phdr>& segments() const { return segments_; }
  RemoteRange range_of(const Elf64_Phdr& segment) const {
    return {load_bias_ + segment.p_vaddr, load_bias_ + segment.p_vaddr + segment.p_memsz};
  }
  RemoteRange range() const { return range_; }

  // A symbol that it defines and exports; empty, at 0, if there is none.
  RemoteRange find(std::string_view name) const;
  bool defines(std::string_view name) const { return find(name).begin != 0; }

 private:
  explicit RemoteObject(const RemoteProcess& process) : process_(&process) {}
  std::vector<std::uint32_t> candidates_for(std::string_view name) const;

  const RemoteProcess* process_;
  std::string path_;
  std::uint64_t load_bias_ = 0;
  RemoteRange range_;
  std::vector<Elf64_Phdr> segments_;
  std::uint64_t symbols_ = 0;
  std::uint64_t names_ = 0;
  std::uint64_t gnu_hash_ = 0;
  std::uint64_t sysv_hash_ = 0;
};

// By rising address. They must not outlive the process.
std::vector<RemoteObject> loaded_objects_of(const RemoteProcess& process,
                                            const RemoteMappings& mappings);

}  // namespace cairn
