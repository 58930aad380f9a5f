#pragma once

#include <cstdint>
#include <deque>
#include <filesystem>
#include <string>
#include <string_view>

namespace cairn {

// The files of `cairn run --every`: app-000001.cairn and so on for app.cairn. Only the newest few
// stay. Those of another run are never replaced or removed.
class NumberedProfiles {
 public:
  // Throws an Error if `name` is a device or a pipe.
  NumberedProfiles(const std::string& name, std::size_t most_kept);

  // Throws an Error.
  void write(std::string_view content);

 private:
  std::uint64_t highest_number() const;

  std::string name_;
  std::filesystem::path prefix_;
  std::string suffix_;
  std::size_t most_kept_;
  std::uint64_t number_ = 0;
  std::deque<std::string> written_;
};

}  // namespace cairn
