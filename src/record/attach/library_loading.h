#pragma once

#include <string_view>

#include "record/session/recording_folder.h"
#include "record/trace/runtime.h"

namespace cairn {

// This build's recorder, if an earlier attach has loaded it into the process.
const RemoteObject* attached_recorder_in(const RemoteRuntime& runtime);

// Has the process load the recorder from memory, since it may see none of cairn's files.
void load_recorder(const RemoteRuntime& runtime);

// Puts a copy of one of cairn's libraries where the recorded processes can read it.
void copy_guest_library(std::string_view file_name, const RecordingFolder& folder);

}  // namespace cairn
