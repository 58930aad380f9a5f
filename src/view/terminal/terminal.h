#pragma once

#include <array>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <memory>

#include "base/descriptor.h"
#include "view/terminal/key.h"
#include "view/text/screen.h"

struct screen;  // ncurses's.

namespace cairn {

// The whole terminal, through ncurses. It is left as it was found, also after a signal.
class Terminal {
 public:
  // Null unless standard output is a terminal on which ncurses can draw.
  static std::unique_ptr<Terminal> open(bool colour);
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  std::size_t width() const;
  std::size_t height() const;
  void show(const Screen& frame);
  Key wait(std::chrono::milliseconds limit);

 private:
  static constexpr std::array kSignals = {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGTSTP, SIGWINCH};

  Terminal();
  bool start(bool colour);
  Key take_signal();

  sigset_t old_mask_{};
  std::array<struct sigaction, kSignals.size()> old_actions_{};
  Descriptor signals_;
  std::FILE* keyboard_ = nullptr;
  ::screen* screen_ = nullptr;
  bool has_colour_ = false;
};

}  // namespace cairn
