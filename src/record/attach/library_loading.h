#pragma once

#include <string_view>

#include "record/attach/target.h"
#include "record/session/recording_folder.h"
#include "record/trace/runtime.h"

namespace cairn {

// This build's recorder, if an earlier attach has loaded it into the process.
const RemoteObject* attached_recorder_in(const RemoteRuntime& runtime);

// Has the process load the recorder from memory, since it may see none of cairn's files.
void load_recorder(const RemoteRuntime& runtime);

// A copy of one of cairn's libraries, which the recorded processes can read and only cairn's user
// can change. A process may have privileges that the rest of its user's lack.
class GuestLibraryCopy {
 public:
  GuestLibraryCopy(std::string_view file_name, const Target& target,
                   const RecordingFolder& recording);

  // What those processes call its folder.
  const std::filesystem::path& inner_folder() const { return inner_folder_; }

 private:
  // Beside a recording's folder that is another user's.
  struct OwnFolder {
    OwnFolder() = default;
    OwnFolder(const OwnFolder&) = delete;
    OwnFolder& operator=(const OwnFolder&) = delete;
    ~OwnFolder();

    Descriptor parent;
    Descriptor folder;
    std::string name;
  };

  void make_own_folder(const Target& target, const std::filesystem::path& place);

  OwnFolder own_;
  std::filesystem::path inner_folder_;
};

}  // namespace cairn
