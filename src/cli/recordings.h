#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "profile/profile.h"
#include "record/session/recording_folder.h"
#include "record/session/recording_reader.h"

// Recordings that are not a file yet: those in progress, and those that a killed cairn left.
namespace cairn::cli {

// The link that leads to a profile's recording for as long as that lasts.
std::string recording_link_of(const std::string& profile);
// A hidden one stays out of scripts that look for massif.out.*.
enum class Link : std::uint8_t { visible, hidden };
void link_recording(RecordingFolder& folder, const std::string& name, Link kind);
// Where a profile is put that could not be written to its own file.
std::filesystem::path unwritten_profile_in(const std::filesystem::path& recording);

// Lines for stderr: the commands that turn a recording into that profile and then remove it.
std::string how_to_keep_recording(const std::filesystem::path& recording,
                                  const std::string& profile);

// What a recording holds so far.
Profile load_recording(const RecordingReader& recording);

// The link to a run that began after this file was written and has not replaced it, even if its
// recording is gone.
std::optional<std::string> newer_recording_beside(const std::string& path);

// As load_profile, but also for a recording, or for the name of the profile that one was to
// become. Says on stderr what it read, or that a newer recording lies beside the file.
Profile load_profile_or_recording(const std::string& path);

}  // namespace cairn::cli
