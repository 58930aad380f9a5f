#pragma once

#include <sys/types.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/descriptor.h"
#include "profile/process.h"
#include "record/launch/signal_probe.h"
#include "record/session/process_watch.h"

namespace cairn {

// The profiled program, as cairn's child in cairn's process group. It starts with the signal mask,
// dispositions and descriptors that cairn started with, and gets the signals sent to cairn alone.
class Child {
 public:
  // Forks. The child waits for `start`, so that its pid can be used first.
  Child(std::string path, const std::vector<std::string>& command,
        const std::vector<std::string>& environment);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }

  // `on_end` is called on another thread. Throws StartError.
  void start(std::function<void()> on_end);
  std::optional<Ending> ending() const;
  // As a zombie. Only once it has an ending.
  const ProcessState& last_state() const { return last_state_; }

  // Ends the thread that watches for signals. They stay blocked.
  void stop_watching();

 private:
  void watch(const std::function<void()>& on_end);
  void pass_on(const siginfo_t& info);
  void check_status();

  std::string path_;
  pid_t pid_ = -1;
  Descriptor socket_;
  std::optional<SignalProbe> signal_probe_;
  std::thread watcher_;
  std::atomic<bool> is_watching_ = true;
  std::atomic<bool> has_ended_ = false;
  int wait_status_ = 0;
  ProcessState last_state_;
  bool is_stopped_ = false;
  bool was_asked_to_stop_ = false;
};

// Exits with the same status, or dies by the same signal.
[[noreturn]] void end_as(const Ending& ending);

}  // namespace cairn
