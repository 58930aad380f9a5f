#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

namespace cairn {

// While it lives, and once it has lived a second, shows a step's name and age on stderr.
// Shows nothing unless stderr is a terminal, and leaves nothing behind.
class Progress {
 public:
  explicit Progress(std::string step);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

 private:
  void show(const std::string& step);

  std::mutex mutex_;
  std::condition_variable ended_signal_;
  bool ended_ = false;
  std::thread painter_;
};

}  // namespace cairn
