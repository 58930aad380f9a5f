#include "record/launch/run_outputs.h"
#include <fmt/core.h>
#include <sys/stat.h>
#include <cstdlib>
#include "base/error.h"
#include "base/output_file.h"

namespace cairn {

std::string expand_output_name(std::string_view pattern, std::uint32_t pid, bool is_strict,
                               std::optional<std::uint32_t> sequence) {
  std::string name;
  for (std::string_view rest = pattern; !rest.empty();) {
    std::size_t used = 2;
    if (rest.starts_with("%p")) {
      name += std::to_string(pid);
    } else if (rest.starts_with("%n") && sequence) {
      name += std::to_string(*sequence);
    } else if (rest.starts_with("%%")) {
      name += '%';
    } else if (rest.starts_with("%q{") && rest.find('}') != std::string_view::npos) {
      used = rest.find('}') + 1;
      const std::string variable(rest.substr(3, used - 4));
      const char* value = std::getenv(variable.c_str());
      if (value == nullptr) throw Error("{}: the variable {} is not set", pattern, variable);
      name += value;
    } else if (rest.starts_with('%') && is_strict) {
      throw Error("{}: expected %p, %n, %q{{VAR}} or %% at \"{}\"", pattern, rest);
    } else {
      name += rest.front();
      used = 1;
    }
    rest.remove_prefix(used);
  }
  return name;
}

std::optional<RunOutputs::Version> RunOutputs::Version::of(const std::string& name) {
  struct stat file {};
  if (::stat(name.c_str(), &file) != 0 || !S_ISREG(file.st_mode)) return std::nullopt;
  return Version{
      file.st_ino, file.st_size,
      std::chrono::seconds(file.st_mtim.tv_sec) + std::chrono::nanoseconds(file.st_mtim.tv_nsec)};
}

bool RunOutputs::was_changed_by_others(const std::string& name) const {
  const std::optional<Version> version = Version::of(name);
  if (!version) return false;
  const auto own = written_.find(name);
  return own == written_.end() ? version->modified >= start_ : version != own->second.version;
}

// A newer run takes over the link to the recording when it starts, and removes it when it ends.
bool RunOutputs::is_taken(const std::string& name) const {
  const RecordingFolder::LinkState link = folder_.link_state();
  if (link == RecordingFolder::LinkState::taken) return true;
  return (is_detached_ || link == RecordingFolder::LinkState::removed) &&
         was_changed_by_others(name);
}

std::string RunOutputs::write(const std::string& name, std::string_view content) {
  const auto own = written_.find(name);
  const bool is_first = own == written_.end();
  std::string used = is_first ? name : own->second.name;
  std::vector<Readers> sources;
  // Such a process has chosen the files that its names came from, and may not be able to read them.
  if (folder_.is_foreign()) sources.emplace_back();
  if (used != name) {
    write_output_file(used, content, sources);
  } else if (!write_output_file_if([&] { return !is_taken(name); }, name, content, sources)) {
    used = spare_name(name);
    if (!is_first) sources.push_back(own->second.readers);
    if (is_first && Version::of(name)) sources.push_back(Readers::of_path(name));
    write_output_file(used, content, sources);
  }
  written_[name] = {used, Version::of(used), Readers::of_path(used)};
  return used;
}

std::string RunOutputs::spare_name(const std::string& name) const {
  const std::string_view suffix = name.ends_with(".cairn") ? ".cairn" : "";
  const std::string stem = fmt::format("{}.{}", name.substr(0, name.size() - suffix.size()), pid_);
  std::string spare = stem + std::string(suffix);
  struct stat file {};
  for (int number = 2; ::lstat(spare.c_str(), &file) == 0; ++number) {
    spare = fmt::format("{}-{}{}", stem, number, suffix);
  }
  return spare;
}

}  // namespace cairn
