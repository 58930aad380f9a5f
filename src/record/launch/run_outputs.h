#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include "base/readers.h"
#include "record/session/recording_folder.h"

namespace cairn {

// Expands %p (the pid), %q{VAR} (a variable), %% and, if there is a `sequence`, %n in the name of
// an output file. Throws an Error for an unset variable. Any other % is an error if `is_strict`,
// and else stays as it is.
std::string expand_output_name(std::string_view pattern, std::uint32_t pid, bool is_strict = false,
                               std::optional<std::uint32_t> sequence = std::nullopt);

// Writes the profiles of one run. A run that began later may have been given the same names, and
// its profiles must not be replaced.
class RunOutputs {
 public:
  RunOutputs(const RecordingFolder& folder, std::uint32_t pid) : folder_(folder), pid_(pid) {}

  // As write_output_file, but under `spare_name` if the name is taken. Returns the name it used.
  std::string write(const std::string& name, std::string_view content);
  // Call it when cairn has returned to its caller. From then on, a file that someone else changes
  // is not replaced.
  void detach() { is_detached_ = true; }

  // A name that no file has: app.PID.cairn for app.cairn, and massif.out.PID for massif.out.
  std::string spare_name(const std::string& name) const;

 private:
  // Identifies one version of a file's content.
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
