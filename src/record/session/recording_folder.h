#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "base/monotonic_clock.h"
#include "ledger/session.h"

namespace cairn {

// The private folder of one recording, with its session file mapped. It is removed at the end;
// if cairn is killed it stays, and can still be read.
class RecordingFolder {
 public:
  RecordingFolder(const ledger::Settings& settings,
                  const std::vector<std::string>& skipped_programs);
  RecordingFolder(const RecordingFolder&) = delete;
  RecordingFolder& operator=(const RecordingFolder&) = delete;
  ~RecordingFolder();

  const std::filesystem::path& path() const { return path_; }
  ledger::Session& session() const { return *session_; }
  // A copy, since any recorded process can write over the session's.
  const ledger::Settings& settings() const { return settings_; }

  // cairn's own environment; with `is_recorded`, plus what makes a program join this recording.
  std::vector<std::string> environment(bool is_recorded) const;

  // Leaves a link to the folder, for as long as the folder lasts, where a user would look for it.
  std::error_code link_from(const std::filesystem::path& link);
  // What has become of that link. If it is taken, it leads to the recording of a newer run.
  enum class LinkState : std::uint8_t { never_made, intact, taken, removed };
  LinkState link_state() const;

  // Sleeps until someone wakes the launcher, or the time is up. It returns at once if that happened
  // since the given count was read.
  void wait(std::uint32_t wake_count, std::chrono::nanoseconds limit) const;
  void wake_launcher() const;

  // After a fork, the child takes the folder over and the parent lets go of it.
  void take_over() const;
  void let_go();
  void remove();

 private:
  void create_session();
  std::string preload_path() const;

  ledger::Settings settings_;
  std::filesystem::path path_;
  std::filesystem::path link_;
  ledger::Session* session_ = nullptr;
};

}  // namespace cairn
