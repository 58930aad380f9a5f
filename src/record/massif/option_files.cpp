#include "record/massif/option_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cctype>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "base/error.h"

namespace cairn::massif {
namespace {

// Quotes keep spaces in a word, and a # at the start of one begins a comment.
OptionSource split_options(std::string_view text, const std::string& source) {
  std::vector<std::string> words;
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string word;
  char quote = 0;
  bool is_comment = false;
  for (const char c : std::string(text) + '\n') {
    if (is_comment) {
      is_comment = c != '\n';
    } else if (quote != 0 ? c == quote : c == '\'' || c == '"') {
      quote = quote != 0 ? '\0' : c;
    } else if (quote == 0 && std::isspace(static_cast<unsigned char>(c)) != 0) {
      if (!word.empty()) words.push_back(std::exchange(word, {}));
    } else if (quote == 0 && word.empty() && c == '#') {
      is_comment = true;
    } else {
      word += c;
    }
  }
  if (quote != 0) throw Error("{}: a {} is never closed", source, quote);
  return {source, std::move(words)};
}

OptionSource read_option_file(const std::string& path, std::vector<std::string>& warnings) {
  const auto skip = [&](std::string_view why) {
    warnings.push_back(fmt::format("{} is not read: {}", path, why));
    return OptionSource{};
  };
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) {
    // EACCES is about a folder, such as another user's HOME, which need not have such a file.
    const bool is_absent = errno == ENOENT || errno == ENOTDIR || errno == EACCES;
    return is_absent ? OptionSource{} : skip(std::strerror(errno));
  }
  // Whoever could write it could choose which file the profile overwrites.
  if (!S_ISREG(status.st_mode) || status.st_uid != ::geteuid() || (status.st_mode & S_IWOTH) != 0) {
    return skip("it is not a file of yours alone");
  }
  std::ifstream file(path);
  std::string text(static_cast<std::size_t>(status.st_size), '\0');
  if (!file.read(text.data(), status.st_size)) return skip(std::strerror(errno));
  return split_options(text, path);
}

}  // namespace

std::vector<OptionSource> read_option_sources(std::vector<std::string>& warnings) {
  std::vector<OptionSource> sources;
  const char* home = std::getenv("HOME");
  if (home != nullptr) {
    sources.push_back(read_option_file(std::filesystem::path(home) / ".valgrindrc", warnings));
  }
  constexpr const char* kVariable = "VALGRIND_OPTS";
  if (const char* value = std::getenv(kVariable)) {
    sources.push_back(split_options(value, kVariable));
  }
  std::error_code no_such_home;
  if (home == nullptr || !std::filesystem::equivalent(home, ".", no_such_home)) {
    sources.push_back(read_option_file("./.valgrindrc", warnings));
  }
  return sources;
}

}  // namespace cairn::massif
