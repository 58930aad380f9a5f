#include "record/session/arguments/argument_filter.h"

#include <fcntl.h>

#include <algorithm>
#include <fstream>

#include "analysis/code_place.h"
#include "base/output_file.h"
#include "record/ledger_reader/folder_access.h"
#include "record/session/arguments/credentials.h"

namespace cairn {
namespace {

constexpr const char* kTypedCommandFile = "command";

bool names_a_file(const std::string& word, const std::filesystem::path& working_directory) {
  const std::filesystem::path path = working_directory / word;
  std::error_code ignored;
  return !word.empty() && path.is_absolute() && std::filesystem::exists(path, ignored);
}

}  // namespace

void save_typed_command(const std::filesystem::path& folder,
                        const std::vector<std::string>& command) {
  std::string words;
  for (const std::string& word : command) words += word + '\0';
  write_output_file(folder / kTypedCommandFile, words);
}

ArgumentFilter::ArgumentFilter(const std::filesystem::path& folder) {
  std::ifstream words(path_through(open_file_in(folder, kTypedCommandFile, O_RDONLY)));
  for (std::string word; std::getline(words, word, '\0');) typed_.push_back(word);
  masked_ = mask_credentials(typed_);
}

// A process was typed if it runs the end of the typed command, as after env, nice or timeout. A
// script has its interpreter in front, and its name may have been looked up in PATH.
std::size_t ArgumentFilter::count_typed_words(
    const std::vector<std::string>& command, const std::filesystem::path& working_directory) const {
  auto [own, typed] =
      std::mismatch(command.rbegin(), command.rend(), typed_.rbegin(), typed_.rend());
  if (own != command.rend() && typed != typed_.rend() && file_name_of(*own) == *typed) ++own;
  if (own == command.rend()) return command.size();
  const auto script = std::find_if(own.base(), command.end(), [&](const std::string& word) {
    return names_a_file(word, working_directory);
  });
  return static_cast<std::size_t>(command.end() - script);
}

std::vector<std::string> ArgumentFilter::filter(
    const std::vector<std::string>& command, const std::filesystem::path& working_directory) const {
  const std::size_t first_typed = command.size() - count_typed_words(command, working_directory);
  std::vector<std::string> kept;
  for (std::size_t index = 0; index < command.size(); ++index) {
    const std::string& word = command[index];
    if (index >= first_typed) {
      const std::size_t place = typed_.size() - (command.size() - index);
      kept.push_back(masked_[place] == typed_[place] ? word : masked_[place]);
    } else if (index == 0) {
      // A parent can put anything there, and some put a whole command line.
      kept.push_back(mask_credentials({word}).front());
    } else if (names_a_file(word, working_directory)) {
      kept.push_back(word);
    }
  }
  return kept;
}

}  // namespace cairn
