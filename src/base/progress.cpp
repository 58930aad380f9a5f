#include "base/progress.h"

#include <fmt/core.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <system_error>

#include "base/blocked_signals.h"

namespace cairn {

Progress::Progress(std::string step) {
  if (::isatty(STDERR_FILENO) != 1) return;
  // The drawing thread must not take a signal that the working thread has blocked.
  const BlockedSignals blocked;
  try {
    painter_ = std::thread(&Progress::show, this, std::move(step));
  } catch (const std::system_error&) {
    // At the limit on threads, the work is still done.
  }
}

Progress::~Progress() {
  if (!painter_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    ended_ = true;
  }
  ended_signal_.notify_one();
  painter_.join();
}

void Progress::show(const std::string& step) {
  constexpr const char* kClearLine = "\r\x1b[K";
  std::unique_lock lock(mutex_);
  int seconds = 0;
  while (!ended_signal_.wait_for(lock, std::chrono::seconds(1), [this] { return ended_; })) {
    std::fputs(fmt::format("{}cairn: {}... {} s", kClearLine, step, ++seconds).c_str(), stderr);
  }
  if (seconds > 0) std::fputs(kClearLine, stderr);
}

}  // namespace cairn
