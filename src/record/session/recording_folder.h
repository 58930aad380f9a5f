#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.h"
#include "base/monotonic_clock.h"
#include "ledger/session.h"

namespace cairn {

// A process that cannot use a folder of cairn's: it is another user's, or has another root folder.
struct ForeignOwner {
  std::filesystem::path root;
  uid_t user;
  gid_t group;
  bool runs_code_from_folder;
};

// The private folder of one recording, with its session file mapped. It is removed at the end;
// if cairn is killed it stays, and can still be read.
class RecordingFolder {
 public:
  RecordingFolder(const ledger::Settings& settings,
                  const std::vector<std::string>& skipped_programs,
                  const std::optional<ForeignOwner>& owner = {});
  RecordingFolder(const RecordingFolder&) = delete;
  RecordingFolder& operator=(const RecordingFolder&) = delete;
  ~RecordingFolder();

  const std::filesystem::path& path() const { return path_; }
  // What the recorded processes call it.
  const std::filesystem::path& inner_path() const { return inner_path_; }
  bool is_foreign() const { return static_cast<bool>(foreign_parent_); }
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
  void create_own();
  void create_for(const ForeignOwner& owner);
  void create_session();
  std::string preload_path() const;

  ledger::Settings settings_;
  std::filesystem::path path_;
  std::filesystem::path inner_path_;
  // Its owner could swap a foreign folder for a link, so `path_` leads through a descriptor.
  Descriptor foreign_;
  Descriptor foreign_parent_;
  std::filesystem::path link_;
  ledger::Session* session_ = nullptr;
};

}  // namespace cairn
