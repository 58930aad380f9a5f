#include <sys/stat.h>
#include <unistd.h>

#include <cctype>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "massif/options.h"

namespace cairn::massif {
namespace {

// Quotes keep spaces in a word, and a # at the start of one begins a comment.
void split_into(std::vector<std::string>& words, std::string_view text, std::string_view source) {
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
}

void read_option_file(std::vector<std::string>& words, const std::filesystem::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) return;
  // Whoever could write it could choose which file the profile overwrites.
  if (!S_ISREG(status.st_mode) || status.st_uid != ::geteuid() || (status.st_mode & S_IWOTH) != 0) {
    fmt::print(stderr, "cairn: warning: {} is not read, as it is not a file of yours alone\n",
               path.string());
    return;
  }
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  split_into(words, text.str(), path.string());
}

}  // namespace

std::vector<std::string> default_option_words() {
  std::vector<std::string> words;
  const char* home = std::getenv("HOME");
  if (home != nullptr) read_option_file(words, std::filesystem::path(home) / ".valgrindrc");
  constexpr const char* kVariable = "VALGRIND_OPTS";
  if (const char* value = std::getenv(kVariable)) split_into(words, value, kVariable);
  std::error_code ignored;
  if (home == nullptr || !std::filesystem::equivalent(home, ".", ignored)) {
    read_option_file(words, "./.valgrindrc");
  }
  return words;
}

}  // namespace cairn::massif
