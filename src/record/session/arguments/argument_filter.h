#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace cairn {

// Notes in a recording's folder what the user typed, for whoever makes a profile of it. Throws.
void save_typed_command(const std::filesystem::path& folder,
                        const std::vector<std::string>& command);

// Chooses the arguments that go into a profile. Profiles get shared, and a script can hand its
// children secrets that its user has never seen.
class ArgumentFilter {
 public:
  // If the folder has no typed command, no process counts as typed.
  explicit ArgumentFilter(const std::filesystem::path& folder);

  // Keeps the program, what the user typed less its credentials, and the names of existing files.
  // Without a `working_directory`, only absolute names can be found.
  std::vector<std::string> filter(const std::vector<std::string>& command,
                                  const std::filesystem::path& working_directory) const;

 private:
  std::size_t count_typed_words(const std::vector<std::string>& command,
                                const std::filesystem::path& working_directory) const;

  std::vector<std::string> typed_;
  std::vector<std::string> masked_;
};

}  // namespace cairn
