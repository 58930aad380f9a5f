#pragma once

#include <array>
#include <climits>
#include <cstdint>

#include "ledger/session.h"

namespace cairn::guest {

// The recording that this process is a part of.
class SessionLink {
 public:
  // False if the folder is null, or has no recording that can be opened.
  bool connect(const char* folder);
  void disconnect();
  bool is_connected() const { return session_ != nullptr; }

  ledger::Session& shared() const { return *session_; }
  const ledger::Settings& settings() const { return settings_; }
  const char* folder() const { return folder_.data(); }

  // Returns a descriptor, or -errno.
  long open_in_folder(const char* name, int flags) const;

  bool is_launcher_alive() const;
  void wake_launcher() const;
  void post(ledger::Notice::Kind kind, long pid, std::uint32_t value, const char* program = "",
            const ledger::ExitReport& report = {}) const;
  // Waits, for a second at most, until the launcher has read so many notices.
  void await_notices_read(std::uint32_t count) const;

 private:
  ledger::Session* session_ = nullptr;
  ledger::Settings settings_;
  std::array<char, PATH_MAX> folder_{};
};

}  // namespace cairn::guest
