#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "profile/profile.h"
#include "record/proc/remote_process.h"
#include "record/symbols/symbolizer.h"

namespace cairn {

struct Variable {
  std::uint64_t address;  // In the module's file, or in its thread-local segment.
  std::uint64_t size;
  std::string symbol;
};

// By rising address.
struct ModuleVariables {
  std::vector<Variable> global;
  std::vector<Variable> per_thread;
};

// The data of one module that a process has loaded.
struct LoadedData {
  enum class Role : std::uint8_t { other, program, libc, allocator, recorder };

  Module module;
  Role role = Role::other;
  std::vector<RemoteRange> writable;
  std::uint64_t thread_local_bytes = 0;
  std::uint64_t thread_local_alignment = 1;
  std::shared_ptr<const ModuleVariables> variables;
};

// Its data is no root, since its caches keep the addresses of blocks that it has given out.
bool is_allocator_library(std::string_view path);

// Reads each module's symbols once.
class LoadedDataFinder {
 public:
  explicit LoadedDataFinder(Symbolizer& symbolizer) : symbolizer_(symbolizer) {}

  // `recorder_address` is any within the recorder.
  std::vector<LoadedData> find(const RemoteProcess& process, std::uint64_t recorder_address);

 private:
  std::shared_ptr<const ModuleVariables> variables_of(const Module& module);

  Symbolizer& symbolizer_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<const ModuleVariables>> known_;
};

}  // namespace cairn
