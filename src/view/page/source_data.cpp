#include "view/page/source_data.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/file_time.h"
#include "view/text/source_lines.h"

namespace cairn {
namespace {

void warn_of_files(std::string_view fault, const std::vector<std::string_view>& files,
                   std::vector<std::string>& warnings) {
  if (files.empty()) return;
  warnings.push_back(
      fmt::format("--source {}: {}{}", fault, files[0],
                  files.size() == 1 ? "" : fmt::format(" and {} more", files.size() - 1)));
}

}  // namespace

nlohmann::json sources_json(const Profile& profile, const std::string& profile_file,
                            const std::vector<CodeTable::OwnLine>& lines,
                            std::vector<std::string>& warnings) {
  std::map<std::size_t, std::vector<CodeTable::OwnLine>> by_path;
  for (const CodeTable::OwnLine& line : lines) by_path[line.path].push_back(line);

  const std::uint64_t profile_written = written_unix_microseconds(profile_file);
  nlohmann::json texts = nlohmann::json::object();
  std::vector<std::uint32_t> doubtful_places;
  std::vector<std::string_view> refused;
  std::vector<std::string_view> edited;
  for (const auto& [path, in_file] : by_path) {
    const std::string_view file = profile.strings[in_file.front().place.location.file];
    if (is_other_than_source(file)) {
      refused.push_back(file);
      continue;
    }
    const std::uint64_t written = written_unix_microseconds(file);
    const std::size_t doubts_before = doubtful_places.size();
    std::vector<std::uint32_t> numbers;
    for (const CodeTable::OwnLine& line : in_file) {
      numbers.push_back(line.place.location.line);
      if (is_after_build(written, profile, line.place, profile_written))
        doubtful_places.push_back(line.number);
    }
    if (doubtful_places.size() > doubts_before) edited.push_back(file);
    for (const auto& [number, text] : read_lines_around(file, std::move(numbers))) {
      texts[std::to_string(path)][std::to_string(number)] = text;
    }
  }
  warn_of_files("leaves out files that are not source code", refused, warnings);
  warn_of_files("marks no line in files that are newer than the program", edited, warnings);
  if (texts.empty()) warnings.emplace_back("--source found none of the program's source files");
  return {{"lines", std::move(texts)}, {"doubtfulPlaces", doubtful_places}};
}

}  // namespace cairn
