#include "cli/recordings.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <tuple>

#include "base/plain_text.h"
#include "formats/load.h"
#include "record/ledger_reader/folder_access.h"

namespace cairn::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kLinkSuffix = ".recording";

std::string link_name(const fs::path& profile, Link kind) {
  const std::string name = profile.filename().string() + std::string(kLinkSuffix);
  return profile.parent_path() / (kind == Link::hidden ? '.' + name : name);
}

std::string as_operand(const std::string& path) {
  return shell_quoted(path.starts_with('-') ? "./" + path : path);
}

// The link is made when a run starts, and the file when it ends.
bool is_link_newer(const std::string& link, const std::string& file) {
  struct stat of_link {};
  struct stat of_file {};
  return ::lstat(link.c_str(), &of_link) == 0 && ::stat(file.c_str(), &of_file) == 0 &&
         std::tie(of_link.st_mtim.tv_sec, of_link.st_mtim.tv_nsec) >=
             std::tie(of_file.st_mtim.tv_sec, of_file.st_mtim.tv_nsec);
}

Profile load_and_explain(std::string path, std::string file = "") {
  const RecordingReader recording(path);
  Profile profile = load_recording(recording);
  if (recording.has_launcher()) {
    fmt::print(stderr, "cairn: {} is still being recorded; this is its profile so far\n",
               printable(path));
    return profile;
  }
  while (path.ends_with('/')) path.pop_back();
  if (file.empty()) {
    file = path.ends_with(kLinkSuffix) ? path.substr(0, path.size() - kLinkSuffix.size())
                                       : "FILE.cairn";
  }
  fmt::print(stderr, "cairn: {} was left by a run that did not get to write its profile\n{}",
             printable(path), how_to_keep_recording(fs::canonical(path), file));
  return profile;
}

}  // namespace

std::string recording_link_of(const std::string& profile) {
  std::error_code ignored;
  const bool is_hidden = fs::is_symlink(link_name(profile, Link::hidden), ignored);
  return link_name(profile, is_hidden ? Link::hidden : Link::visible);
}

void link_recording(RecordingFolder& folder, const std::string& name, Link kind) {
  if (std::error_code ignored; fs::is_other(name, ignored)) return;
  const std::string link = link_name(name, kind);
  if (std::error_code ignored;
      fs::is_symlink(link, ignored) && RecordingReader::is_recording(link)) {
    fmt::print(stderr, "cairn: {} led to another run's recording, which stays in {}\n",
               printable(link), printable(fs::read_symlink(link).string()));
  }
  // Stay silent if the file system has no links. Warn if a file is in the way, since the user can
  // move it.
  if (folder.link_from(link) == std::errc::file_exists) {
    fmt::print(stderr, "cairn: {} is in the way; if cairn is killed, the recording is in {}\n",
               printable(link), printable(folder.path().string()));
  }
}

fs::path unwritten_profile_in(const fs::path& recording) { return recording / "profile.cairn"; }

std::string how_to_keep_recording(const fs::path& recording, const std::string& profile) {
  const std::string folder = shell_quoted(recording.string());
  const std::string link = recording_link_of(profile);
  std::error_code ignored;
  const bool has_link = fs::is_symlink(link, ignored) && fs::equivalent(link, recording, ignored);
  return fmt::format("cairn: to keep it: cairn snapshot {} -o {} && rm -r {}{}\n",
                     has_link ? as_operand(link) : folder, as_operand(profile), folder,
                     has_link ? " " + as_operand(link) : "");
}

Profile load_recording(const RecordingReader& recording) {
  if (const Descriptor saved =
          open_file_in(recording.folder(), unwritten_profile_in(""), O_RDONLY)) {
    return load_profile(path_through(saved));
  }
  Symbolizer symbolizer(recording.name_options());
  return recording.read_all(symbolizer);
}

std::optional<std::string> newer_recording_beside(const std::string& path) {
  const std::string link = recording_link_of(path);
  std::error_code ignored;
  const bool is_newer = path != "-" && fs::is_regular_file(path, ignored) &&
                        fs::is_symlink(link, ignored) && is_link_newer(link, path);
  return is_newer ? std::optional(link) : std::nullopt;
}

Profile load_profile_or_recording(const std::string& path) {
  if (path == "-" || path.empty()) return load_profile(path);
  if (RecordingReader::is_recording(path)) return load_and_explain(path);
  const std::string link = recording_link_of(path);
  std::error_code ignored;
  const bool is_missing = fs::status(path, ignored).type() == fs::file_type::not_found;
  if (!RecordingReader::is_recording(link)) {
    const std::string& dangling = path.ends_with(kLinkSuffix) ? path : link;
    if (is_missing && fs::is_symlink(dangling, ignored)) {
      throw Error("{}: the recording in {} is gone, or is another user's", dangling,
                  fs::read_symlink(dangling).string());
    }
  } else if (is_missing) {
    fmt::print(stderr, "cairn: there is no {}, so {} is read instead\n", printable(path),
               printable(link));
    return load_and_explain(link, path);
  } else if (newer_recording_beside(path)) {
    fmt::print(stderr, "cairn: warning: {} is from an earlier run; the latest is in {}\n",
               printable(path), printable(link));
  }
  return load_profile(path);
}

}  // namespace cairn::cli
