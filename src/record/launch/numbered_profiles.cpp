#include "record/launch/numbered_profiles.h"

#include <algorithm>
#include <charconv>

#include "base/error.h"
#include "base/output_file.h"

namespace cairn {

NumberedProfiles::NumberedProfiles(const std::string& name, std::size_t most_kept)
    : name_(name), suffix_(name.ends_with(".cairn") ? ".cairn" : ""), most_kept_(most_kept) {
  if (std::error_code ignored; std::filesystem::is_other(name, ignored)) {
    throw Error("--every names its profiles after -o, but {} is not a regular file", name);
  }
  prefix_ = std::filesystem::absolute(name.substr(0, name.size() - suffix_.size()) + "-");
}

// A restarted server goes on after the numbers of its earlier runs.
std::uint64_t NumberedProfiles::highest_number() const {
  const std::string start = prefix_.filename();
  std::uint64_t highest = 0;
  std::error_code unlisted;  // Writing does not replace a file either way.
  for (const auto& entry : std::filesystem::directory_iterator(prefix_.parent_path(), unlisted)) {
    const std::string name = entry.path().filename();
    if (!name.starts_with(start)) continue;
    std::uint32_t number = 0;
    const char* const end = std::from_chars(&name[start.size()], &name[name.size()], number).ptr;
    if (end == suffix_) highest = std::max<std::uint64_t>(highest, number);
  }
  return highest;
}

void NumberedProfiles::write(std::string_view content) {
  if (number_ == 0) number_ = highest_number();
  std::vector<Readers> sources;
  if (std::error_code ignored; std::filesystem::exists(name_, ignored)) {
    sources.push_back(Readers::of_path(name_));
  }
  std::string file;
  const auto is_free = [&] {
    std::error_code ignored;
    return !std::filesystem::exists(std::filesystem::symlink_status(file, ignored));
  };
  do {
    file = fmt::format("{}{:06}{}", prefix_.string(), ++number_, suffix_);
  } while (!is_free() || !write_output_file_if(is_free, file, content, sources));

  written_.push_back(file);
  if (written_.size() <= most_kept_) return;
  // One that has been taken away already, as by an uploader, is no error.
  std::error_code error;
  std::filesystem::remove(written_.front(), error);
  const std::string oldest = std::move(written_.front());
  written_.pop_front();
  if (error) throw Error("cannot remove {}: {}", oldest, error.message());
}

}  // namespace cairn
