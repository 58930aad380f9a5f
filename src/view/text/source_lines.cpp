#include "view/text/source_lines.h"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <optional>

#include "analysis/languages/language_rules.h"
#include "base/name_list.h"
#include "base/plain_text.h"

namespace cairn {
namespace {

constexpr std::uint64_t kLinesAround = 4;
constexpr std::size_t kMostLineColumns = 200;
constexpr std::uintmax_t kMostSourceBytes = 64 << 20;

std::string shown_line(std::string_view text) {
  if (text.ends_with('\r')) text.remove_suffix(1);
  std::string spaced;
  // A character takes at most four bytes.
  for (const char letter : text.substr(0, 4 * kMostLineColumns)) {
    spaced += letter == '\t' ? std::string(4 - spaced.size() % 4, ' ') : std::string(1, letter);
  }
  return keep_start(printable(spaced), kMostLineColumns);
}

// Other scripts than Python's are not listed: no frame lies in one, and settings and passwords are
// kept in them.
bool has_source_suffix(const std::filesystem::path& file) {
  std::string suffix = file.extension();
  for (char& letter : suffix) {
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return is_any(suffix,
                {".c",   ".h",   ".cc",    ".cp",   ".cpp",   ".cxx",    ".c++", ".hh",  ".hpp",
                 ".hxx", ".h++", ".cppm",  ".ixx",  ".inl",   ".ipp",    ".tcc", ".tpp", ".txx",
                 ".inc", ".def", ".cu",    ".cuh",  ".hip",   ".m",      ".mm",  ".s",   ".asm",
                 ".y",   ".yy",  ".ypp",   ".l",    ".ll",    ".lpp",    ".rs",  ".go",  ".zig",
                 ".d",   ".nim", ".swift", ".vala", ".pyx",   ".pxd",    ".pxi", ".xs",  ".f",
                 ".for", ".f77", ".f90",   ".f95",  ".f03",   ".f08",    ".adb", ".ads", ".pas",
                 ".ml",  ".hs",  ".java",  ".kt",   ".scala", ".groovy", ".clj", ".py"});
}

// The file that its links lead to, if that is source code.
std::optional<std::filesystem::path> resolve_source(const std::filesystem::path& file) {
  // The system would take a name to end at a NUL, before its suffix.
  if (file.native().find('\0') != std::string::npos || !has_source_suffix(file)) {
    return std::nullopt;
  }
  std::error_code error;
  std::filesystem::path target = std::filesystem::canonical(file, error);
  if (error || !has_source_suffix(target) || !std::filesystem::is_regular_file(target, error)) {
    return std::nullopt;
  }
  return target;
}

}  // namespace

bool is_other_than_source(const std::filesystem::path& file) {
  std::error_code ignored;
  return std::filesystem::exists(file, ignored) && !resolve_source(file);
}

bool is_after_build(std::uint64_t source_written, const Profile& profile, const CodePlace& place,
                    std::uint64_t profile_written) {
  const std::uint64_t built = rules_of(place.language).is_machine_code
                                  ? profile.modules[place.module].written_unix_microseconds
                                  : 0;
  for (const std::uint64_t latest : {built, profile.began_unix_microseconds, profile_written}) {
    if (latest != 0) return source_written > latest;
  }
  return false;
}

std::map<std::uint32_t, std::string> read_lines_around(const std::filesystem::path& file,
                                                       std::vector<std::uint32_t> lines) {
  std::map<std::uint32_t, std::string> texts;
  const std::optional<std::filesystem::path> source = resolve_source(file);
  if (!source) return texts;
  // An error gives the largest number.
  std::error_code ignored;
  const std::uintmax_t size = std::filesystem::file_size(*source, ignored);
  if (size == 0 || size > kMostSourceBytes) return texts;

  std::ranges::sort(lines);
  auto next = lines.begin();
  std::ifstream stream(*source);
  std::string text;
  for (std::uint32_t number = 1; std::getline(stream, text); ++number) {
    while (next != lines.end() && *next + kLinesAround < number) ++next;
    if (next == lines.end()) break;
    if (number + kLinesAround >= *next) texts[number] = shown_line(text);
  }
  return texts;
}

}  // namespace cairn
