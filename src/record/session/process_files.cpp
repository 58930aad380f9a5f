#include "record/session/process_files.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <map>

#include "ledger/proc_files.h"
#include "record/ledger_reader/folder_access.h"
#include "record/proc/mappings.h"

namespace cairn {
namespace {

// Files stay open, so that they outlast the process.
class ProcessFiles {
 public:
  explicit ProcessFiles(const std::filesystem::path& process) {
    if (!shares_root_with(process))
      root_ = Descriptor(::open((process / "root").c_str(), O_PATH | O_CLOEXEC));
    constexpr std::string_view kDeleted = " (deleted)";
    std::error_code ignored;
    const std::string program = read_symlink(process / "exe", ignored);
    for (const RemoteMapping& mapping : mappings_in(process)) {
      if (mapping.permissions != "r-xp" || !mapping.path.ends_with(kDeleted)) continue;
      // Only root may open the second.
      const std::string name = mapping.path == program
                                   ? "exe"
                                   : fmt::format("map_files/{:x}-{:x}", mapping.begin, mapping.end);
      deleted_.emplace(
          path_inside(process, mapping.path.substr(0, mapping.path.size() - kDeleted.size())),
          ::open((process / name).c_str(), O_PATH | O_CLOEXEC));
    }
  }

  std::vector<std::string> paths_of(const std::string& path) {
    std::vector<std::string> paths;
    if (const auto found = deleted_.find(path); found != deleted_.end())
      paths.push_back(path_through(found->second));
    if (!root_) return paths;
    Descriptor& file = in_root_[path];
    if (!file) file = open_file_in(path_through(root_), path, O_PATH);
    paths.push_back(path_through(file));
    return paths;
  }

 private:
  Descriptor root_;
  std::map<std::string, Descriptor> deleted_;
  std::map<std::string, Descriptor> in_root_;
};

}  // namespace

bool shares_root_with(const std::filesystem::path& process) {
  std::error_code ignored;
  return std::filesystem::equivalent(process / "root", "/", ignored) &&
         read_symlink(process / "ns/mnt", ignored) ==
             std::filesystem::read_symlink("/proc/self/ns/mnt", ignored);
}

std::filesystem::path path_inside(const std::filesystem::path& process,
                                  const std::filesystem::path& path) {
  std::error_code ignored;
  const std::string root = read_symlink(process / "root", ignored);
  return ledger::is_in_folder(path.native(), root) ? path.native().substr(root.size())
                                                   : path.native();
}

NameOptions with_files_of(const std::filesystem::path& process, NameOptions options) {
  options.is_in_other_root = !shares_root_with(process);
  options.paths_in_process = [files = std::make_shared<ProcessFiles>(process)](
                                 const std::string& path) { return files->paths_of(path); };
  return options;
}

}  // namespace cairn
