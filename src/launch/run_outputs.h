#pragma once

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/readers.h"
#include "launch/recording_folder.h"

namespace cairn {

// Writes the profiles of one run. A run that began later may have been given the same names, and
// its profiles must not be replaced.
class RunOutputs {
 public:
  RunOutputs(const RecordingFolder& folder, std::uint32_t pid) : folder_(folder), pid_(pid) {}

  // As write_output_file, but under `spare_name` if the name is taken. Returns the name it used.
  std::string write(const std::string& name, std::string_view content);
  // The run's caller has gone on. From now on, whatever changes a file takes its name.
  void detach() { is_detached_ = true; }

  // A name that no file has: app.PID.cairn for app.cairn, and massif.out.PID for massif.out.
  std::string spare_name(const std::string& name) const;

 private:
  // Tells the contents that a file has had apart.
  struct Version {
    std::uint64_t inode;
    std::int64_t bytes;
    std::chrono::nanoseconds modified;

    static std::optional<Version> of(const std::string& name);
    bool operator==(const Version&) const = default;
  };

  struct Written {
    std::string name;
    std::optional<Version> version;
    Readers readers;
  };

  bool is_taken(const std::string& name) const;
  bool was_changed_by_others(const std::string& name) const;

  const RecordingFolder& folder_;
  std::uint32_t pid_;
  std::chrono::nanoseconds start_ = std::chrono::system_clock::now().time_since_epoch();
  bool is_detached_ = false;
  std::map<std::string, Written> written_;  // By the name that was asked for.
};

}  // namespace cairn
